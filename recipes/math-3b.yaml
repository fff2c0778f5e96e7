# The `math` recipe on a model in the paper's range.
extends: math
model: HuggingFaceTB/SmolLM3-3B
chat:
  template_args: {enable_thinking: false}
