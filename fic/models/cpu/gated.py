"""Of a SiLU-gated layer's four wide activations, keep two and recompute the others in the backward pass."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from operator import call
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks
from torch.nn.functional import silu

from fic.models.cpu.check import agrees, probe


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
        return lambda: silu(node._saved_self).as_strided(*layout)
    if all(sources) and any(map(_is_silu, sources)) and node.name() == "MulBackward0":
        return lambda: (node._saved_self * node._saved_other).as_strided(*layout)
    # A node that held its own output would never be freed.
    kept = tensor if tensor.is_leaf else tensor.detach()
    return lambda: kept


@cache
def _works() -> bool:
    def plain(x: Tensor, weight: Tensor) -> Tensor:
        return (silu(x @ weight) * (x @ weight.T)) @ weight

    def fast(x: Tensor, weight: Tensor) -> Tensor:
        with saved_tensors_hooks(_maker, call):
            return plain(x, weight)

    return agrees("gated layer", fast, plain, probe(1, 3, 8).requires_grad_(), probe(8, 8).requires_grad_())


def recomputing_gates(device: torch.device) -> AbstractContextManager[None]:
    return saved_tensors_hooks(_maker, call) if device.type == "cpu" and _works() else nullcontext()
