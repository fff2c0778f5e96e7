"""Loading a model, and the copies of it that generation and the teacher use."""

import copy
from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from peft import PeftModel
from peft.tuners.lora import LoraLayer
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM

from fic.core.errors import FicError
from fic.core.settings import Compute
from fic.models.engine import Engine
from fic.models.forward import use_packing
from fic.models.hardware import resolve, transposed_product
from fic.models.renderer import Renderer
from fic.models.source import ModelFiles


def load_plain(files: ModelFiles, dtype: str, device: str) -> Any:
    """The model as transformers runs it, with its adapter, if any, merged in."""
    try:
        model, report = AutoModelForCausalLM.from_pretrained(
            files.weights(), dtype=dtype, device_map=device, output_loading_info=True
        )
        if missing := sorted(report["missing_keys"]):  # transformers would leave them random
            raise ValueError(f"{len(missing)} are missing, such as {missing[0]}")
        if files.adapter:
            model = PeftModel.from_pretrained(model, files.adapter, torch_device=device).merge_and_unload()
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise FicError(f"The weights of {files.adapter or files.name} cannot be loaded: {error}") from error
    return model.eval().requires_grad_(False)


def load(files: ModelFiles, context: int, dtype: str, device: str) -> Any:
    model = load_plain(files, dtype, device)
    use_packing(model, context)
    return model


def twin(model: Any, own: Iterable[torch.Tensor] = ()) -> Any:
    """A second module tree. It has copies of the `own` weights, and shares the memory of all others."""
    copied = set(map(id, own))
    weights = {
        id(p): torch.nn.Parameter(p.detach().clone() if id(p) in copied else p.detach(), requires_grad=False)
        for p in model.parameters()
    }
    return copy.deepcopy(model, weights).eval()


def for_generation(model: Any, compute: Compute) -> Any:
    """`model` with its adapter merged into a copy. Unmerging instead would wear away the teacher."""
    adapted = [m.get_base_layer().weight for m in model.modules() if isinstance(m, LoraLayer)]
    merged = twin(model, adapted)
    if isinstance(merged, PeftModel):
        merged = merged.merge_and_unload()
    for weight in merged.parameters():  # not `.to`, which would round the position encoding's buffers too
        weight.data = weight.data.to(getattr(torch, compute.dtype))
    if compute.product == "transposed":
        for layer in merged.modules():
            if type(layer) is torch.nn.Linear:
                layer.forward = partial(transposed_product, layer.weight, layer.bias)  # type: ignore[method-assign]
    return merged


def open_engine(files: ModelFiles, renderer: Renderer, compute: Compute) -> Engine:
    compute = resolve(compute)
    model = load(files, renderer.context, compute.dtype, compute.device)
    return Engine(for_generation(model, compute), renderer, compute)
