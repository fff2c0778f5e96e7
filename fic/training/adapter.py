"""The LoRA adapter that is trained: a new one, or the one that the model came with."""

import re
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers.pytorch_utils import Conv1D

from fic.config.settings import Lora
from fic.core.errors import FicError, suggest
from fic.models.adapters import adapted, no_warning_of_ties
from fic.models.architecture import text_layers, text_prefixes, text_weights
from fic.models.cpu.lora import fuse_lora
from fic.models.quantization import is_quantized
from fic.models.source import ModelFiles


def add_adapter(model: Any, lora: Lora, files: ModelFiles | None = None) -> Any:
    """An adapter in `files` goes on training in the shape that it has."""
    try:
        with no_warning_of_ties():
            if files and files.adapter:
                whole = _stored(model, files)
            else:
                whole = _on_targets(model, lora) if lora.targets else _on_linear_layers(model, lora)
    except ValueError as error:
        if files and files.adapter:
            raise FicError(f"The adapter {files.adapter} cannot be trained: {error}") from error
        raise FicError(f"lora.targets does not fit this model: {error}") from error
    if model.device.type == "cpu" and not is_quantized(model):
        fuse_lora(whole)
    return whole.eval()


def lora_weights(model: Any) -> dict[str, Any]:
    return {name: weight for name, weight in model.named_parameters() if ".lora_" in name}


def _stored(model: Any, files: ModelFiles) -> Any:
    """What it holds outside the language model, or as whole layers, stays frozen."""
    whole = adapted(model, files, str(model.device)).requires_grad_(False)
    trained = text_weights(model).keys() & lora_weights(model).keys()
    if not trained:
        raise ValueError("it has no LoRA weights in the language model. With lora=null all weights train")
    for name in trained:
        model.get_parameter(name).requires_grad_(True)
    return whole


def _new(model: Any, lora: Lora, **where: Any) -> Any:
    return get_peft_model(
        model, LoraConfig(task_type="CAUSAL_LM", r=lora.rank, lora_alpha=lora.alpha, **where)
    )


def _on_linear_layers(model: Any, lora: Lora) -> Any:
    """Those of the language model, but for the output layer, routers, and any that peft refuses."""
    layers, output = text_layers(model), model.get_output_embeddings()
    of_experts = {layer for layer in layers.values() if hasattr(layer, "num_experts")}
    names = [
        name
        for name, layer in layers.items()
        if isinstance(layer, torch.nn.Linear | Conv1D) and layer is not output and layer not in of_experts
    ]
    try:
        whole = _new(model, lora, target_modules=names)
    except ValueError as error:  # it names them, such as the layers that Mamba's kernel reads directly
        names = [name for name in names if f"'{name.rpartition('.')[2]}'" not in str(error)]
        whole = _new(model, lora, target_modules=names)
    if of_experts:
        # peft shortens the names, and on loading would take `down_proj` to mean the experts' too.
        whole.peft_config["default"].target_modules = set(names)
    return whole


def _on_targets(model: Any, lora: Lora) -> Any:
    names, prefixes = list(text_layers(model)), text_prefixes(model)
    text = "|".join(re.escape(prefix.removesuffix(".")) for prefix in prefixes)
    whole = _new(model, lora, target_modules=lora.targets, exclude_modules=f"(?!{text}).*" if text else None)
    # peft is content if one of them fits. It takes out of the config those that it renames.
    for target in sorted(set(lora.targets) & set(whole.peft_config["default"].target_modules or ())):
        if not any(f".{name}".endswith(f".{target}") for name in names):
            layers = {name.rpartition(".")[2] for name in names if not name[-1].isdigit()}
            raise FicError(f"lora.targets: this model has no layer '{target}'. {suggest(target, layers)}")
    return whole
