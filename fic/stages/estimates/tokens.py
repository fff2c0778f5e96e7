"""How much a run writes, from a sample of its items."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import cast, get_args

from fic.conversation.logs import log_episode
from fic.conversation.loop import play
from fic.conversation.views import episode, has_view
from fic.core.errors import Fault
from fic.core.records import LOGS, Message, Reply, Sampling, Task, Tool
from fic.core.settings import View
from fic.stages.plan import Plan
from fic.stages.roles import Local
from fic.training.warm_start import QUESTION_TOKENS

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


class _Silent:
    async def reply(
        self, messages: Sequence[Message], sampling: Sampling, seed: int, tools: Sequence[Tool] = ()
    ) -> Reply:
        return Reply("")


async def _talks(plan: Plan, model: Local, tasks: list[Task], view: View, vary: bool = False) -> list[_Talk]:
    """Of an even sample of the tasks. One that lacks the view, or waits to be sharded, has no turns."""
    talks = []
    for seed, task in enumerate(tasks[:: math.ceil(len(tasks) / SAMPLE) or 1]):
        talks.append(_Talk(0, 0, 0))
        if task.family == LOGS:
            played = log_episode(task)
        elif task.shards and has_view(brief := plan.brief(task), view):
            played = episode(brief, view, vary=vary)
        else:
            continue
        transcript = await play(played, _Silent(), Sampling(), seed)
        with suppress(Fault):
            said = len(model.renderer.prompt(transcript.messages()[:-1], played.tools))
            talks[-1] = _Talk(
                len(transcript.exchanges), sum(e.turn.learn for e in transcript.exchanges), said
            )
    return talks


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
    graded = [task for task in plan.test_tasks if task.family != LOGS]
    passes: list[tuple[list[Task], View, int]] = [
        (graded, view, len(plan.stages)) for view in measuring.views
    ]
    passes += [
        (graded, cast(View, name if name in get_args(View) else "sharded"), 1) for name in measuring.baselines
    ]
    passes.append(([task for task in plan.test_tasks if task.family == LOGS], "sharded", len(plan.stages)))
    for tasks, view, times in passes:
        rows = []
        for talk in await _talks(plan, model, tasks, view):
            length = talk.said + (written := talk.turns * measuring.max_tokens)
            rows.append((written, length, TEXT_BYTES * length + TURN_BYTES * (talk.turns + 1)))
        total += _work(len(tasks) * measuring.samples * times, rows, context)
    return parts | {"measuring": total}
