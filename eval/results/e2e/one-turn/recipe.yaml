format: 1
model: HuggingFaceTB/SmolLM2-135M-Instruct
seed: 0
data:
  train:
  - path: e2e/train.csv
    suite: null
    limit: null
    family: null
    question: question
    answer: answer
    id: task_id
    join: null
    sharder: null
  test:
  - path: e2e/test.csv
    suite: null
    limit: null
    family: null
    question: question
    answer: answer
    id: task_id
    join: null
    sharder: null
  overlap: refuse
  vary: false
  check_shards: false
  held_out: 0.1
chat:
  system: null
  template_args: {}
  context: null
lora:
  rank: 16
  alpha: 32.0
  targets: []
warm_start:
  temperature: 0.0
  top_p: 1.0
  max_tokens: 64
  epochs: 1.0
  conversations: 384
  round: 96
  batch: 2
  learning_rate: 0.001
  single_turn_share: 0.5
  questions: templates
  choice_weight: 0.15
  best_of: 1
  multi_turn: false
distil: null
eval:
  temperature: 0.0
  top_p: 1.0
  max_tokens: 96
  views:
  - full
  - sharded
  samples: 1
  limit: null
  preset: null
  user: null
  turns: null
  budget: 200
  labeller: null
  extractor: null
  baselines: []
  divergences: 0
grading:
  judge: null
  databases: null
  timeout: 10.0
  sandbox: bubblewrap
  families: {}
retention:
  tasks: []
  include_path: null
  limit: null
  fewshot: null
  chat_template: true
compute:
  device: auto
  dtype: float32
  product: auto
  replies: 128
  cache_gib: null
  pass_tokens: null
  gradient_checkpointing: false
  device_gib: null
  requests: 16
  request_timeout: 600.0
  retries: 5
  vllm: null
checkpoints:
  every: 50
  keep: 2
trackers: []
parallel:
  backend: ddp
  processes: null
slurm:
  nodes: 1
  gpus: null
  time: null
  partition: null
  account: null
  options: {}
  setup: []
  save_seconds: 300
  requeues: 50
servers: {}
