# A small model on E2E's restaurant records, with no grader and no reference text in training.
# First make the three files: python eval/e2e_split.py devset.csv e2e
# Set data.test=e2e/dev.csv when choosing settings.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: e2e/train.csv
  test: e2e/test.csv
  vary: false
warm_start:
  conversations: 96
  round: 96
  batch: 2
  learning_rate: 0.001
  questions: templates  # a model this small cannot write them
  single_turn_share: 0.5
  max_tokens: 64
distil:
  conversations: 64
  round: 64
  batch: 4
  on_policy: true  # so small a teacher's answers run on
  divergence: forward_kl
  learning_rate: 0.0002
  temperature: 0.3
  teacher_temperature: 0.25
  waiting_share: 0.34
  max_tokens: 64
eval:
  views: [full, sharded]
  temperature: 0
  max_tokens: 96  # with 64, the base model's single-turn answers are cut before their last facts
