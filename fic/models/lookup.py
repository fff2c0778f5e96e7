"""Attention for one new token a sequence, on a CPU.

There the time goes on moving memory, so keys and values are read where they lie in the cache.
"""

import warnings

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class Lookup:
    """Which vectors of the cache each head reads. It holds for every layer with the same mask."""

    def __init__(self, slots: Tensor, mask: Tensor, query: Tensor, stored: Tensor) -> None:
        """slots [spans, keys] and mask [spans, 1, 1, keys]; the others give their shapes."""
        (spans, heads, size), key_heads = query.shape, stored.shape[2]
        self.mask, self.keys = mask, slots[:, None] * 2 * key_heads + torch.arange(key_heads)[:, None]
        of_heads = self.keys.repeat_interleave(heads // key_heads, dim=1).view(-1)
        bounds = torch.arange(spans * heads + 1) * slots.shape[1]
        self.values, self.starts, self.pattern = of_heads + key_heads, bounds[:-1], None
        if query.dtype == torch.float32:
            added, shape = mask.expand(-1, heads, -1, -1).flatten(), (spans * heads, stored.numel() // size)
            # The columns are unsorted and may repeat, which is nothing to a kernel that only walks them.
            with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
                self.pattern = torch.sparse_csr_tensor(bounds, of_heads, added, shape, check_invariants=False)

    def attend(self, query: Tensor, stored: Tensor, scale: float | None) -> Tensor:
        """query [spans, heads, size] and stored [slots, 2, key heads, size] -> [spans, heads, size]."""
        size = query.shape[-1]
        vectors, scale = stored.view(-1, size), scale or size**-0.5
        if self.pattern is None:  # torch samples no product in 16 bits, so the keys are copied out
            key = vectors.index_select(0, self.keys.view(-1)).view(*self.keys.shape, size)
            scores = torch.add(self.mask, query.view(*key.shape[:2], -1, size) @ key.mT, alpha=scale)
        else:
            scores = torch.sparse.sampled_addmm(
                self.pattern, query.view(-1, size), vectors.T, alpha=scale
            ).values()
        weights = scores.view(len(self.starts), -1).softmax(dim=-1).view(-1)
        sums = embedding_bag(self.values, vectors, self.starts, mode="sum", per_sample_weights=weights)
        return sums.view_as(query)
