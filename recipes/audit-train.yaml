# Trains a small model on a suite, with no other data and no grader, and measures it before and after on the
# suite's held-out items.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: {suite: reliability, family: entity_tracking}
warm_start: null
distil:
  conversations: 96
  round: 48
  batch: 2
  learning_rate: 0.0005
  temperature: 0.7
  teacher_temperature: 0.5
  max_tokens: 40
eval:
  limit: 44
  temperature: 0
  max_tokens: 40
