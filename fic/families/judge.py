"""Asking a judge about a reply, and reading its verdict."""

import re

from fic.core.errors import Fault, FicError
from fic.core.protocols import Model
from fic.core.records import Sampling, Task, user
from fic.core.seeds import derive
from fic.families.base import Family, prompt, unfit
from fic.families.reading.replies import visible

SAMPLING = Sampling(temperature=0, max_tokens=1000)
HEAD = r"verdict[*_ ]{0,4}:[*_ ]{0,4}"
"""What a verdict follows, in either case."""
# Wider than that, as a judge that quotes may tidy: join lines, or drop quotation marks and invisible signs.
_LOOKALIKE = re.compile(r"[\W_]{0,3}".join("verdict") + r"[\W_]*", re.I)
_COLONS = re.compile("[:：﹕︓꞉∶]")


def require_judge(family: Family, task: Task) -> None:
    if family.judge is None and not family.grading.judge:
        raise _no_judge(task)


async def verdict(judge: Model | None, task: Task, template: str, form: str, **texts: str) -> re.Match[str]:
    """Fill in a prompt, and match `form` against the verdict on the judge's last line."""
    if judge is None:
        raise _no_judge(task)
    request = prompt(template, **{key: harmless(text) for key, text in texts.items()})
    reply = await judge.reply([user(request)], SAMPLING, derive(request))
    last_line = visible(reply.text).rpartition("\n")[2].strip("*_`. ")
    found = re.search(rf"{HEAD}(?:{form})$", last_line, re.I)
    if not found or reply.stop != "stop":
        raise Fault(f"the judge gave no readable verdict on task '{task.task_id}': {last_line[-80:]!r}")
    return found


def harmless(text: str) -> str:
    """Without the colon of anything that looks like a verdict, so that a judge that quotes it gives none."""
    return _LOOKALIKE.sub(lambda head: _COLONS.sub(" –", head[0]), text)


def _no_judge(task: Task) -> FicError:
    return unfit(task, "is graded by a judge. Name one with --judge MODEL (grading.judge)")
