"""Adding a LoRA adapter to a model."""

from contextlib import suppress
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoConfig, AutoModelForCausalLM

from fic.config.settings import Lora
from fic.core.errors import FicError, suggest
from fic.models.adapters import no_warning_of_ties
from fic.models.cpu.lora import fuse_lora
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
    if model.device.type == "cpu":
        fuse_lora(adapted)
    return adapted.eval()


def check_adapter(files: ModelFiles, lora: Lora) -> None:
    """Refuse targets that do not fit, before any weights load. Loading says what is wrong with a config."""
    with suppress(ValueError), torch.device("meta"):
        add_adapter(AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(files.folder)), lora)
