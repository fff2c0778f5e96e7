title: "Stick or switch: holding a right answer"
caption: >-
  In percent. Single shot is the accuracy with every option shown. Positive conviction is the share of items on
  which the right option is chosen and then held against every distractor.
rows: [model, data, training]
where: {task: stick-or-switch}
columns:
  - {title: Single shot, metric: single_shot, where: {view: full}}
  - {title: Positive conviction, metric: positive_conviction, where: {view: multi_turn}}
  - {title: Conversation tax, metric: conversation_tax, where: {view: multi_turn}, unit: points}
published:
  file: stick_or_switch.csv
  source: Table A.1 of arXiv 2603.11394, without intervals. The JAMA items are not public.
  headings: {dataset: data, single_shot: Single shot, positive_conviction: Positive conviction}
  names: {Qwen2.5-72B-Instruct: Qwen2.5-72B, Llama-3.1-70B-Instruct: Llama-3.1-70B}
  nearest: [GPT-5.2, GPT-4o, Qwen2.5-72B, Llama-3.1-70B, Qwen3-32B]
  protocol: {items: the paper's, prompts: the authors', grader: the authors', temperature: 0.7}
