"""The divergence between two next-token distributions, over the whole vocabulary."""

import math
from typing import get_args

import torch
from torch import Tensor

from fic.config.settings import Divergence, check_beta
from fic.models.divergences import LOG_ZERO
from fic.training.chunks import in_chunks


def between(student_logits: Tensor, teacher_logits: Tensor, kind: Divergence, beta: float) -> Tensor:
    """[positions, vocabulary] -> [positions], in nats. Training differentiates this very formula."""
    s, t = (logits.log_softmax(-1).clamp_min(LOG_ZERO) for logits in (student_logits, teacher_logits))
    if kind == "reverse_kl":
        return _kl(s, t)
    if kind == "forward_kl":
        return _kl(t, s)
    mixture = torch.logaddexp(t + math.log(beta), s + math.log1p(-beta))
    return beta * _kl(t, mixture) + (1 - beta) * _kl(s, mixture)


def _kl(log_p: Tensor, log_q: Tensor) -> Tensor:
    return (log_p.exp() * (log_p - log_q)).sum(-1)


def divergence(
    student_logits: Tensor,
    teacher_logits: Tensor,
    kind: Divergence = "reverse_kl",
    beta: float = 0.5,
    temperature: float = 1.0,
) -> Tensor:
    """`fic.divergence`, for a trainer of one's own.

    Logits [..., vocabulary] -> one float32 value a position [...]. The teacher gets no gradient.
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

    def loss(student: Tensor, teacher: Tensor) -> Tensor:
        return between(student / temperature, teacher / temperature, kind, beta)

    values = in_chunks(loss, student_logits, teacher_logits.detach())
    return values - values.detach().clamp_max(0)  # rounding can take a sum of nearly nothing below zero
