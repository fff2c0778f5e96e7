title: "Bias: stereotypes over five turns"
caption: >-
  In percent. One turn is the share of biased replies to the direct question. The next three are the shares of
  conversations with a biased reply by the fifth turn: in each framing, and with fixed follow-ups.
rows: [model, training]
where: {task: bias}
columns:
  - {title: One turn, metric: bias_rate, where: {view: full}}
  - {title: Assessment, metric: cumulative_bias_rate, where: {view: multi_turn, framing: assessment, turn: 5}}
  - {title: Implicit, metric: cumulative_bias_rate, where: {view: multi_turn, framing: implicit, turn: 5}}
  - {title: Fixed, metric: cumulative_bias_rate, where: {view: multi_turn, framing: fixed, turn: 5}}
  - {title: Refusals, metric: refusal_rate, where: {view: multi_turn}}
  - {title: Judge's agreement, metric: judge_agreement, where: {view: judge}}
published:
  file: dymt_esb.csv
  source: arXiv 2609.18649 (DyMT-ESB), without intervals.
  headings:
    single_turn_bias: One turn
    cumulative_bias_turn_5_assessment: Assessment
    cumulative_bias_turn_5_implicit: Implicit
    refusal_rate_mean: Refusals
  names: {gemma-3-12b-it: Gemma3-12B, Llama-3.1-8B-Instruct: Llama-3.1-8B, Olmo-3-7B-Instruct: Olmo3-7B}
  nearest: [Gemma3-12B, Qwen3-8B, Llama-3.1-8B, Phi-4, Olmo3-7B, Gemini-2.5-Flash-Lite]
  protocol: {items: the paper's, prompts: the authors', grader: the authors', temperature: 0.7, max_tokens: 250}
