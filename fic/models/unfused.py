"""Attention as plain products, for processors on which torch's fused kernel is the slower."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from fic.models.cpu.matmul import has_bfloat16


@cache
def products_beat_fused(dtype: torch.dtype) -> bool:
    """The fused kernel uses AMX, but not AVX512-BF16, with which products take under half its time."""
    return dtype == torch.bfloat16 and has_bfloat16() and not torch.cpu._init_amx()


def _weights(query: Tensor, key: Tensor, mask: Tensor, scale: float) -> Tensor:
    return torch.baddbmm(mask, query, key.mT, alpha=scale).softmax(-1)


class _Attention(torch.autograd.Function):
    """The weights are made again in the backward pass, so that memory grows in step with the tokens."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float) -> Tensor:
        ctx.save_for_backward(query, key, value, mask)
        ctx.scale = scale
        return _weights(query, key, mask, scale) @ value

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, mask = ctx.saved_tensors
        weights = _weights(query, key, mask, ctx.scale)
        by_scores = torch._softmax_backward_data(
            (gradient * ctx.scale) @ value.mT, weights, -1, weights.dtype
        )
        return by_scores @ key, by_scores.mT @ query, weights.mT @ gradient, None, None


def in_products(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, *, scale: float | None) -> Tensor:
    """As `scaled_dot_product_attention`, for a batch of one."""
    inputs = (tensor.squeeze(0) for tensor in (query, key, value, mask))
    return _Attention.apply(*inputs, scale or query.shape[-1] ** -0.5)[None]
