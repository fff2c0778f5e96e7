"""The KV cache's index: a slot for every token in flight, found by prefix."""

import math
from collections import OrderedDict
from collections.abc import Sequence

ROOT = 0
"""The parent of every first token. As a slot it takes writes that nobody will read."""

PAGE = 32
"""Slots that a CPU reads together. It is fastest when they hold consecutive tokens of one sequence."""


class PrefixCache:
    """A trie with a slot for each token. A slot that nobody holds stays until its room is needed."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.pages = capacity, 1 + math.ceil(capacity / PAGE)  # the first is the root's
        self._slots: dict[tuple[int, int], int] = {}  # (parent's slot, token) -> slot
        self._edges: dict[int, tuple[int, int]] = {}  # by slot
        self._holders: dict[int, int] = {}  # by slot
        self._idle: OrderedDict[int, None] = OrderedDict()  # oldest first, and children before parents
        self._used = [0] * self.pages
        self._empty = list(range(self.pages - 1, 0, -1))

    @property
    def room(self) -> int:
        return self.capacity - len(self._holders)

    def held_prefix(self, tokens: Sequence[int]) -> int:
        """How many of the first `tokens` are held already, and so cost no room."""
        slot = ROOT
        for count, token in enumerate(tokens):
            slot = self._slots.get((slot, token), ROOT)
            if slot not in self._holders:
                return count
        return len(tokens)

    def hold(self, parent: int, token: int) -> tuple[int, bool]:
        """The slot of `token` after `parent`, and whether it has yet to be computed."""
        edge = (parent, token)
        slot = self._slots.get(edge)
        fresh = slot is None
        if slot is None:
            slot = self._slots[edge] = self._free_slot(parent)
            self._edges[slot] = edge
            self._used[slot // PAGE] += 1
        self._idle.pop(slot, None)
        self._holders[slot] = self._holders.get(slot, 0) + 1
        return slot, fresh

    def release(self, slots: Sequence[int]) -> None:
        for slot in reversed(slots):
            self._holders[slot] -= 1
            if not self._holders[slot]:
                del self._holders[slot]
                self._idle[slot] = None

    def _free_slot(self, parent: int) -> int:
        """The one after `parent`, else the start of an empty page, else any."""
        if parent != ROOT and (parent + 1) % PAGE and parent + 1 not in self._edges:
            return parent + 1
        while self._idle and not self._empty:
            slot, _ = self._idle.popitem(last=False)
            del self._slots[self._edges.pop(slot)]
            self._used[slot // PAGE] -= 1
            if not self._used[slot // PAGE]:
                self._empty.append(slot // PAGE)
        if self._empty:
            return self._empty.pop() * PAGE
        page = min(range(1, self.pages), key=self._used.__getitem__)
        return next(slot for slot in range(page * PAGE, (page + 1) * PAGE) if slot not in self._edges)
