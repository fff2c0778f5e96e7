"""Loading a model, and the copies of it that generation and the teacher use."""

import copy
import itertools
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from peft import PeftModel
from peft.tuners.lora import LoraLayer
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM

from fic.config.settings import Compute
from fic.core.errors import FicError
from fic.models.adapters import adapted, merged
from fic.models.cpu import matmul
from fic.models.cpu.shortcuts import take_shortcuts
from fic.models.engine.engine import Engine
from fic.models.forward import use_packing
from fic.models.hardware import resolve
from fic.models.renderer import Renderer
from fic.models.source import ModelFiles

SAME_INPUT = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))


def load_plain(files: ModelFiles, dtype: str, device: str, merge: bool = True) -> Any:
    """The model as transformers runs it, with its adapter, if any."""
    try:
        model, report = AutoModelForCausalLM.from_pretrained(
            files.weights(), dtype=dtype, device_map=device, output_loading_info=True
        )
        if missing := sorted(report["missing_keys"]):  # transformers would leave them random
            raise ValueError(f"{len(missing)} are missing, such as {missing[0]}")
        if files.adapter:
            model = adapted(model, files, device)
            model = merged(model) if merge else model.get_base_model()
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise FicError(f"The weights of {files.adapter or files.name} cannot be loaded: {error}") from error
    return model.eval().requires_grad_(False)


@contextmanager
def without_deepspeed() -> Iterator[None]:
    """To unwrap a model, accelerate imports DeepSpeed if it is installed.

    That takes seconds, prints among fic's results, and fails on a GPU that lacks the CUDA toolkit.
    """
    hidden = sys.modules.setdefault("deepspeed", cast(Any, None)) is None
    try:
        yield
    finally:
        if hidden:
            del sys.modules["deepspeed"]


def load(files: ModelFiles, context: int, dtype: str, device: str) -> Any:
    model = load_plain(files, dtype, device)
    if device == "cpu":
        take_shortcuts(model)
    use_packing(model, context)
    if dtype == "float32" and matmul.onednn_beats_blas(device):
        for layer in model.modules():
            if type(layer) is torch.nn.Linear:
                layer.__class__ = matmul.OnednnLinear
    return model


def twin(model: Any, own: Iterable[torch.Tensor] = ()) -> Any:
    """A second module tree. It has copies of the `own` weights, and shares the memory of all others."""
    copied = set(map(id, own))
    weights = {
        id(p): torch.nn.Parameter(p.detach().clone() if id(p) in copied else p.detach(), requires_grad=False)
        for p in model.parameters()
    }
    return copy.deepcopy(model, weights).eval()


def _is_linear(layer: Any) -> bool:
    return type(layer) in (torch.nn.Linear, matmul.OnednnLinear)


def _by_input(model: Any) -> list[list[Any]]:
    """Each module once, and together the linear layers whose names say that they read the same input."""
    groups = {layer: [layer] for layer in model.modules()}
    for parent, names in itertools.product(model.modules(), SAME_INPUT):
        group: list[Any] = [getattr(parent, name, None) for name in names]
        if all(_is_linear(layer) and (layer.bias is None) == (group[0].bias is None) for layer in group):
            groups |= {layer: [] for layer in group} | {group[0]: group}
    return [group for group in groups.values() if group]


def for_generation(model: Any, compute: Compute) -> Any:
    """`model` with its adapter merged into a copy. Unmerging instead would wear away the teacher."""
    copied, dtype = twin(model), getattr(torch, compute.dtype)
    adapters = {m.get_base_layer(): m for m in copied.modules() if isinstance(m, LoraLayer)}
    if isinstance(copied, PeftModel):
        copied = copied.unload()
    for weight in copied.parameters():  # not `.to`, which would round the position encoding's buffers too
        weight.data = weight.data.to(dtype)
    for group in _by_input(copied):
        # Sixteen bits hold such weights as they are, and a merged adapter no worse than the export does.
        form = compute.product if _is_linear(group[0]) else "plain"
        if form == "half" and not all(matmul.came_from_16_bits(layer.weight) for layer in group):
            form = "blocked" if matmul.has_onednn(compute.device, compute.dtype) else "transposed"
        for layer in group:
            if layer in adapters:
                summed = (layer.weight + adapters[layer].get_delta_weight("default")).to(dtype)
                # A new weight, as the old one is the teacher's too, and may be tied to another layer.
                layer.weight = torch.nn.Parameter(summed, requires_grad=False)
        if form != "plain":
            matmul.install(form, group)
    for layer in copied.base_model.modules():  # torch finds a module's parts only after a failed lookup
        vars(layer).update(layer._modules)
    return copied


def open_engine(files: ModelFiles, renderer: Renderer, compute: Compute) -> Engine:
    compute = resolve(compute)
    model = load(files, renderer.context, compute.dtype, compute.device)
    return Engine(for_generation(model, compute), renderer, compute)
