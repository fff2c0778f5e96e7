"""Asking a judge about a reply, and reading its verdict."""

import re

from fic.core.errors import Fault, FicError
from fic.core.protocols import Model
from fic.core.records import Sampling, Task, user
from fic.core.seeds import derive
from fic.tasks.families.base import Family, prompt, unfit
from fic.tasks.families.replies import visible

_SAMPLING = Sampling(temperature=0, max_tokens=1000)
_HEAD = r"verdict[*_ ]{0,4}:"


def require_judge(family: Family, task: Task) -> None:
    if family.judge is None and not family.grading.judge:
        raise _no_judge(task)


async def verdict(judge: Model | None, task: Task, template: str, form: str, **texts: str) -> re.Match[str]:
    """Fill in a prompt, and match `form` against the verdict on the judge's last line.

    The texts lose the colon of anything that looks like a verdict, so a judge that quotes them gives none.
    """
    if judge is None:
        raise _no_judge(task)
    harmless = {key: re.sub(_HEAD, _without_colon, text, flags=re.I) for key, text in texts.items()}
    request = prompt(template, **harmless)
    reply = await judge.reply([user(request)], _SAMPLING, derive(request))
    last_line = visible(reply.text).rpartition("\n")[2].strip("*_`. ")
    found = re.search(rf"{_HEAD}[*_ ]{{0,4}}(?:{form})$", last_line, re.I)
    if not found or reply.stop != "stop":
        raise Fault(f"the judge gave no readable verdict on task '{task.task_id}': {last_line[-80:]!r}")
    return found


def _without_colon(head: re.Match[str]) -> str:
    return f"{head[0][:-1]} –"


def _no_judge(task: Task) -> FicError:
    return unfit(task, "is graded by a judge. Name one with --judge MODEL (grading.judge)")
