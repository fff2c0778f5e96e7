"""Attention for one new token a sequence, on a CPU.

There the time goes on moving memory, so the KV cache is read in place. Both matmuls are weighted sums of
rows of a table, which is what `embedding_bag` does, with prefetching and no copy.
"""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fic.models.cpu.check import agrees, probe
from fic.models.engine.cache import PAGE
from fic.models.engine.store import Layer


def _runs(firsts: NDArray[np.int64], count: int = 1) -> Tensor:
    """`count` indices from each of `firsts`."""
    return torch.from_numpy((firsts.astype(np.int32)[:, None] + np.arange(count, dtype=np.int32)).ravel())


class Lookup:
    """Which pages of the KV cache each head reads. It holds for every layer with the same window."""

    def __init__(
        self, slots: NDArray[np.int64], seen: NDArray[np.bool_], query: Tensor, key_heads: int
    ) -> None:
        """`slots` and `seen` are [spans, keys]. `query` gives its shape and type."""
        spans, heads, size = query.shape
        span, place = seen.nonzero()
        page, offset = np.divmod(slots[span, place], PAGE)
        turns = np.diff(page, prepend=-1).astype(bool) | np.diff(span, prepend=-1).astype(bool)
        counts = np.bincount(span[turns], minlength=spans)
        column = turns.cumsum() - 1 - (counts.cumsum() - counts)[span]
        mask = np.full((spans, 1, counts.max() * PAGE), -np.inf, dtype=np.float32)
        mask[span, 0, column * PAGE + offset] = 0
        self.mask = torch.from_numpy(mask).to(query.dtype)

        # Each head of each span has a row of whole pages; those past its end are empty sums. The rows go by
        # key head first, so that threads, which take equal runs of them, get equal work.
        pages = np.zeros((spans, counts.max()), dtype=np.int64)
        pages[span, column] = page
        filled = np.broadcast_to(pages[:, None] > 0, (key_heads, spans, heads // key_heads, counts.max()))
        key_head, span, head, column = filled.nonzero()
        page = pages[span, column]
        self.readers = _runs(span * heads + key_head * (heads // key_heads) + head)
        self.shape, self.filled = (*filled.shape[:-1], -1), _runs(np.flatnonzero(filled))
        self.keys = _runs((page * key_heads + key_head) * size, size)
        self.values = _runs((page * key_heads + key_head) * PAGE, PAGE)
        before = filled.cumsum() - filled.ravel()
        self.key_starts, self.value_starts = _runs(before * size), _runs(before[:: counts.max()] * PAGE)

    def attend(self, query: Tensor, stored: Layer, scale: float | None) -> Tensor:
        """query [spans, heads, size] -> [spans, heads, size]."""
        size = query.shape[-1]
        scores = _sums(stored.key_rows, self.keys, self.key_starts, query.reshape(-1, size), self.readers)
        weights = torch.add(self.mask, scores.view(self.shape), alpha=scale or size**-0.5).softmax(-1)
        sums = _sums(stored.value_rows, self.values, self.value_starts, weights.view(-1, PAGE), self.filled)
        return sums.view(self.shape).transpose(0, 1).reshape(query.shape)


def _sums(table: Tensor, rows: Tensor, starts: Tensor, weights: Tensor, wanted: Tensor) -> Tensor:
    return torch.embedding_bag(
        table, rows, starts, False, 0, False, weights.index_select(0, wanted).view(-1)
    )[0]


@cache
def lookup_works(dtype: torch.dtype) -> bool:
    query, slots = probe(1, 2, 8, dtype=dtype), np.arange(PAGE, PAGE + 5)[None]
    stored = Layer.empty(2, query[:, :, None])
    for table in stored.key_rows, stored.value_rows:
        table.copy_(probe(*table.shape))

    def gathered(query: Tensor) -> Tensor:
        key, value = (part.transpose(1, 2) for part in stored.read(torch.from_numpy(slots)))
        return torch.nn.functional.scaled_dot_product_attention(query[:, :, None], key, value)[:, :, 0]

    return agrees(
        "attention", lambda q: Lookup(slots, slots > 0, q, 2).attend(q, stored, None), gathered, query
    )
