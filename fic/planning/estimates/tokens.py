"""How much a run writes, from a sample of its items."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean
from typing import cast, get_args

from fic.config.settings import View
from fic.conversation.loop import play
from fic.conversation.views import episode, has_view
from fic.core.errors import Fault
from fic.core.protocols import Episode
from fic.core.records import LOGS, Message, Reply, Sampling, Task, Tool
from fic.data.logs import log_episode
from fic.methods.questions import QUESTION_TOKENS
from fic.models.local import Local
from fic.planning.plan import Plan
from fic.suites.audit import Audit, SuiteItem

SAMPLE = 48
TEXT_BYTES, ID_BYTES, TURN_BYTES = 4, 7, 250
"""In the run folder: a token as text, a token as an id, and the rest of a turn's record."""


@dataclass(frozen=True)
class Work:
    """Conversations, if every reply runs to its limit."""

    written: float = 0
    longest: int = 0
    disk: float = 0

    def __add__(self, other: "Work") -> "Work":
        return Work(self.written + other.written, max(self.longest, other.longest), self.disk + other.disk)


@dataclass(frozen=True)
class _Talk:
    """One conversation without its replies."""

    turns: int
    learnt: int
    said: int
    """Tokens of the user's side and the template."""
    tries: float = 1
    """How often it is played, which is more than once in a search."""


@dataclass(frozen=True)
class _Silent:
    text: str = ""

    async def reply(
        self, messages: Sequence[Message], sampling: Sampling, seed: int, tools: Sequence[Tool] = ()
    ) -> Reply:
        return Reply(self.text)


async def _talks(plan: Plan, model: Local, tasks: list[Task], view: View, vary: bool = False) -> list[_Talk]:
    """Of an even sample of the tasks. One that lacks the view, or waits to be sharded, has no turns."""

    def played(task: Task, seed: int) -> Episode | None:
        if task.family == LOGS:
            return log_episode(task)
        if task.family in plan.audits:
            return SuiteItem(task, _alone(plan.audits[task.family])).episode(seed)
        has = task.shards and has_view(plan.brief(task), view)
        return episode(plan.brief(task), view, vary=vary) if has else None

    return [await _talk(model, played(task, seed), seed) for seed, task in enumerate(_sample(tasks))]


def _sample(tasks: list[Task]) -> list[Task]:
    return tasks[:: math.ceil(len(tasks) / SAMPLE) or 1]


def _alone(audit: Audit) -> Audit:
    """An estimate asks no model. The user's stand-in says what passes for a plan or a question."""
    suite, asking = audit.suite, _Silent("1. And then?")
    return replace(audit, suite=replace(suite, user=suite.user and asking, judge=suite.judge and _Silent()))


async def _talk(model: Local, played: Episode | None, seed: int) -> _Talk:
    if played:
        transcript = await play(replace(played, grader=None), _Silent(), Sampling(), seed)
        with suppress(Fault):
            messages = transcript.messages()[:-1]
            said = len(model.renderer.prompt(messages, played.tools)) if messages else 0
            return _Talk(len(transcript.exchanges), sum(e.turn.learn for e in transcript.exchanges), said)
    return _Talk(0, 0, 0)


def _work(count: float, rows: list[tuple[float, int, float]], context: int) -> Work:
    """`count` conversations like these, each of which is (tokens written, length, bytes stored)."""
    if not (rows and count):
        return Work()
    written, lengths, stored = zip(*rows, strict=True)
    return Work(count * fmean(written), min(context, max(lengths)), count * fmean(stored))


async def conversations(plan: Plan, model: Local) -> dict[str, Work]:
    """By the part of the run."""
    recipe, context, parts = plan.recipe, model.renderer.context, {}
    rows: list[tuple[float, int, float]]
    stored: float
    besides: float
    view: View
    if (warm := recipe.warm_start) and (tasks := plan.warm_start_tasks):
        rows = []
        for talk in await _talks(
            plan, model, tasks, "sharded" if warm.multi_turn else "full", recipe.data.vary
        ):
            asked, answers = (talk.turns - talk.learnt) * QUESTION_TOKENS, talk.learnt * warm.max_tokens
            length = talk.said + asked + answers
            # Each turn is stored with its prompt, and once more for its first token; questions are short.
            stored = TEXT_BYTES * (talk.said + answers) + ID_BYTES * (talk.said * (talk.turns + 1) + answers)
            rows.append((asked * (warm.questions == "model") + answers * warm.best_of, length, stored))
        parts["warm start"] = _work(warm.count(len(tasks)), rows, context)
    if (distil := recipe.distil) and (tasks := plan.train_tasks):
        rows = []
        for view in distil.views:
            for talk in await _talks(plan, model, tasks, view, recipe.data.vary):
                learnt = talk.turns if distil.every_turn else talk.learnt
                besides = learnt * (not distil.on_policy) + distil.skip_teacher_failures
                besides += distil.single_turn_share * bool(distil.retention_weight)
                length = talk.said + talk.turns * distil.max_tokens
                stored = TEXT_BYTES * length + ID_BYTES * (
                    length * (learnt + 1) / 2 + talk.said * (learnt + 1)
                )
                rows += [((talk.turns + besides) * distil.max_tokens, length, stored)] * bool(talk.turns)
        parts["distil"] = _work(distil.count(len(tasks)), rows, context)
    measuring, total = recipe.eval, Work()
    graded = plan.sharded(plan.test_tasks)
    passes: list[tuple[list[Task], View, int]] = [
        (graded, view, len(plan.stages)) for view in measuring.views
    ]
    passes += [
        (graded, cast(View, name if name in get_args(View) else "sharded"), 1) for name in measuring.baselines
    ]
    passes.append(([task for task in plan.test_tasks if task.family == LOGS], "sharded", len(plan.stages)))
    measured = [(len(tasks) * times, await _talks(plan, model, tasks, view)) for tasks, view, times in passes]
    for name, audit in plan.audits.items():
        tasks, quiet = [task for task in plan.test_tasks if task.family == name], _alone(audit)
        talks = []
        for task in _sample(tasks):
            for form in audit.forms(task):
                talk = await _talk(model, quiet.staged(task, quiet.suite.episode(task.fields, form, 0)), 0)
                talks.append(replace(talk, tries=max(1, form.turns / (talk.turns or 1))))
        count = sum(len(audit.forms(task)) for task in tasks) * len(plan.stages)
        measured.append((count, talks))
    for count, talks in measured:
        rows = []
        for talk in talks:
            length = talk.said + (written := talk.turns * measuring.max_tokens)
            rows.append((written * talk.tries, length, TEXT_BYTES * length + TURN_BYTES * (talk.turns + 1)))
        total += _work(count * measuring.samples, rows, context)
    stages = [(recipe.warm_start, len(plan.warm_start_tasks)), (recipe.distil, len(plan.train_tasks))]
    times = 1 + sum(math.ceil(s.count(n) / s.batch / recipe.checkpoints.every) for s, n in stages if s and n)
    rows = []
    for talk in await _talks(plan, model, plan.dev_tasks, "sharded"):
        written = (talk.turns + 1) * measuring.max_tokens  # with the one reply of `full`
        rows.append((written, talk.said + written - measuring.max_tokens, TEXT_BYTES * written + TURN_BYTES))
    return parts | {"development": _work(times * len(plan.dev_tasks), rows, context), "measuring": total}
