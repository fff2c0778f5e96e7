format: 2
model: allenai/OLMo-2-0425-1B-Instruct
seed: 0
data:
  train:
  - path: gsm8k-shards:train
    suite: null
    limit: null
    family: null
    question: question
    answer: answer
    id: task_id
    join: null
    sharder: null
  dev: null
  test:
  - path: lic/lost_in_conversation_math.json
    suite: null
    limit: null
    family: math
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
  rank: 4
  alpha: 32.0
  targets: []
  quantize: null
warm_start:
  temperature: 0.0
  top_p: 1.0
  max_tokens: 16
  epochs: 1.0
  conversations: 704
  round: 64
  batch: 4
  learning_rate: 0.0003
  single_turn_share: 0.25
  choice_weight: 0.5
  answer_weight: 4.0
  questions: templates
  best_of: 1
  multi_turn: true
distil: null
grpo: null
eval:
  temperature: 0.0
  top_p: 1.0
  max_tokens: 512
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
  cache_gib: 9.0
  pass_tokens: null
  gradient_checkpointing: false
  device_gib: null
  requests: 16
  request_timeout: 600.0
  retries: 8
  vllm: null
checkpoints:
  every: 100
  keep: 2
merge: false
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
  save_seconds: 300
  requeues: 50
servers: {}
