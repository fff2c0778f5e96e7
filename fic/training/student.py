"""The model in training, with its teacher and its optimiser."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from fic.core.errors import FicError
from fic.core.seeds import derive
from fic.core.settings import Recipe
from fic.models.engine import Engine
from fic.models.hardware import pass_tokens
from fic.models.renderer import Renderer
from fic.models.source import ModelFiles
from fic.models.weights import for_generation, load, twin
from fic.training.adapter import add_adapter
from fic.training.loss import Example, Objective, accumulate

MAX_GRADIENT_NORM = 1.0


def trained_weights(model: Any) -> dict[str, torch.nn.Parameter]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


class Student:
    """`recipe.compute` must be resolved. Trained weights are float32, whatever the type of the products."""

    def __init__(self, files: ModelFiles, renderer: Renderer, recipe: Recipe) -> None:
        self.renderer, self.compute = renderer, recipe.compute
        self.model = load(
            files, renderer.context, self.compute.dtype if recipe.lora else "float32", self.compute.device
        )
        self.decay = recipe.distil.teacher_decay if recipe.distil else 1.0
        # With LoRA the teacher is the very same weights, in a module tree that gets no adapter.
        self.teacher = twin(self.model)
        torch.manual_seed(derive(recipe.seed, "adapter"))
        self.whole = add_adapter(self.model, recipe.lora) if recipe.lora else self.model.requires_grad_(True)
        self.weights = trained_weights(self.whole)
        self.averaged: dict[str, torch.Tensor] = {}
        self._teacher_whole = self.teacher
        if self.decay < 1 or not recipe.lora:
            self._teacher_whole = twin(self.whole, self.weights.values())
            self.teacher = self._teacher_whole.get_base_model() if recipe.lora else self._teacher_whole
        if self.decay < 1:
            self.averaged = {n: w for n, w in self._teacher_whole.named_parameters() if n in self.weights}
        if self.compute.gradient_checkpointing:
            self.model.gradient_checkpointing_enable({"use_reentrant": False})
            # Only the flag that checkpointing reads: dropout stays off, so the student scores as it sampled.
            for layer in self.model.modules():
                layer.training = (
                    hasattr(layer, "_gradient_checkpointing_func") and layer is not self.model.base_model
                )
        self.begin_stage()

    def begin_stage(self) -> None:
        self.optimizer = torch.optim.AdamW(self.weights.values(), weight_decay=0.0, fused=True)

    def engine(self) -> Engine:
        """Generates with the weights as they are now. Drop it before the next update."""
        return Engine(for_generation(self.whole, self.compute), self.renderer, self.compute)

    def teacher_engine(self) -> Engine:
        return Engine(for_generation(self._teacher_whole, self.compute), self.renderer, self.compute)

    def losses(self, examples: Sequence[Example], objective: Objective) -> dict[str, float]:
        size, narrow = pass_tokens(self.compute, self.model.device), self.compute.dtype == "bfloat16"
        return accumulate(self.model, self.teacher, examples, objective, size, narrow)

    def update(self, examples: Sequence[Example], objective: Objective, rate: float) -> dict[str, float]:
        losses = self.losses(examples, objective)
        norm = torch.nn.utils.clip_grad_norm_(self.weights.values(), MAX_GRADIENT_NORM).item()
        if not math.isfinite(norm + sum(losses.values())):
            raise FicError(
                f"Training stopped before an update whose gradient has the norm {norm} (losses: {losses}). "
                "Go on with compute.dtype=float32, or start in a new folder with a lower learning rate."
            )
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        return {**losses, "gradient_norm": norm}

    @torch.no_grad()
    def divergence(self, example: Example, objective: Objective) -> float:
        return self.losses([example], objective)[example.term]

    @torch.no_grad()
    def move_teacher(self) -> None:
        for name, weight in self.averaged.items():
            weight.lerp_(self.weights[name], 1 - self.decay)
