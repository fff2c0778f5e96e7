"""Loading a model, and the copies of it that generation and the teacher use."""

import copy
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from peft import PeftModel
from peft.tuners.lora import LoraLayer
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import Parameter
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
        if dtype == "float32":
            matmul.use_onednn(model)
    use_packing(model, context)
    return model


def rebuilt(model: Any, weight: Callable[[str, Tensor], Tensor]) -> Any:
    """A copy of the module tree, with `weight(name, old)` in place of each of its weights."""
    new = {id(old): Parameter(weight(name, old), False) for name, old in model.named_parameters()}
    return copy.deepcopy(model, new)


def on_meta(model: Any) -> Any:
    """A copy that holds no weights, and so none of the hooks that a back end will add to the original."""
    return rebuilt(model, lambda _, old: torch.empty_like(old, device="meta"))


def twin(model: Any, own: Iterable[Tensor] = ()) -> Any:
    """A frozen copy. It clones the `own` weights, and shares the memory of all others."""
    cloned = set(map(id, own))
    return rebuilt(model, lambda _, old: old.detach().clone() if id(old) in cloned else old.detach()).eval()


def for_generation(model: Any, compute: Compute) -> Any:
    """`model` with its adapter merged into a copy. Unmerging instead would wear away the teacher."""
    copied, dtype = twin(model), getattr(torch, compute.dtype)
    adapters = {m.get_base_layer(): m for m in copied.modules() if isinstance(m, LoraLayer)}
    if isinstance(copied, PeftModel):
        copied = copied.unload()
    for weight in copied.parameters():  # not `.to`, which would round the position encoding's buffers too
        weight.data = weight.data.to(dtype)
    for group in matmul.by_input(copied):  # one at a time, as a kernel frees the merged weights that it packs
        kernel = matmul.kernel_for(group, compute)
        for layer in group:
            if layer in adapters:
                summed = (layer.weight + adapters[layer].get_delta_weight("default")).to(dtype)
                # A new weight, as the old one is the teacher's too, and may be tied to another layer.
                layer.weight = Parameter(summed, requires_grad=False)
        if kernel != "plain":
            matmul.install(kernel, group)
    for layer in copied.base_model.modules():  # torch finds a module's parts only after a failed lookup
        vars(layer).update(layer.named_children())
    return copied


def open_engine(files: ModelFiles, renderer: Renderer, compute: Compute) -> Engine:
    compute = resolve(compute)
    model = load(files, renderer.context, compute.dtype, compute.device)
    return Engine(for_generation(model, compute), renderer, compute)
