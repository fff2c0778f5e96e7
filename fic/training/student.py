"""The model in training, with its teacher and its optimiser. All ranks call each method together."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

import torch
from peft import PeftModel
from torch import Tensor

from fic.config.settings import Recipe
from fic.core.errors import FicError
from fic.core.seeds import derive
from fic.models.adapters import merged
from fic.models.architecture import text_weights
from fic.models.divergences import WithTeacher
from fic.models.engine.engine import Engine
from fic.models.hardware import pass_tokens
from fic.models.renderer import Renderer
from fic.models.source import ModelFiles
from fic.models.vllm import Vllm
from fic.models.weights import for_generation, load, on_meta, rebuilt, twin
from fic.runs import distributed
from fic.runs.ranks import rank, world
from fic.training import backends
from fic.training.adapter import add_adapter
from fic.training.method import Example, Generator, Term
from fic.training.pair import Pair
from fic.training.recompute import recomputing
from fic.training.update import Update


def trained_weights(model: Any) -> dict[str, torch.nn.Parameter]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


class Student:
    """`recipe.compute` must be resolved. Trained weights are float32, whatever the type of the matmuls."""

    def __init__(
        self,
        files: ModelFiles,
        renderer: Renderer,
        recipe: Recipe,
        vllm: Vllm | None = None,
        decay: float = 1,
    ) -> None:
        self.renderer, self.compute, self.vllm = renderer, recipe.compute, vllm
        self.decay = decay
        """Below 1, the teacher is a moving average of the student."""
        files, backend = files.under(recipe.lora), backends.chosen(recipe)
        self.files = files
        with distributed.together():  # ranks load at their own pace, and a collective waits only minutes
            self._take_device()
            self._load(files, recipe, backend.shards)
        wholes = (self.whole, self._teacher_whole)
        self._shells = {whole: on_meta(whole) for whole in wholes if backend.shards}
        self.pair = Pair(self.model, self.teacher)
        self.backend = backend(self.pair, self.compute.dtype, widen=not recipe.lora)
        self.weights = trained_weights(self.whole)
        self.averaged = {
            name: self._teacher_whole.get_parameter(name) for name in self.weights if self.decay < 1
        }
        self.steps = 0
        """Updates that the optimiser has made in this stage."""

    def _load(self, files: ModelFiles, recipe: Recipe, shards: bool) -> None:
        dtype = str(self.compute.dtype)
        if not recipe.lora:  # a back end that shards widens the source's weights layer by layer
            dtype = "auto" if shards and dtype == "bfloat16" else "float32"
        self.model = load(
            files, self.renderer.context, dtype, self.compute.device, with_adapter=not recipe.lora
        )
        # With LoRA the teacher is the very same weights, in a module tree that gets no adapter.
        self._teacher_whole = self.teacher = twin(self.model)
        torch.manual_seed(derive(recipe.seed, "adapter"))
        self.whole = add_adapter(self.model, recipe.lora, files) if recipe.lora else self.model
        if not recipe.lora:
            for weight in text_weights(self.model).values():
                weight.requires_grad_(True)
        if self.decay < 1 or files.adapter or not recipe.lora:  # the teacher has trained weights of its own
            # Sharding makes a copy in any case.
            self._teacher_whole = twin(self.whole, [] if shards else trained_weights(self.whole).values())
            self.teacher = self._teacher_whole.get_base_model() if recipe.lora else self._teacher_whole

    def _take_device(self) -> None:
        if self.vllm:
            self.vllm.sleep()

    def gathered(self, weights: dict[str, Any]) -> dict[str, Tensor]:
        return {name: self.backend.whole(weight) for name, weight in weights.items()}

    def _unsharded(self, whole: Any) -> Any:
        dtype, parts = getattr(torch, self.compute.dtype), dict(whole.named_parameters())
        return rebuilt(
            self._shells[whole], lambda name, _: self.backend.whole(parts[name]).to(dtype, copy=True)
        )

    def _generating(self, whole: Any) -> Any:
        """An unsharded copy, which calls no collective."""
        if self.backend.shards:
            whole = self._unsharded(whole)
            # In place, as a second copy might not fit beside this one.
            whole = merged(whole) if isinstance(whole, PeftModel) else whole
        return for_generation(whole, self.compute)

    def engine(self) -> Engine:
        """Generates with the weights as they are now. Drop it before the next update."""
        return Engine(self._generating(self.whole), self.renderer, self.compute)

    def teacher_engine(self) -> Engine:
        return Engine(self._generating(self._teacher_whole), self.renderer, self.compute)

    async def generator(self) -> Generator:
        return await self.vllm.serve("student", self.gathered(self.weights)) if self.vllm else self.engine()

    async def teacher_generator(self) -> Generator:
        if self.vllm:
            return await self.vllm.serve("teacher", self.gathered(self.averaged))
        return self.teacher_engine()

    async def generators(self, roles: set[str]) -> list[Generator]:
        """The student's and the teacher's. One that is not in `roles` is None."""
        makers = {"student": self.generator, "teacher": self.teacher_generator}
        if self.backend.shards and not self.vllm and roles == makers.keys():
            # Both are gathered first, as a KV cache is sized by what is left.
            return [Engine(model, self.renderer, self.compute) for model in self._gathered_pair()]
        return [await make() if role in roles else cast(Generator, None) for role, make in makers.items()]

    def losses(self, examples: Sequence[Example], terms: Mapping[str, Term]) -> dict[str, float]:
        """Each term's mean over all ranks. Adds the loss's gradient to the student's."""
        self._take_device()
        update = Update(self.pair, examples, terms, self.compute.dtype == "bfloat16", world())
        most = pass_tokens(self.compute, update.device)
        batches = update.micro_batches(most, rank())
        for number, (work, tokens) in enumerate(batches, 1):
            with recomputing(self.model, 1 if self.compute.gradient_checkpointing else 1 - most / tokens):
                self.backend.backward(work, last=number == len(batches))
        return update.means(distributed.share(update.sums.tolist()))

    def update(self, examples: Sequence[Example], terms: Mapping[str, Term], rate: float) -> dict[str, float]:
        losses = self.losses(examples, terms)
        norm = self.backend.step(rate)
        if not math.isfinite(norm + sum(losses.values())):
            raise FicError(
                f"Training stopped before an update whose gradient has the norm {norm} (losses: {losses}). "
                "Go on with compute.dtype=float32, or start in a new folder with a lower learning rate."
            )
        self.steps += 1
        self._move_teacher()
        return {**losses, "gradient_norm": norm}

    def begin_stage(self) -> None:
        """The optimiser starts afresh."""
        self.steps = 0
        for state in self.backend.optimizer.state.values():
            for tensor in state.values():
                tensor.zero_()

    def resume_stage(self, steps: int) -> None:
        """Make the optimiser's state, by a step that moves nothing, for a checkpoint to fill."""
        self.losses([], {})
        self.backend.step(0.0)
        self.steps = steps
        for state in self.backend.optimizer.state.values():
            state["step"].fill_(steps)

    async def measured(self, with_teacher: bool) -> WithTeacher:
        """The weights as they are now, in a form that calls no collective."""
        student, teacher = None, self.teacher if with_teacher else None
        if with_teacher and self.backend.shards:
            student, teacher = self._gathered_pair()  # first, as the KV cache is sized by what is left
        if self.vllm:
            return WithTeacher(await self.generator(), student or self.model, teacher, self.compute.dtype)
        engine = Engine(student, self.renderer, self.compute) if student else self.engine()
        return WithTeacher(engine, engine.model, teacher, self.compute.dtype)

    def _gathered_pair(self) -> tuple[Any, Any]:
        """Unsharded copies of the student and the teacher."""
        # One copy serves both if the adapter stays unmerged. A CPU's kernels would copy it again.
        unmerged = self.vllm or self.compute.product == "plain"
        if isinstance(self.whole, PeftModel) and self._teacher_whole is self.teacher and unmerged:
            whole = self._unsharded(self.whole)
            return whole.get_base_model(), twin(whole).unload()
        return self._generating(self.whole), self._generating(self._teacher_whole)

    def _move_teacher(self) -> None:
        for name, weight in self.averaged.items():
            self.backend.own(weight).lerp_(self.backend.own(self.weights[name]), 1 - self.decay)
