# A model of the paper's range; whether the paper used this very one is not known.
extends: paper
model: Qwen/Qwen3-8B
chat:
  template_args: {enable_thinking: false}
