"""The divergence between two next-token distributions, over the whole vocabulary."""

import math
from collections.abc import Iterator
from typing import Any, get_args

import torch
from torch import Tensor

from fic.core.settings import Divergence, check_beta

# Logits handled at once: on a CPU, few enough to stay in its cache.
CHUNK = {"cpu": 2**19, "cuda": 2**24}

# Stands in for the logarithm of zero, which would turn sums and gradients into NaN.
LOG_ZERO = -1e4


def divergence(
    student_logits: Tensor,
    teacher_logits: Tensor,
    kind: Divergence = "reverse_kl",
    beta: float = 0.5,
    temperature: float = 1.0,
) -> Tensor:
    """Logits [..., vocabulary] -> one float32 value a position [...]. The teacher gets no gradient.

    With s and t the softmax of each side's logits over `temperature`, `reverse_kl` is KL(s‖t),
    `forward_kl` is KL(t‖s), and `jsd` is β·KL(t‖m) + (1-β)·KL(s‖m) for m = β·t + (1-β)·s.
    It works through the positions in chunks, and keeps nothing but its inputs for the backward pass.
    """
    if kind not in get_args(Divergence):
        raise ValueError(f"kind must be one of {', '.join(get_args(Divergence))}, not {kind!r}")
    if kind == "jsd":
        check_beta(beta)
    if not 0 < temperature < math.inf:
        raise ValueError(f"temperature must be above 0 and finite, not {temperature}")
    if student_logits.shape != teacher_logits.shape:
        raise ValueError(
            f"the student's logits have the shape {tuple(student_logits.shape)} and the teacher's "
            f"{tuple(teacher_logits.shape)}; give both for the same reply positions and vocabulary"
        )
    return _Divergence.apply(student_logits, teacher_logits.detach(), kind, beta, temperature)


def _value(s: Tensor, t: Tensor, kind: Divergence, beta: float) -> Tensor:
    """From log-probabilities [positions, vocabulary]."""
    if kind == "reverse_kl":
        return _kl(s, t)
    if kind == "forward_kl":
        return _kl(t, s)
    m = _mixture(s, t, beta)
    return beta * _kl(t, m) + (1 - beta) * _kl(s, m)


def _gradient(s: Tensor, t: Tensor, kind: Divergence, beta: float) -> Tensor:
    """Of `_value`, by the student's logits."""
    p = s.exp()
    if kind == "forward_kl":
        return p.sub_(t.exp())
    terms = (s - t if kind == "reverse_kl" else (1 - beta) * (s - _mixture(s, t, beta))).mul_(p)
    return terms.addcmul_(p, terms.sum(dim=-1, keepdim=True), value=-1)


def _kl(p: Tensor, q: Tensor) -> Tensor:
    return (p - q).mul_(p.exp()).sum(dim=-1)


def _mixture(s: Tensor, t: Tensor, beta: float) -> Tensor:
    return torch.logaddexp(t + math.log(beta), s + math.log1p(-beta))


def _log_softmax(logits: Tensor, temperature: float) -> Tensor:
    wide = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return (wide if temperature == 1 else wide / temperature).log_softmax(dim=-1).clamp_min_(LOG_ZERO)


def _chunks(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Matching views [positions, width]. A reshape would copy sliced logits, such as `logits[:, :-1]`."""
    logits = tensors[0]
    if logits.dim() > 2:
        for parts in zip(*(tensor.unbind() for tensor in tensors), strict=True):
            yield from _chunks(*parts)
    else:
        rows = max(1, CHUNK.get(logits.device.type, CHUNK["cuda"]) // logits.shape[-1])
        yield from zip(*(torch.atleast_2d(tensor).split(rows) for tensor in tensors), strict=True)


class _Divergence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, student: Tensor, teacher: Tensor, kind: Divergence, beta: float, heat: float
    ) -> Tensor:
        ctx.save_for_backward(student, teacher)
        ctx.settings = kind, beta, heat
        values = student.new_empty(student.shape[:-1], dtype=torch.float32)
        for s, t, out in _chunks(student, teacher, values[..., None]):
            out[:, 0] = _value(_log_softmax(s, heat), _log_softmax(t, heat), kind, beta)
        return values.clamp_min_(0)  # rounding can take a sum of nearly nothing below zero

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        (student, teacher), (kind, beta, heat) = ctx.saved_tensors, ctx.settings
        gradient = torch.empty_like(student)
        for s, t, weight, out in _chunks(student, teacher, weights[..., None], gradient):
            slope = _gradient(_log_softmax(s, heat), _log_softmax(t, heat), kind, beta)
            torch.mul(slope, weight.to(slope.dtype) / heat, out=out)
        return gradient, None, None, None, None
