"""Student and teacher as one module, which a back end wraps. One call is one micro-batch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, Parameter

from fic.models.forward import head, is_packed
from fic.models.weights import on_meta

Head = Callable[[Tensor], Tensor]


class _Known(torch.autograd.Function):
    """A scalar to call backward on, whose gradients by `tensors` are already worked out."""

    @staticmethod
    def forward(ctx: Any, gradients: Sequence[Tensor | None], *tensors: Tensor) -> Tensor:
        ctx.gradients = gradients
        return torch.zeros((), device=tensors[0].device)

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        return None, *gradients


class Output(Module):
    """The output layers of both models.

    Logits are made in chunks, and each rank has its own number of them. So the chunks run through copies
    on the meta device, and a back end sees only this module: it gathers its weights, and gets their
    gradient, once.
    """

    def __init__(self, *models: Any) -> None:
        super().__init__()
        self._places: list[tuple[Module, str]] = []
        self._heads: list[Head] = []
        for model in models:
            shell = on_meta(model)
            self._heads.append(head(shell))
            for name, weight in model.named_parameters(remove_duplicate=False):
                if is_packed(model) and not name.startswith(f"{model.base_model_prefix}."):
                    owner, _, key = name.rpartition(".")
                    self.register_parameter(str(len(self._places)), weight)
                    self._places.append((shell.get_submodule(owner), key))

    @contextmanager
    def _filled(self, weights: Sequence[Tensor]) -> Iterator[list[Parameter]]:
        copies = [Parameter((w.float() if w.requires_grad else w).detach(), w.requires_grad) for w in weights]
        for (owner, key), weight in zip(self._places, copies, strict=True):
            setattr(owner, key, weight)
        try:
            yield copies
        finally:
            for owner, key in self._places:
                setattr(owner, key, None)

    def forward(self, states: Tensor, score: Callable[..., Tensor | None]) -> Tensor:
        """`score(states, *heads)` leaves a gradient in the heads' weights, and gives that by the states."""
        weights = [getattr(self, str(place)) for place in range(len(self._places))]
        with self._filled(weights) as copies:
            gradient = score(states, *self._heads)
        return _Known.apply([gradient, *(weight.grad for weight in copies)], states, *weights)


class Pair(Module):
    def __init__(self, student: Any, teacher: Any) -> None:
        super().__init__()
        self.student, self.teacher, self.output = student, teacher, Output(student, teacher)

    def forward(self, work: Callable[["Pair"], Tensor]) -> Tensor:
        return work(self)
