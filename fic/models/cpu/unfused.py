"""Attention as two matmuls, for processors on which torch's fused kernel is the slower."""

from functools import cache

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint


@cache
def beats_fused(dtype: torch.dtype) -> bool:
    """The fused kernel uses AMX, but not AVX512-BF16, with which matmuls take under half its time."""
    has = torch.cpu.get_capabilities().get
    return bool(dtype == torch.bfloat16 and has("avx512_bf16") and not has("amx_bf16"))


def attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, *, scale: float | None) -> Tensor:
    """As `scaled_dot_product_attention`, for a batch of one.

    The backward pass recomputes the weights, so that memory grows in step with the tokens.
    """

    def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
        return torch.baddbmm(mask, query, key.mT, alpha=scale or query.shape[-1] ** -0.5).softmax(-1) @ value

    inputs = (tensor.squeeze(0) for tensor in (query, key, value, mask))
    if torch.is_grad_enabled():
        return checkpoint(attend, *inputs, use_reentrant=False, preserve_rng_state=False)[None]
    return attend(*inputs)[None]
