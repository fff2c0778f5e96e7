"""`fic grade`: scores for replies that were generated elsewhere."""

from collections.abc import Iterator
from contextlib import aclosing
from pathlib import Path
from typing import Any, NamedTuple

from fic.config.settings import Recipe, Source
from fic.conversation.loop import each
from fic.core.errors import Fault, FicError
from fic.core.records import Task
from fic.data.parts import graded_tasks
from fic.data.readers.records import read_records
from fic.data.readers.schema import identifier
from fic.data.tasks import open_families
from fic.models.roles import Roles


class _Given(NamedTuple):
    task_id: Any
    """As the file spells it."""
    task: Task
    reply: str
    flaw: str | None
    """Why the task was left out of its file, if it was."""


def _read(replies: Path, source: Source) -> Iterator[_Given]:
    kept, left_out = graded_tasks(source)
    tasks = {task.task_id: task for task in [*kept, *(each.task for each in left_out)]}
    flaws = {each.task.task_id: f"{source.path}, {each.place}: {each.reason}" for each in left_out}
    for where, record in read_records(replies):
        if lacking := [key for key in ("task_id", "reply") if key not in record]:
            raise FicError(f"{where}: there is no '{lacking[0]}'. Each line needs a task_id and a reply.")
        task_id, reply = identifier(where, record["task_id"], -1), record["reply"]
        if task_id not in tasks:
            raise FicError(
                f"{where}: {source.path} has no task '{task_id}'. Its first is '{next(iter(tasks))}'."
            )
        if isinstance(reply, list | dict):
            raise FicError(f"{where}: the reply must be text.")
        yield _Given(
            record["task_id"], tasks[task_id], "" if reply is None else str(reply), flaws.get(task_id)
        )


async def grade(settings: Recipe, source: Source, replies: Path) -> list[dict[str, Any]]:
    async def one(given: _Given) -> dict[str, Any]:
        if given.flaw:
            return {"task_id": given.task_id, "score": None, "error": given.flaw}
        try:
            score = await families[given.task.family].grade(given.task, given.reply)
        except Fault as fault:
            return {"task_id": given.task_id, "score": None, "error": str(fault)}
        return {"task_id": given.task_id, "score": score}

    lines = list(_read(replies, source))
    async with aclosing(Roles(settings)) as roles:
        families = open_families(settings.grading, roles)
        for task in {given.task.task_id: given.task for given in lines if not given.flaw}.values():
            families[task.family].check(task)
        return await each(one, lines)
