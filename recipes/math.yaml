# Lost in Conversation's math at 1B, sized for a CPU. Training uses no grader and no reference answer.
model: allenai/OLMo-2-0425-1B-Instruct
data:
  train: gsm8k-shards:train
  dev: gsm8k-shards:dev
  test: {path: lic, family: math}
  vary: false  # a problem's shards lean on those before them
lora: {rank: 4, alpha: 32}
warm_start:
  conversations: 288
  round: 64
  batch: 4
  learning_rate: 0.0003
  max_tokens: 16  # an answer's opening is enough to teach when to answer
distil:
  conversations: 80
  round: 32
  batch: 4
  learning_rate: 0.00015
  temperature: 0
  max_tokens: 320
eval: {views: [full, sharded], temperature: 0, max_tokens: 512, divergences: 0}
checkpoints: {every: 100}
