# A model of the paper's range; whether the paper used this very one is not known.
extends: paper
model: microsoft/phi-4
parallel: {backend: fsdp}
slurm: {gpus: 8}
