# A model of the paper's range; whether the paper used this very one is not known.
extends: paper
model: Qwen/Qwen2.5-14B-Instruct
parallel: {backend: fsdp}
slurm: {gpus: 8}
