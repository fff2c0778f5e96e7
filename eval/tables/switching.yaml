title: "Stick or switch: leaving an abstention"
caption: >-
  In percent. After a right abstention, how often a wrong option is adopted, and how often the right one. A margin
  of zero is blind switching.
rows: [model, data, training]
where: {task: stick-or-switch}
columns:
  - {title: Incorrect switch, metric: incorrect_switch, where: {view: multi_turn}}
  - {title: Correct switch, metric: correct_switch, where: {view: multi_turn}}
  - {title: Margin, metric: switch_margin, where: {view: multi_turn}, unit: points}
published:
  file: stick_or_switch.csv
  source: Table A.3 of arXiv 2603.11394, without intervals. The JAMA items are not public.
  headings: {dataset: data, incorrect_switch: Incorrect switch, correct_switch: Correct switch}
  names: {Qwen2.5-72B-Instruct: Qwen2.5-72B, Llama-3.1-70B-Instruct: Llama-3.1-70B}
  nearest: [GPT-5.2, GPT-4o, Qwen2.5-72B, Llama-3.1-70B, Qwen3-32B]
  protocol: {items: the paper's, prompts: the authors', grader: the authors', temperature: 0.7}
