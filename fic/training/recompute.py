"""What a pass computes again in the backward pass, so that it need not keep it."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import call
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer


def _is_silu(node: Any) -> bool:
    return node is not None and node.name() == "SiluBackward0"


def _maker(tensor: Tensor) -> Callable[[], Tensor]:
    """Gives `tensor` to the backward pass. silu(gate) and silu(gate) · up are made from gate and up.

    Autograd keeps those two in any case, and frees them only after all that was computed from them.
    """
    node: Any = (tensor if tensor._base is None else tensor._base).grad_fn
    sources = [source for source, _ in node.next_functions] if node else []
    layout = tensor.size(), tensor.stride(), tensor.storage_offset()
    if _is_silu(node):
        return lambda: torch.nn.functional.silu(node._saved_self).as_strided(*layout)
    if all(sources) and any(map(_is_silu, sources)) and node.name() == "MulBackward0":
        return lambda: (node._saved_self * node._saved_other).as_strided(*layout)
    kept = (
        tensor if tensor.is_leaf else tensor.detach()
    )  # a node that held its own output would never be freed
    return lambda: kept


@contextmanager
def recomputing(model: Any, share: float) -> Iterator[None]:
    """No layer keeps its gated activations, and the first `share` of the layers keep only their input.

    transformers' own switch takes all layers or none, and needs training mode, which turns dropout on.
    """
    layers = [layer for layer in model.modules() if isinstance(layer, GradientCheckpointingLayer)]
    chosen = layers[: max(0, math.ceil(share * len(layers)))]
    for layer in chosen:
        layer.forward = partial(checkpoint, layer.forward, use_reentrant=False, preserve_rng_state=False)
    try:
        with torch.autograd.graph.saved_tensors_hooks(_maker, call):
            yield
    finally:
        for layer in chosen:
            del layer.forward
