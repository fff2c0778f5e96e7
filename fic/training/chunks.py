"""A loss on logits of any size, in little more memory than the logits and their gradient."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

# Logits handled at once: on a CPU, few enough to stay in its cache.
CHUNK = {"cpu": 2**19, "cuda": 2**24}


def in_chunks(loss: Callable[[Tensor, Tensor], Tensor], student: Tensor, teacher: Tensor) -> Tensor:
    """`loss` at each position of [..., vocabulary]. The backward pass computes each chunk again."""
    return _InChunks.apply(loss, student, teacher)


def _chunks(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Matching views [positions, width]. A reshape would copy sliced logits, such as `logits[:, :-1]`."""
    logits = tensors[0]
    if logits.dim() > 2:
        for parts in zip(*(tensor.unbind() for tensor in tensors), strict=True):
            yield from _chunks(*parts)
    else:
        rows = max(1, CHUNK.get(logits.device.type, CHUNK["cuda"]) // logits.shape[-1])
        yield from zip(*(torch.atleast_2d(tensor).split(rows) for tensor in tensors), strict=True)


def _wide(logits: Tensor) -> Tensor:
    return logits.detach().to(torch.promote_types(logits.dtype, torch.float32))


class _InChunks(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, loss: Callable[[Tensor, Tensor], Tensor], student: Tensor, teacher: Tensor
    ) -> Tensor:
        ctx.save_for_backward(student, teacher)
        ctx.loss, values = loss, student.new_empty(student.shape[:-1], dtype=torch.float32)
        for s, t, out in _chunks(student, teacher, values[..., None]):
            out[:, 0] = loss(_wide(s), _wide(t))
        return values

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        student, teacher = ctx.saved_tensors
        gradient = torch.empty_like(student)
        for s, t, weight, out in _chunks(student, teacher, weights[..., None], gradient):
            with torch.enable_grad():
                values = ctx.loss(leaf := _wide(s).requires_grad_(), _wide(t))
            out.copy_(torch.autograd.grad(values, leaf, weight[:, 0].to(values.dtype))[0])
        return None, gradient, None
