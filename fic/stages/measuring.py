"""The measuring stage: play the conversations that a folder still lacks, and store each as it ends."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast, get_args

from fic.conversation.baselines import with_baseline
from fic.conversation.grading import task_grader
from fic.conversation.logs import log_episode
from fic.conversation.loop import each, play
from fic.conversation.simulated import simulated_user
from fic.conversation.views import SINGLE_TURN, episode, has_view
from fic.core.errors import Fault, FicError
from fic.core.protocols import Episode, Model
from fic.core.records import LOGS, Task, Transcript
from fic.core.seeds import derive, digest
from fic.core.settings import Baseline, View
from fic.evaluation.logs import preference, reply_measures
from fic.runs import team
from fic.runs.conversations import Conversation, Conversations, Key
from fic.runs.progress import Progress, log
from fic.runs.ranks import rank, whose, world
from fic.stages.plan import Plan

Diverges = Callable[[Transcript], float | None]
"""How far the model's last reply diverges from the teacher."""


class Measuring:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.settings, self.folder = plan, plan.recipe.eval, folder
        self.wanted = dict(self._wanted())
        if not self.wanted:
            raise FicError(f"No test item has the view {' or '.join(self.settings.views)}. Name another.")
        self.stored = Conversations(folder, self.wanted)
        if self.stored.unwanted:
            log.warning(
                "%d stored conversations are of other items or settings, and move to set_aside.jsonl.",
                self.stored.unwanted,
            )

    def _wanted(self) -> Iterator[tuple[Key, Task]]:
        settings, tasks = self.settings, self.plan.test_tasks
        shared: list[object] = [
            settings.sampling,
            settings.labeller,
            settings.extractor,
            self.plan.recipe.grading.model_dump(exclude={"sandbox", "databases"}),
        ]
        own = self.plan.recipe.grading.families
        shared += [_code(own[name].function) for name in sorted(own.keys() & {task.family for task in tasks})]
        contents = [digest(task.record())[:16] for task in tasks]
        for stage in self.plan.stages:
            views = [*settings.views, *(settings.baselines if stage == "base" else [])]
            for view in dict.fromkeys([*views, "multi_turn"]):
                protocol = digest(shared, None if view in SINGLE_TURN else settings.user)[:16]
                pairs = [
                    (t, c)
                    for t, c in zip(tasks, contents, strict=True)
                    if (t.family == LOGS) == (view == "multi_turn")
                ]
                having = [
                    (t, c) for t, c in pairs if t.family == LOGS or has_view(self.plan.brief(t), _view(view))
                ]
                if stage == "base" and len(having) < len(pairs):
                    log.warning("%d of %d items have no %s view.", len(pairs) - len(having), len(pairs), view)
                for task, content in having:
                    for sample in range(settings.samples):
                        yield Key(stage, task.family, view, task.task_id, sample, content, protocol), task

    def missing(self, stage: str) -> list[Key]:
        return [key for key in self.wanted if key.stage == stage and key not in self.stored.held]

    def conversations(self) -> list[Conversation]:
        return [self.stored.held[key] for key in self.wanted if key in self.stored.held]

    async def measure(self, stage: str, model: Model, diverges: Diverges | None = None) -> None:
        # The longest first, so that the batch does not end on a few long conversations.
        keys = sorted(self.missing(stage), key=lambda k: (k.view in SINGLE_TURN, -len(self.wanted[k].shards)))
        if done := sum(key.stage == stage for key in self.stored.held):
            log.info("measure %s: resumed with %d conversations stored", stage, done)
        mine = keys[rank() :: world()]
        replies = sum(
            1 if key.view in (*SINGLE_TURN, "multi_turn") else len(self.wanted[key].shards) for key in mine
        )
        with Progress(f"measure {stage}, replies{whose()}", replies) as bar:

            async def one(key: Key) -> None:
                work = (
                    self._log(key, model, bar, diverges) if key.task == LOGS else self._task(key, model, bar)
                )
                self.stored.add(await work)

            await team.each_rank(lambda: each(one, mine), self.folder)
        self.stored.merge()
        if errors := [c.error for key in keys if (c := self.stored.held[key]).error]:
            log.warning(
                "%d conversations were lost to faults; the same command asks again. The first: %s",
                len(errors),
                errors[0],
            )

    async def _play(self, key: Key, episode: Episode, model: Model, bar: Progress) -> Transcript:
        """Every stage and view of an item draws the same random numbers, which pairs them more closely."""
        seed = derive(self.plan.recipe.seed, key.task_id, key.sample)
        return await play(episode, model, self.settings.sampling, seed, bar.advance)

    async def _task(self, key: Key, model: Model, bar: Progress) -> Conversation:
        brief, roles, settings = self.plan.brief(self.wanted[key]), self.plan.roles, self.settings
        grader = task_grader(
            brief, roles.get(settings.labeller), roles.get(settings.extractor), self.plan.families.judge
        )
        simulated = simulated_user(roles[settings.user]) if settings.user else None
        played = episode(brief, _view(key.view), grader, simulated)
        if key.view in get_args(Baseline):
            played, model = with_baseline(cast(Baseline, key.view), model, played, brief)
        return Conversation.of(key, await self._play(key, played, model, bar), shards=len(brief.task.shards))

    async def _log(self, key: Key, model: Model, bar: Progress, diverges: Diverges | None) -> Conversation:
        task = self.wanted[key]
        transcript = await self._play(key, log_episode(task), model, bar)
        conversation = Conversation.of(key, transcript)
        if transcript.error:
            return conversation
        reply, judge = conversation.messages[-1], self.plan.families.judge
        conversation.measures = reply_measures(task, reply)
        if diverges and (value := diverges(transcript)) is not None:
            conversation.measures["divergence"] = value
        base = self.stored.held.get(key._replace(stage="base"))
        if judge and base and not base.error:
            try:
                conversation.measures["preference"] = await preference(judge, task, reply, base.messages[-1])
            except Fault as fault:
                conversation.error = str(fault)
        return conversation


def _code(function: str | None) -> bytes | None:
    """The file of a user's own grader, so that editing it grades again."""
    where = (function or "").rpartition(":")[0]
    path = where if where.endswith(".py") else getattr(sys.modules.get(where), "__file__", None)
    return Path(path).expanduser().read_bytes() if path else None


def _view(name: str) -> View:
    """A remedy that needs no training is applied to the `sharded` view."""
    return "sharded" if name in get_args(Baseline) else cast(View, name)
