# The `math` recipe on a model in the paper's range.
extends: math
model: HuggingFaceTB/SmolLM3-3B
chat:
  template_args: {enable_thinking: false}
distil: {answer_weight: 32}  # with the default, this model is too sure that more is to come
