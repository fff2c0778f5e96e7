"""The memory of the KV cache: each layer's keys and values, by slot."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fic.models.engine.cache import PAGE


def _zeros(like: Tensor, *shape: int) -> Tensor:
    """A CPU reads whole pages, so they must hold numbers. numpy's zeros take no memory until written."""
    if not like.is_cpu:
        return like.new_empty(shape)
    return torch.from_numpy(np.zeros(math.prod(shape) * like.itemsize, np.uint8)).view(like.dtype).view(shape)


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
        # On a CPU a page of keys lies transposed, so that its scores are a weighted sum of `size` rows.
        by_slot = keys.mT if key.is_cpu else keys.view_as(values)
        return cls(
            keys.view(-1, PAGE), values.view(-1, size), by_slot.transpose(1, 2), values.transpose(1, 2)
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


class Store:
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
