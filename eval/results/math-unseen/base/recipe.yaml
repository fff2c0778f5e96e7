format: 2
model: allenai/OLMo-2-0425-1B-Instruct
seed: 0
data:
  train: []
  dev: []
  test:
  - path: unseen.jsonl
    suite: null
    limit: null
    family: null
    question: question
    answer: answer
    id: task_id
    join: null
    sharder: null
  overlap: refuse
  vary: true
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
  quantize: null
warm_start: null
distil: null
grpo: null
eval:
  temperature: 0.0
  top_p: 1.0
  max_tokens: 512
  views:
  - full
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
  every: 50
  keep: 2
merge: true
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
