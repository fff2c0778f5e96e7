# The `math` recipe on the smallest model of the paper's range, which needs 24 GB of memory in bfloat16.
extends: math
model: HuggingFaceTB/SmolLM3-3B
chat:
  template_args: {enable_thinking: false}
