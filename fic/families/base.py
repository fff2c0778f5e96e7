"""What a task family is: how its tasks are put to a model, and how a reply is labelled and graded."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from fic.config.settings import Grading
from fic.core.errors import FicError
from fic.core.protocols import Model
from fic.core.records import Label, Shard, Task
from fic.families.reading.prose import label_prose


class Family(ABC):
    open_ended = False
    """True where nothing shows that a task is complete, so the right reply is the best answer so far."""

    ordered = False
    """True where the shards make sense only verbatim and in their given order."""

    reads_every_reply = False
    """True where `grade` is the user's own, and so may find an answer in what `label` takes for none."""

    def __init__(self, grading: Grading, judge: Model | None = None) -> None:
        self.grading = grading
        self.judge = judge

    def system(self, task: Task) -> str | None:
        """The system prompt, which is the same in every view."""
        return None

    def full(self, task: Task) -> str | None:
        """The original instruction, where the task has one."""
        return task.fields.get("question")

    def say(self, task: Task, shard: Shard) -> str:
        """The user's message that gives one shard."""
        return shard.text

    def concat(self, task: Task, shards: Sequence[Shard]) -> str:
        """Some shards as one message: the first, then the others as bullets."""
        first, *rest = (self.say(task, shard) for shard in shards)
        return "\n".join([first, *(f"- {text}" for text in rest)])

    @abstractmethod
    def check(self, task: Task) -> None:
        """Raise `FicError` unless this task can be graded here: its keys, its database, a sandbox."""

    def label(self, task: Task, reply: str) -> Label:
        """What kind of reply this is, by rule. A wrong answer is as much an attempt as a right one."""
        return label_prose(reply)

    @abstractmethod
    async def grade(self, task: Task, reply: str) -> float:
        """A score from 0 to 1. An unreadable reply scores 0; a failure of the machinery raises `Fault`."""

    def depends_on(self, task: Task) -> str | None:
        """A digest of whatever the score depends on outside the task's record and the recipe."""
        return None

    def agreement(self, task: Task, reply: str, teachers: str) -> float:
        """How far a reply gives the teacher's answer, from 0 to 1. By default, their chrF."""
        from sacrebleu import sentence_chrf

        return sentence_chrf(reply, [teachers]).score / 100


def require(task: Task, *keys: str) -> None:
    """Raise `FicError` unless the task has a value for every key."""
    for key in keys:
        if task.fields.get(key) in (None, "", [], {}):
            raise unfit(task, f"has no '{key}', which the {task.family} family needs. Add that key")


def unfit(task: Task, problem: str) -> FicError:
    return FicError(f"Task '{task.task_id}' {problem}.")


def decoded(task: Task, key: str) -> Any:
    """A structured value, which some files store as a string of JSON."""
    value = task.fields[key]
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError as error:
        raise unfit(task, f"has a '{key}' that is not valid JSON: {error}") from error


def prompt(name: str, **values: object) -> str:
    """A text file from the prompts folder, filled in."""
    return (files(__package__) / "prompts" / f"{name}.txt").read_text("utf-8").strip().format(**values)
