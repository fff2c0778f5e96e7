"""Attention over one packed row, for generation and training alike.

The model sees a batch of one: the new tokens of many sequences, end to end. Each sequence names the
slots that hold its keys and values, so no padding goes through a linear layer and a prefix that
several sequences share is computed once. In generation the slots are the cache's; in training they
are places in the row itself.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag
from torch.nn.functional import scaled_dot_product_attention as sdpa
from transformers import AttentionInterface

PACKED = "fic_packed"

# Keys gathered for one call: on a CPU, few enough to stay in its cache.
GATHERED_KEYS = {"cpu": 2048, "cuda": 131072}

Store = Callable[[int, Tensor], Tensor]
"""Takes a layer's number and its new keys and values [tokens, 2, heads, size]; gives all its slots."""


class Span(NamedTuple):
    """One sequence in the row: its new `tokens`, and a slot for each of its tokens, these included."""

    tokens: Sequence[int]
    slots: Sequence[int]


class Group:
    """Spans that attend in one call: one with many new tokens, or several with one each."""

    def __init__(self, spans: list[Span], device: torch.device) -> None:
        lengths = [len(span.slots) for span in spans]
        slots = np.empty((len(spans), max(lengths)), dtype=np.int64)
        for row, span in zip(slots, spans, strict=True):
            row[: len(span.slots)] = span.slots
            row[len(span.slots) :] = span.slots[0]  # masked, but it must hold numbers
        self.slots = torch.from_numpy(slots).to(device)
        self.new = len(spans[0].tokens)
        self.positions = (torch.tensor(lengths)[:, None] + torch.arange(-self.new, 0)).to(device)
        self._masks: dict[int | None, Tensor] = {}
        self._vectors: tuple[Tensor, Tensor, Tensor] | None = None

    def _mask(self, window: int | None, dtype: torch.dtype) -> Tensor:
        """[spans, 1, new, keys], to be added to the scores."""
        if window not in self._masks:
            back = self.positions[:, None, :, None] - torch.arange(
                self.slots.shape[1], device=self.slots.device
            )
            seen = (back >= 0) & (back < window) if window else back >= 0
            self._masks[window] = torch.where(seen, 0.0, -torch.inf).to(dtype)
        return self._masks[window]

    def attend(self, query: Tensor, stored: Tensor, scale: float | None, window: int | None) -> Tensor:
        """query [tokens, heads, size] and stored [slots, 2, key heads, size] -> [tokens, heads, size]."""
        spans, length = self.slots.shape
        if self.new == 1 and query.is_cpu:
            return self._attend_in_place(query, stored, scale, window)
        gathered = stored.index_select(0, self.slots.view(-1)).unflatten(0, (spans, length))
        key, value = gathered.permute(2, 0, 3, 1, 4).unbind()
        if self.new == 1:  # the heads that share a key head stand in for query positions
            folded = query.unflatten(1, (key.shape[1], -1))
            return sdpa(folded, key, value, self._mask(window, query.dtype), scale=scale).flatten(1, 2)
        causal = self.new == length and length <= (window or length)
        mask = None if causal else self._mask(window, query.dtype)
        if not query.is_cpu:  # CUDA's fused kernel for masks takes no grouped heads
            key, value = (t.repeat_interleave(query.shape[1] // t.shape[1], 1) for t in (key, value))
        query = query.transpose(0, 1).unsqueeze(0)
        out = sdpa(query, key, value, mask, is_causal=causal, scale=scale, enable_gqa=query.is_cpu)
        return out.squeeze(0).transpose(0, 1)

    def _attend_in_place(
        self, query: Tensor, stored: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """For one new token each. A CPU spends its time on moving memory here, and this moves no values."""
        (spans, heads, size), key_heads, length = query.shape, stored.shape[2], self.slots.shape[1]
        if self._vectors is None:
            keys = self.slots[:, None] * 2 * key_heads + torch.arange(key_heads)[:, None]
            values = (keys + key_heads).repeat_interleave(heads // key_heads, dim=1)
            self._vectors = keys.view(-1), values.view(-1), torch.arange(spans * heads) * length
        keys, values, starts = self._vectors
        vectors = stored.view(-1, size)
        key = vectors.index_select(0, keys).view(spans, key_heads, length, size)
        scores = query.view(spans, key_heads, -1, size) @ key.mT
        weights = torch.add(self._mask(window, query.dtype), scores, alpha=scale or size**-0.5).softmax(
            dim=-1
        )
        sums = embedding_bag(values, vectors, starts, mode="sum", per_sample_weights=weights.view(-1))
        return sums.view(spans, heads, size)


def _grouped(spans: Sequence[Span], most_keys: int) -> Iterator[list[Span]]:
    group: list[Span] = []
    for span in spans:
        single = group and len(span.tokens) == len(group[0].tokens) == 1
        if group and not (single and (len(group) + 1) * len(span.slots) <= most_keys):
            yield group
            group = []
        group.append(span)
    yield group


class Row:
    """Spans packed for one pass. Those with one new token are best given in order of length."""

    def __init__(self, spans: Sequence[Span], device: torch.device, store: Store | None = None) -> None:
        self.groups = [Group(group, device) for group in _grouped(spans, GATHERED_KEYS[device.type])]
        self.sizes = [group.positions.numel() for group in self.groups]
        self.tokens = torch.tensor([token for span in spans for token in span.tokens], device=device)
        self.store = store

    def states(self, model: Any) -> Tensor:
        """The last hidden states of a causal language model, [tokens, hidden]."""
        positions = torch.cat([group.positions.view(-1) for group in self.groups])
        out = model.base_model(
            input_ids=self.tokens[None], position_ids=positions[None], use_cache=False, packed_row=self
        )
        return out.last_hidden_state.squeeze(0)


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    packed_row: Row,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    """query, key and value [1, heads, tokens, size] -> [1, tokens, heads, size]."""
    for feature in ("softcap", "s_aux", "position_bias"):
        if others.get(feature) is not None:
            raise NotImplementedError(f"its attention uses {feature}")
    query, key, value = (t.squeeze(0).transpose(0, 1).to(value.dtype) for t in (query, key, value))
    stored = torch.stack([key, value], dim=1)
    if packed_row.store:
        stored = packed_row.store(module.layer_idx, stored)
    queries = query.contiguous().split(packed_row.sizes)
    outputs = [
        group.attend(part, stored, scaling, sliding_window)
        for group, part in zip(packed_row.groups, queries, strict=True)
    ]
    return torch.cat(outputs)[None], None


AttentionInterface.register(PACKED, _attention)
