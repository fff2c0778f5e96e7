# A small pretrained model on the built-in tasks, in minutes on a laptop. Training uses no grader.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: facts:train
  test: facts:test
warm_start:
  conversations: 128
  round: 128
  batch: 2
  learning_rate: 0.001
  questions: templates  # a model this small cannot write them
  single_turn_share: 0.5
  max_tokens: 64
distil:
  conversations: 64
  batch: 4
  learning_rate: 0.0002
  temperature: 0.7
  teacher_temperature: 0.5
  max_tokens: 48
eval:
  views: [full, sharded]
  limit: 64
  temperature: 0
  max_tokens: 48
