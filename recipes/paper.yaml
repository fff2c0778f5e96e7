# What the recipes for the paper's range of models share. The paper's own backbones, data and settings are not known:
# this is the training of `gsm8k`, tested on three of Lost in Conversation's families. None has run on a GPU.
extends: gsm8k
chat: {context: 8192}
data:
  test:
    - {path: lic, family: math}
    - {path: lic, family: code}
    - {path: lic, family: actions}
parallel: {backend: ddp}
slurm: {nodes: 1, gpus: 4, time: "12:00:00"}  # the job saves and queues again, so the time is not critical
