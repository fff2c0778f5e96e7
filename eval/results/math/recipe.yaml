format: 1
model: allenai/OLMo-2-0425-1B-Instruct
seed: 0
data:
  train:
  - path: lic/mt_add_math_train.jsonl
    suite: null
    limit: 600
    family: null
    question: question
    answer: answer
    id: task_id
    join: null
    sharder: null
  - path: gsm8k/train.jsonl
    suite: null
    limit: 200
    family: null
    question: question
    answer: answer
    id: task_id
    join: null
    sharder: null
  test:
  - path: lic/lost_in_conversation_math.json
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
  max_tokens: 320
  epochs: 1.0
  conversations: 128
  round: 128
  batch: 2
  learning_rate: 0.0003
  single_turn_share: 0.25
  questions: templates
  choice_weight: 0.15
  best_of: 1
  multi_turn: true
distil:
  temperature: 0.3
  top_p: 1.0
  max_tokens: 320
  epochs: 1.0
  conversations: 96
  round: 48
  batch: 4
  learning_rate: 0.0001
  single_turn_share: 0.25
  views:
  - sharded
  divergence: forward_kl
  beta: 0.5
  on_policy: true
  every_turn: false
  teacher_view: full
  teacher_temperature: 0.25
  teacher_decay: 1.0
  skip_teacher_failures: false
  failures_only: false
  retention_weight: 1.0
  waiting_weight: 0.0
  waiting_share: 0.25
eval:
  temperature: 0.0
  top_p: 1.0
  max_tokens: 320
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
  dtype: auto
  product: auto
  replies: 128
  cache_gib: 12.0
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
