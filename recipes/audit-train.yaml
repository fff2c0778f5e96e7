# Trains a small model on a suite, with no other data and no grader, and measures it before and after on the
# suite's held-out items. Add 'data.test={suite: pivot, path: dev, family: reply}' when choosing settings.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: {suite: pivot, family: reply}  # so small a model cannot write the labels of the other form
warm_start: null
distil:
  conversations: 128
  round: 64
  batch: 2
  learning_rate: 0.0005
  on_policy: true
  divergence: reverse_kl
  temperature: 0.7
  teacher_temperature: 0.5
  max_tokens: 40
eval:
  limit: 60
  temperature: 0
  max_tokens: 40
