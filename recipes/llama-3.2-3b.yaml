# A model of the paper's range; whether the paper used this very one is not known.
# It is gated: accept its licence on huggingface.co, and set HF_TOKEN.
extends: paper
model: meta-llama/Llama-3.2-3B-Instruct
slurm: {gpus: 2}
