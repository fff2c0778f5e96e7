"""The training stages of a run. Asking for a stage's weights does whatever training they still need."""

import random
from functools import partial
from pathlib import Path

from fic.conversation.grading import task_grader
from fic.conversation.logs import log_episode
from fic.conversation.views import episode, has_view
from fic.core.protocols import Episode
from fic.core.records import LOGS, Task, Transcript
from fic.core.settings import Distil
from fic.stages.plan import Plan
from fic.stages.roles import Local
from fic.training import checkpoints
from fic.training.distil import Distillation
from fic.training.export import export
from fic.training.loss import Example, Objective
from fic.training.rounds import read_lessons, train
from fic.training.student import Student
from fic.training.warm_start import WarmStarting


class Trainer:
    def __init__(self, plan: Plan, model: Local, folder: Path) -> None:
        self.plan, self.model, self.folder = plan, model, folder
        self._student: Student | None = None
        self._done: set[str] = set()

    @property
    def student(self) -> Student:
        if self._student is None:
            self._student = Student(self.model.files, self.model.renderer, self.plan.recipe)
        return self._student

    async def reach(self, stage: str) -> Student:
        """The student after `stage`. Stages are asked for in their order."""
        plan, recipe = self.plan, self.plan.recipe
        due = set(plan.stages[1 : plan.stages.index(stage) + 1]) - self._done
        if due:
            plan.roles.unload()
        if recipe.warm_start and "warm_start" in due:
            briefs = [plan.brief(task) for task in plan.warm_start_tasks]
            warm = WarmStarting(self.student, briefs, recipe.warm_start, recipe.data.vary, recipe.seed)
            await train(self.student, warm, self.folder, recipe.checkpoints)
        if recipe.distil and "trained" in due:
            await train(self.student, self._distillation(recipe.distil), self.folder, recipe.checkpoints)
            if recipe.distil.teacher_decay < 1:  # what is measured is set against the frozen teacher
                self._student = None
                checkpoints.restore(
                    self.student, checkpoints.saved(self.folder / "checkpoints", Distillation.name)[-1]
                )
        self._done |= due
        return self.student

    def _distillation(self, settings: Distil) -> Distillation:
        def item(task: Task, seed: int) -> Episode:
            if task.family == LOGS:
                return log_episode(task)
            brief = self.plan.brief(task, settings.teacher_view == "full")
            view = random.Random(seed).choice(settings.views)
            grader = task_grader(brief) if settings.skip_teacher_failures else None
            return episode(
                brief, view if has_view(brief, view) else "sharded", grader, vary=self.plan.recipe.data.vary
            )

        rounds = sorted(self.folder.glob(f"rollouts/{WarmStarting.name}-*"))
        asked = ([e for e in lesson.examples if e.asks] for path in rounds for lesson in read_lessons(path))
        items = [partial(item, task) for task in self.plan.train_tasks]
        return Distillation(self.student, items, list(filter(None, asked)), settings, self.plan.recipe.seed)

    def diverges(self, transcript: Transcript) -> float | None:
        """The training divergence on a transcript's last reply, a token."""
        last, settings, renderer = transcript.exchanges[-1], self.plan.recipe.distil, self.model.renderer
        view = renderer.prompt(last.turn.single_turn, transcript.tools)
        if (
            not (settings and last.reply.reply_ids)
            or len(view) + len(last.reply.reply_ids) > renderer.context
        ):
            return None
        objective = Objective({}, settings.divergence, settings.beta, settings.teacher_temperature)
        return self.student.divergence(
            Example("distil", last.reply.prompt_ids, last.reply.reply_ids, view), objective
        )

    async def export(self) -> None:
        if not (self.folder / "model").exists():
            export(await self.reach(self.plan.stages[-1]), self.model.files, self.folder)
        self._student = None
