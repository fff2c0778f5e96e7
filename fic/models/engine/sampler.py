"""Sampling tokens, each reply from a random stream of its own."""

import asyncio
import random
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from fic.core.errors import FicError
from fic.core.records import Sampling


@dataclass(eq=False)
class Request:
    """A reply being generated. `ids` grows from the prompt, up to `limit` tokens in all."""

    ids: list[int]
    limit: int
    sampling: Sampling
    random: random.Random
    done: asyncio.Future[None]
    slots: "array[int]" = field(default_factory=lambda: array("q"))


def sample(logits: Tensor, requests: Sequence[Request]) -> list[int]:
    """The next token of each request, from logits [requests, vocabulary]."""
    best, greedy = logits.max(dim=-1)
    if not best.isfinite().all():
        raise FicError(
            "The model's logits are not finite. "
            "If it was in training, start in a new folder with a lower learning rate."
        )
    tokens: list[int] = greedy.tolist()
    rows = [i for i, request in enumerate(requests) if request.sampling.temperature > 0]
    if not rows:
        return tokens

    def column(values: list[float]) -> Tensor:
        return torch.tensor(values, device=logits.device)[:, None]

    probs = (
        logits[rows].float().div_(column([requests[i].sampling.temperature for i in rows])).softmax(dim=-1)
    )
    # Top-p without a sort: draw, and if the likelier tokens hold top_p already, draw again among them.
    while rows:
        totals = probs.cumsum(dim=-1)
        points = column([requests[i].random.random() * (1 - 1e-6) for i in rows]) * totals[:, -1:]
        drawn = torch.searchsorted(totals, points, right=True)
        for row, token in zip(rows, drawn[:, 0].tolist(), strict=True):
            tokens[row] = token
        if all(requests[i].sampling.top_p == 1 for i in rows):
            break
        probs *= probs > probs.gather(1, drawn)
        outside = probs.sum(dim=-1) >= column([requests[i].sampling.top_p for i in rows])[:, 0]
        rows, probs = (
            [row for row, again in zip(rows, outside.tolist(), strict=True) if again],
            probs[outside],
        )
    return tokens
