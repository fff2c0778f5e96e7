"""Keys and values of every token in flight, found by prefix, within a fixed number of slots."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor

ROOT = 0
"""The parent of every first token. As a slot it takes writes that nobody will read."""


class PrefixCache:
    """A trie with a slot for each token. A slot that nobody holds stays until its room is needed."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._slots: dict[tuple[int, int], int] = {}  # (parent's slot, token) -> slot
        self._edges = [(ROOT, -1)]  # by slot
        self._holders = [0]  # by slot
        self._idle: OrderedDict[int, None] = OrderedDict()  # oldest first, and children before parents
        self._layers: dict[int, Tensor] = {}

    @property
    def room(self) -> int:
        return self.capacity - len(self._slots) + len(self._idle)

    def held_prefix(self, tokens: Sequence[int]) -> int:
        """How many of the first `tokens` are held already, and so cost no room."""
        slot = ROOT
        for count, token in enumerate(tokens):
            slot = self._slots.get((slot, token), ROOT)
            if not self._holders[slot]:
                return count
        return len(tokens)

    def hold(self, parent: int, token: int) -> tuple[int, bool]:
        """The slot of `token` after `parent`, and whether it has yet to be computed."""
        edge = (parent, token)
        slot = self._slots.get(edge)
        fresh = slot is None
        if slot is None:
            if len(self._slots) < self.capacity:
                slot = len(self._edges)
                self._edges.append(edge)
                self._holders.append(0)
            else:
                slot, _ = self._idle.popitem(last=False)
                del self._slots[self._edges[slot]]
                self._edges[slot] = edge
            self._slots[edge] = slot
        self._idle.pop(slot, None)
        self._holders[slot] += 1
        return slot, fresh

    def release(self, slots: Sequence[int]) -> None:
        for slot in reversed(slots):
            self._holders[slot] -= 1
            if not self._holders[slot]:
                self._idle[slot] = None

    def write(self, slots: Tensor, layer: int, new: Tensor) -> Tensor:
        """Put `new` [tokens, 2, heads, size] in `slots`, and give all of the layer's slots."""
        if layer not in self._layers:
            self._layers[layer] = torch.empty(
                self.capacity + 1, *new.shape[1:], dtype=new.dtype, device=new.device
            )
        return self._layers[layer].index_copy_(0, slots, new)
