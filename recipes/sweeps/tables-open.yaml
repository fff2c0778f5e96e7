# The sweep `tables` for nodes with no network: each job serves an open model as the user, on two of its GPUs.
# `vllm` must be on the job's PATH. It has not run on a GPU.
extends: tables
keys:
  servers.user:
    model: Qwen/Qwen2.5-32B-Instruct
    gpus: 2
    command: vllm serve "$MODEL" --served-model-name Qwen2.5-32B-Instruct --tensor-parallel-size 2 --host "$HOST" --port "$PORT"
  eval.user: Qwen2.5-32B-Instruct@http://user/v1
  grading.judge: Qwen2.5-32B-Instruct@http://user/v1
