"""Requests with no reference answer. They can be trained on, since training needs no grader."""

from fic.core.errors import Fault
from fic.core.records import Label, Task
from fic.families.base import Family, unfit
from fic.families.reading.prose import label_prose


class Ungraded(Family):
    open_ended = True

    def check(self, task: Task) -> None:
        raise unfit(
            task,
            "has no answer, so it can be trained on but not graded. "
            "Name the column that holds one with --answer, or a family with --family",
        )

    def label(self, task: Task, reply: str) -> Label:
        return label_prose(reply)

    async def grade(self, task: Task, reply: str) -> float:
        raise Fault(f"task '{task.task_id}' has no answer to grade against")
