"""The LoRA adapter: peft's, with a cheaper forward pass."""

from contextlib import suppress
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import Linear as LoraLinear
from transformers import AutoConfig, AutoModelForCausalLM

from fic.config.settings import Lora
from fic.core.errors import FicError, suggest
from fic.models.adapters import no_warning_of_ties
from fic.models.source import ModelFiles


def add_adapter(model: Any, lora: Lora) -> Any:
    config = LoraConfig(
        task_type="CAUSAL_LM", r=lora.rank, lora_alpha=lora.alpha, target_modules=lora.targets or "all-linear"
    )
    names = [name for name, _ in model.named_modules() if name]
    try:
        with no_warning_of_ties():
            adapted = get_peft_model(model, config)
    except ValueError as error:
        raise FicError(f"lora.targets does not fit this model: {error}") from error
    # peft is content if one of them fits. It takes out of the config those that it renames.
    for target in sorted(set(lora.targets) & set(config.target_modules or ())):
        if not any(f".{name}".endswith(f".{target}") for name in names):
            layers = {name.rpartition(".")[2] for name in names if not name[-1].isdigit()}
            raise FicError(f"lora.targets: this model has no layer '{target}'. {suggest(target, layers)}")
    for layer in adapted.modules():
        if type(layer) is LoraLinear:
            layer.__class__ = _Adapted
    return adapted.eval()


class _Adapted(LoraLinear):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """What peft computes, without its three further passes over the layer's output."""
        rows = x.flatten(0, -2)
        out = self.base_layer(rows)
        # Laid out so, its gradient is a product with few rows, which takes half the time of few columns.
        widen = self.lora_B["default"].weight.T.contiguous().to(out.dtype)
        out.addmm_(self.lora_A["default"](rows), widen, alpha=self.scaling["default"])
        return out.unflatten(0, x.shape[:-1])


def check_adapter(files: ModelFiles, lora: Lora) -> None:
    """Refuse targets that do not fit, before any weights load. Loading says what is wrong with a config."""
    with suppress(ValueError), torch.device("meta"):
        add_adapter(AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(files.folder)), lora)
