# Trains on a team's own chat logs, with no reference answers:
#   fic run logs model=MODEL data.train=LOGS.jsonl --out DIR
# Add grading.judge=MODEL for a judge's preference between the replies before and after.
model: HuggingFaceTB/SmolLM2-360M-Instruct
chat: {context: 4096}
warm_start: null
distil:
  round: 64
  batch: 8
  learning_rate: 0.0001
  on_policy: true  # the default has been tried on sharded tasks alone
  divergence: reverse_kl
  max_tokens: 512
eval: {limit: 500, max_tokens: 512}
