"""The memory of the KV cache: each layer's keys and values, by slot."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fic.models.engine.cache import PAGE


def _zeros(like: Tensor, *shape: int) -> Tensor:
    """A CPU reads whole pages, so they must hold numbers. numpy's zeros take no memory until written."""
    return torch.from_numpy(np.zeros(math.prod(shape) * like.itemsize, np.uint8)).view(like.dtype).view(shape)


class BySlot(NamedTuple):
    """Keys and values [slots, key heads, size]."""

    keys: Tensor
    values: Tensor

    def read(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        return self.keys.index_select(0, slots), self.values.index_select(0, slots)


class Layer(NamedTuple):
    """Two tables in which each head's page is contiguous, and views of them [pages, PAGE, heads, size]."""

    key_rows: Tensor
    value_rows: Tensor
    keys: Tensor
    values: Tensor

    @classmethod
    def empty(cls, pages: int, key: Tensor) -> "Layer":
        _, heads, _, size = key.shape
        keys, values = _zeros(key, pages, heads, size, PAGE), _zeros(key, pages, heads, PAGE, size)
        # A page of keys lies transposed, so that its scores are a weighted sum of `size` rows.
        return cls(
            keys.view(-1, PAGE), values.view(-1, size), keys.mT.transpose(1, 2), values.transpose(1, 2)
        )

    def read(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        places = slots // PAGE, slots % PAGE
        return self.keys[places], self.values[places]


def _offsets(view: Tensor, slots: Tensor) -> Tensor:
    """Where the numbers of `slots` lie in a view's memory: [heads, slots, size]."""
    page, place, head, number = view.stride()
    heads, numbers = (torch.arange(count, device=slots.device) for count in view.shape[2:])
    return (
        heads[:, None, None] * head
        + (slots // PAGE * page + slots % PAGE * place)[:, None]
        + numbers * number
    )


class SlotStore:
    """For a GPU. A slot's numbers lie together, so each is written and gathered as one row."""

    def __init__(self, pages: int) -> None:
        self.pages = pages
        self._layers: dict[int, BySlot] = {}

    def aim(self, slots: Tensor) -> None:
        """Name the slots that the next forward pass writes."""
        self._slots = slots

    def write(self, layer: int, key: Tensor, value: Tensor) -> BySlot:
        """key and value [1, heads, tokens, size]."""
        new = [part[0].transpose(0, 1) for part in (key, value)]
        if layer not in self._layers:
            self._layers[layer] = BySlot(
                *(part.new_empty(self.pages * PAGE, *part.shape[1:]) for part in new)
            )
        for table, part in zip(self._layers[layer], new, strict=True):
            table.index_copy_(0, self._slots, part)
        return self._layers[layer]


class PageStore:
    """For a CPU, which reads its pages in place."""

    def __init__(self, pages: int) -> None:
        self.pages = pages
        self._layers: dict[int, Layer] = {}

    def aim(self, slots: Tensor) -> None:
        """Name the slots that the next forward pass writes."""
        self._slots = slots
        self._offsets: dict[torch.Size, list[Tensor]] = {}

    def write(self, layer: int, key: Tensor, value: Tensor) -> Layer:
        """key and value [1, heads, tokens, size]."""
        if layer not in self._layers:
            self._layers[layer] = Layer.empty(self.pages, key)
        stored, shape = self._layers[layer], key.shape
        if shape not in self._offsets:
            self._offsets[shape] = [_offsets(view, self._slots) for view in (stored.keys, stored.values)]
        of_keys, of_values = self._offsets[shape]
        stored.key_rows.put_(of_keys, key)
        stored.value_rows.put_(of_values, value)
        return stored


Store = PageStore | SlotStore
STORES: dict[str, type[Store]] = {"cpu": PageStore, "cuda": SlotStore}
