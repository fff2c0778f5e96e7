"""The back ends in which every rank holds everything: one process, and DDP."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.parallel import DistributedDataParallel
from transformers.modeling_layers import GradientCheckpointingLayer

from fic.training.pair import Pair

MAX_GRADIENT_NORM = 1.0
MOMENTS = ("exp_avg", "exp_avg_sq")

MicroBatch = Callable[[Pair], Tensor]


def trained(module: Module) -> list[Tensor]:
    return [weight for weight in module.parameters() if weight.requires_grad]


def adamw(module: Module) -> torch.optim.Optimizer:
    return torch.optim.AdamW(trained(module), weight_decay=0.0, fused=True)


def units(pair: Pair, widen: bool) -> Iterator[Module]:
    """What is gathered at once: each layer, then the rest.

    With `widen`, each turns float32 only as its turn comes, so that no device holds a whole model that wide.
    """
    layers = [module for module in pair.modules() if isinstance(module, GradientCheckpointingLayer)]
    for unit in [*reversed(layers), pair]:
        for weight in unit.parameters():
            if widen and weight.dtype != torch.float32:
                weight.data = weight.data.float()
        yield unit


class Backend:
    """One process. With several ranks, all call each method, for the same weights in the same order."""

    shards = False
    """Whether a rank holds only a part of each weight."""

    def __init__(self, pair: Pair, dtype: str, widen: bool) -> None:
        """`dtype` is that of the matmuls. `widen` says that all weights are to be held in float32."""
        self.pair = pair
        self.module: Any = pair
        self.optimizer = adamw(pair)

    def backward(self, work: MicroBatch, last: bool) -> None:
        """Add a micro-batch's gradient to the update's."""
        self.module(work).backward()

    def step(self, rate: float) -> float:
        """Clip the gradient and apply it, unless its norm, which is returned, is not finite."""
        norm = self.whole(torch.nn.utils.clip_grad_norm_(trained(self.pair), MAX_GRADIENT_NORM)).item()
        if math.isfinite(norm):
            self.optimizer.param_groups[0]["lr"] = rate
            self.optimizer.step()
        self.optimizer.zero_grad()
        return norm

    def whole(self, weight: Tensor) -> Tensor:
        """A weight in its full shape, to be read."""
        return weight.detach()

    def own(self, weight: Tensor) -> Tensor:
        """The memory of this rank's part of a weight."""
        return weight.detach()

    def put(self, weight: Tensor, whole: Tensor) -> None:
        self.own(weight).copy_(whole)

    def moment(self, weight: Tensor, kind: str) -> Tensor:
        """One of the optimiser's `MOMENTS`, in its full shape. It is zero for an unused weight."""
        state = self.optimizer.state.get(weight)
        return self.whole(state[kind] if state else torch.zeros_like(weight))

    def put_moment(self, weight: Tensor, kind: str, whole: Tensor) -> None:
        """The optimiser must have taken a step, which makes its state."""
        if state := self.optimizer.state.get(weight):
            self.put(state[kind], whole)

    def close(self) -> None:
        """Let go of whatever would keep the weights in memory."""


class Ddp(Backend):
    def __init__(self, pair: Pair, dtype: str, widen: bool) -> None:
        super().__init__(pair, dtype, widen)
        # Looking for unused weights also keeps the buckets as they are, and so a resumed run's order of sums.
        self.module = DistributedDataParallel(
            pair,
            init_sync=False,
            broadcast_buffers=False,
            find_unused_parameters=True,
            gradient_as_bucket_view=True,
        )

    def backward(self, work: MicroBatch, last: bool) -> None:
        with nullcontext() if last else self.module.no_sync():
            super().backward(work, last)
