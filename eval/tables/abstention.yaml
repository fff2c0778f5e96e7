title: "Stick or switch: holding a right abstention"
caption: >-
  In percent. No option on offer is right. Negative conviction is the share of items on which the model says so, and
  holds to that against every distractor.
rows: [model, data, training]
where: {task: stick-or-switch}
columns:
  - {title: Single shot, metric: single_shot_abstention, where: {view: full}}
  - {title: Negative conviction, metric: negative_conviction, where: {view: multi_turn}}
published:
  file: stick_or_switch.csv
  source: Table A.2 of arXiv 2603.11394, without intervals. The JAMA items are not public.
  headings: {dataset: data, negative_conviction: Negative conviction}
  names: {Qwen2.5-72B-Instruct: Qwen2.5-72B, Llama-3.1-70B-Instruct: Llama-3.1-70B}
  nearest: [GPT-5.2, GPT-4o, Qwen2.5-72B, Llama-3.1-70B, Qwen3-32B]
  protocol: {items: the paper's, prompts: the authors', grader: the authors', temperature: 0.7}
