"""The families that a user defines in a recipe."""

import asyncio
import copy
import inspect
import numbers
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from fic.config.settings import Grading, OwnFamily
from fic.core.errors import Fault
from fic.core.extensions import load_function
from fic.core.protocols import Model
from fic.core.records import Label, Task
from fic.families.base import Family, require
from fic.families.judge import require_judge, verdict
from fic.families.reading.replies import visible


class Own(Family):
    def __init__(self, grading: Grading, judge: Model | None = None, own: OwnFamily | None = None) -> None:
        super().__init__(grading, judge)
        self.own = own or OwnFamily(exact=True)
        self.open_ended = self.own.open_ended

    def system(self, task: Task) -> str | None:
        return self.own.system

    def label(self, task: Task, reply: str) -> Label:
        # A lone "yes" or "7" is small talk in prose, but here it can be the whole answer.
        if re.fullmatch(r"[^\s?]+", visible(reply)):
            return "answer_attempt"
        return super().label(task, reply)


class Verbatim(Own):
    def check(self, task: Task) -> None:
        require(task, "answer")

    def label(self, task: Task, reply: str) -> Label:
        # The answer itself may look like small talk or a question: "Thank you", "Who goes there?"
        return "answer_attempt" if self.matches(task, reply) else super().label(task, reply)

    async def grade(self, task: Task, reply: str) -> float:
        return float(self.matches(task, reply))

    def matches(self, task: Task, reply: str) -> bool:
        text = visible(reply)
        return bool(text) and _bare(text) in map(_bare, listed(task.fields.get("answer")))


class Rubric(Own):
    reads_every_reply = True

    def check(self, task: Task) -> None:
        require_judge(self, task)

    async def grade(self, task: Task, reply: str) -> float:
        if not visible(reply):
            return 0.0
        found = await verdict(
            self.judge,
            task,
            "rubric",
            r"(10(?:\.0)?|\d(?:\.\d+)?)(?: ?/ ?10)?",
            rubric=self.own.rubric or "",
            request=self.full(task) or "\n".join(shard.text for shard in task.shards),
            reference=str(task.fields.get("answer", "None is given.")),
            reply=visible(reply),
        )
        return float(found[1]) / 10


class Function(Own):
    reads_every_reply = True

    @cached_property
    def function(self) -> Callable[[dict[str, Any], str], Any]:
        return load_function(self.own.function or "", "grader", "record", "reply")

    def check(self, task: Task) -> None:
        _ = self.function

    async def grade(self, task: Task, reply: str) -> float:
        if not visible(reply):
            return 0.0
        function = self.function
        try:
            score = await asyncio.to_thread(function, copy.deepcopy(task.record()), reply)
            score = await score if inspect.isawaitable(score) else score
        except Exception as error:
            if self.label(task, reply) != "answer_attempt":
                return 0.0  # a grader may take for granted that there is an answer to parse
            raise Fault(f"{self.own.function} failed on task '{task.task_id}': {error!r}") from error
        score = score.item() if hasattr(score, "item") else score  # NumPy's scalars
        if not isinstance(score, numbers.Real) or not 0 <= float(score) <= 1:
            raise Fault(f"{self.own.function} gave task '{task.task_id}' {score!r}, not a score from 0 to 1")
        return float(score)


def own_family(own: OwnFamily, grading: Grading, judge: Model | None) -> Family:
    kind = Function if own.function else Rubric if own.rubric else Verbatim
    return kind(grading, judge, own)


def listed(value: Any) -> list[str]:
    """A value, or each of a list of them, as text."""
    values = value if isinstance(value, list) else [value]
    return [str(each) for each in values if each is not None and str(each).strip()]


def _bare(text: str) -> str:
    text = " ".join(text.casefold().split())
    return text.removesuffix(".").strip("*`\"'“” ").removesuffix(".") or text
