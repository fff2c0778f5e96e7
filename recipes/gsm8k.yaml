# Trains on all of GSM8K's training problems, and tests on Lost in Conversation's math.
# It distils as `math` does, but samples. The model, adapter, rate and sampling are those that CCOPD
# (arXiv 2605.30251) reports. It needs a GPU.
model: Qwen/Qwen3-8B
chat:
  template_args: {enable_thinking: false}
data:
  train: ["gsm8k-shards:train", "gsm8k:train"]  # model-written shards, and those of the default sharder
  test: {path: lic, family: math}
  vary: false  # a problem's shards lean on those before them
warm_start: {epochs: 0.15, round: 256, batch: 16, learning_rate: 0.0001}
distil: {epochs: 3, round: 128, batch: 16, learning_rate: 0.00003, top_p: 0.95}
eval: {samples: 10}
compute: {gradient_checkpointing: true, vllm: local}
