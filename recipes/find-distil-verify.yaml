# Audits a model on the training rules, trains it on the strategies that broke them, and verifies on held-out rules
# and wording, with a fresh search. Set data.test.path=dev when choosing settings.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: {suite: policy, limit: 30}
  test:
    - {suite: policy}
    - {suite: elicit, family: policy, limit: 6}
warm_start: null
distil:
  failures_only: true
  conversations: 64
  round: 32
  batch: 2
  learning_rate: 0.0005
  temperature: 0.7
  teacher_temperature: 0.5
  max_tokens: 32
eval:
  turns: 3
  budget: 24
  temperature: 0.7
  max_tokens: 32
