"""Requests with no reference answer. They can be trained on, since training needs no grader."""

from fic.core.errors import Fault
from fic.core.records import Task
from fic.families.base import Family, unfit


class Ungraded(Family):
    open_ended = True

    def check(self, task: Task) -> None:
        raise unfit(
            task,
            "has no answer, so it can be trained on but not graded. "
            "Name the column that holds one with --answer, or a family with --family",
        )

    async def grade(self, task: Task, reply: str) -> float:
        raise Fault(f"task '{task.task_id}' has no answer to grade against")
