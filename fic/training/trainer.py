"""Trains one method after another, chooses a checkpoint on the development items, and exports it."""

import gc
from dataclasses import replace
from functools import partial
from pathlib import Path

from fic.config.settings import Recipe
from fic.evaluation import selection
from fic.evaluation.dev import BASE, Dev
from fic.evaluation.evaluator import Checkpoint
from fic.models.local import Local
from fic.models.named import Measured
from fic.runs import distributed
from fic.runs.files import read_json, write_json
from fic.runs.folder import CHOSEN, export_of
from fic.runs.forecast import Forecast
from fic.training import checkpoints
from fic.training.export import export_adapter, export_model
from fic.training.loop import train
from fic.training.method import Method
from fic.training.rollouts import read_rollouts
from fic.training.student import Student
from fic.training.trackers import Trackers


class Trainer:
    """The weights are loaded only for work that the folder lacks. All ranks call each method together."""

    def __init__(
        self, model: Local, recipe: Recipe, dev: Dev, folder: Path, trackers: Trackers, forecast: Forecast
    ) -> None:
        self.model, self.recipe, self.dev, self.folder, self.trackers = model, recipe, dev, folder, trackers
        self.store = folder / "checkpoints"
        self.exported = distributed.first(lambda: export_of(folder).exists())
        self.forecast = forecast
        self._student: Student | None = None
        self._fitted: list[Method] = []
        self._chosen: dict[str, str] = {}
        self._record = record = folder / CHOSEN
        self._final = distributed.first(
            lambda: read_json(record) if self.exported and record.exists() else {}
        )
        """Each stage's checkpoint at the export. Choosing again could name one that `model/` is not."""

    async def fit(self, method: Method) -> Checkpoint:
        """Go on from the last method's last update. Gives the best checkpoint of all so far."""
        self._fitted.append(method)
        last = _last(method)
        if not self.exported and (self.dev.lacks(last) or not self._has(last)):
            await self._train(method)
        self._prune(method)
        best = distributed.first(lambda: self._best(*self._fitted))
        name = self._chosen[method.stage] = self._final.get(method.stage) or best or last
        scores = list(self.dev.scores.values())
        refusal = None if self.exported else selection.refusal(scores)
        return Checkpoint(partial(self._measured, name), dict(self._chosen), scores, refusal)

    async def export(self) -> None:
        """The checkpoint that the last `fit` gave."""
        if self.exported:
            self._drop_student()  # if a stage was measured again. lm-eval needs the device
            return
        if self.dev.scores:
            distributed.first(partial(write_json, self._record, self._chosen))
        files, name, checkpoint = self.model.files, self._chosen[self._fitted[-1].stage], None
        if self.recipe.lora:
            export_adapter(await self._loaded(name), self.folder / "adapter")
            files = replace(files, adapter=self.folder / "adapter")
        else:
            checkpoint = self.store / name
        self._drop_student()
        if self.recipe.merge:
            distributed.first(lambda: export_model(files, checkpoint, self.folder / "model"))

    async def export_adapter(self, folder: Path) -> None:
        """That checkpoint's adapter alone, for a model that is not the run's own."""
        export_adapter(await self._loaded(self._chosen[self._fitted[-1].stage]), folder)
        self._drop_student()

    async def _train(self, method: Method) -> None:
        earlier = self._fitted[: self._fitted.index(method)][-1:]
        if earlier and not self._has(_last(earlier[0])):
            await self._train(earlier[0])
        student = self._student_with(method.teacher_decay)
        if self.dev.lacks(BASE):
            await self.dev.measure(BASE, await student.teacher_generator())
        for before in earlier:
            checkpoints.load_weights(student, self.store / _last(before))
            paths = sorted(self.folder.glob(f"rollouts/{before.name}-*"))
            method.prepare(distributed.first(partial(read_rollouts, *paths)))
        every = self.recipe.checkpoints.every

        async def on_checkpoint(step: int) -> None:
            name = checkpoints.named(method.name, step)
            # One that only a stop made is no candidate, or stopping would change the result.
            if (step == method.updates or step % every == 0) and self.dev.lacks(name):
                await self.dev.measure(name, await student.generator())
            self._prune(method)

        await train(
            student, method, self.folder, every, self.trackers, on_checkpoint, self.forecast, self.dev.scores
        )

    def _has(self, checkpoint: str) -> bool:
        return distributed.first((self.store / checkpoint).exists)

    def _best(self, *methods: Method) -> str | None:
        """Until one is exported, a checkpoint that was deleted is out of the running."""
        scores = self.dev.of_stages(*(method.name for method in methods))
        found = selection.best([s for s in scores if self.exported or (self.store / s.checkpoint).exists()])
        return found.checkpoint if found else None

    def _prune(self, method: Method) -> None:
        spared = {distributed.first(lambda: self._best(method)), *self._final.values()}
        distributed.first(
            lambda: checkpoints.prune(self.store, method.name, self.recipe.checkpoints.keep, spared)
        )

    async def _loaded(self, checkpoint: str) -> Student:
        """One that was deleted after the export is trained again from the stored rollouts."""
        if not self._has(checkpoint):
            await self._train(next(method for method in self._fitted if checkpoint.startswith(method.name)))
        student = self._student_with(1)  # what is measured is set against the frozen teacher
        checkpoints.load_weights(student, self.store / checkpoint)
        return student

    async def _measured(self, checkpoint: str, with_teacher: bool) -> Measured:
        return await (await self._loaded(checkpoint)).measured(with_teacher)

    def _student_with(self, decay: float) -> Student:
        if self._student is None or self._student.decay != decay:
            self._drop_student()
            self._student = Student(
                self.model.files, self.model.renderer, self.recipe, self.model.vllm, decay
            )
        return self._student

    def _drop_student(self) -> None:
        if self._student:
            self._student.backend.close()
            self._student = None
            gc.collect()  # a sharded model's hooks refer back to it


def _last(method: Method) -> str:
    return checkpoints.named(method.name, method.updates)
