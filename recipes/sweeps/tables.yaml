# Fills every table of `fic table` at 3B-14B, under Lost in Conversation's protocol. It has not run on a GPU.
#   fic submit tables [RECIPE...] [VARIANT...] --out DIR
# The compute nodes must reach OpenAI's API. Where they cannot, use tables-open.
recipes: [llama-3.2-3b, llama-3.1-8b, qwen2.5-7b, qwen2.5-14b, qwen3-8b, phi-4, olmo-2-7b, olmo-2-13b]
seeds: [0, 1, 2]
keys:
  # Only math is trained, with no reference answers. The other four families are transfer.
  data.test:
    - {path: lic, family: math}
    - {path: lic, family: code}
    - {path: lic, family: database}
    - {path: lic, family: actions}
    - {path: lic, family: data2text}
  grading.databases: spider
  grading.judge: gpt-4o-mini@https://api.openai.com/v1  # says whether a question was relevant
  eval.preset: published  # the user also labels replies and extracts answers
  eval.user: gpt-4o-mini@https://api.openai.com/v1
  eval.views: [full, concat, sharded]
  eval.samples: 10
  eval.temperature: 1
  eval.max_tokens: 1000
  retention.tasks: [gsm8k, mmlu]
  slurm.gpus: 8  # the runs of an array share one request, so it is that of the largest model
variants:
  # Its stages are also the rows `base` and `warm start alone`.
  main: {}
  baselines:
    warm_start: null
    distil: null
    eval.baselines: [recap, snowball, wait, user_turns, rewrite, go_on]
    <<: &two_views {eval.views: [full, sharded], retention.tasks: []}
  distil-only: {warm_start: null, <<: *two_views}
  # The two controls have as many conversations and updates as both stages of `main`: 0.15 + 3 epochs.
  longer-warm-start: {distil: null, warm_start.epochs: 3.15, <<: *two_views}
  one-turn: {distil: null, warm_start.epochs: 3.15, warm_start.multi_turn: false, <<: *two_views}
  reverse-kl: {distil.divergence: reverse_kl, <<: *two_views}
  jsd: {distil.divergence: jsd, <<: *two_views}
  on-policy: {distil.on_policy: true, distil.divergence: reverse_kl, <<: *two_views}  # the paper's way
