# A small pretrained model on the built-in tasks, in minutes on a laptop. Training uses no grader.
# Set data.test=facts:dev when choosing settings.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: facts:train
  test: facts:test
  held_out: 0.02
  vary: false  # the tasks come shuffled, and in this time so small a model cannot learn two shards in a turn
warm_start:
  conversations: 64
  round: 64
  batch: 2
  learning_rate: 0.001
  questions: templates  # a model this small cannot write them
  single_turn_share: 0.5
  max_tokens: 48
distil:
  conversations: 160
  round: 80
  batch: 4
  learning_rate: 0.0005
  on_policy: true
  divergence: reverse_kl
  temperature: 0.7
  teacher_temperature: 0.5
  waiting_share: 0.34
  max_tokens: 40
eval:
  views: [full, sharded]
  limit: 64
  temperature: 0
  max_tokens: 48
