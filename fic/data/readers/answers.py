"""A file's reference answers: the one family that they give it, and the tasks that cannot be graded."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from fic.config.settings import Grading
from fic.config.yaml_files import Written
from fic.core.errors import FicError
from fic.core.records import Task
from fic.data.readers.messages import ATTACHMENTS, NOT_TEXT
from fic.data.readers.schema import UNDECIDED, blank, paths
from fic.families.math import Math

MATH_SHARE = 0.9
"""With fewer numbers than this, the other answers are no slips, and `exact` grades them all."""
MOST_NAMED = 20
MOST_LABELS = 200
REFERENCES = {
    "math": "answer",
    "exact": "answer",
    "database": "reference_sql",
    "actions": "reference_answer",
    "data2text": "references",
    "translation": "document_en",
}

_TAIL = r"(?:[eE][-+]?\d+|/\d+)?\s?[%€]?"
_SIGN = r"[-+−]?[$€£]?\s?-?"
# Beside plain numbers, the first takes those of other locales and of accounts: 1.234,5 and (5) and 5-.
_NUMBER = rf"\(?{_SIGN}(?:\d+(?:[,.'\s]\d{{3}})*(?:[.,]\d+)?|\.\d+){_TAIL}[-)]?"
_UNAMBIGUOUS = re.compile(rf"{_SIGN}(?:[1-9]\d{{0,2}}(?:[,\u00a0\u202f]\d{{3}})+|\d*)(?:\.\d+)?{_TAIL}")
_UNIT = r"\s?(?:°[CF]?|[kcm]?[mg]\b|[A-Z]{3}\b)|(?:\s(?![ap]\.?m\b)[a-z][a-z/²³]*){1,3}"
_QUANTITY = re.compile(rf"(?P<number>{_NUMBER})(?P<unit>(?:{_UNIT})?\.?)")
_FORMULA = re.compile(r"\\(?:boxed|[dt]?frac)|^[a-z] ?=")
_SHEET_ERROR = re.compile(r"#(?:DIV/0!|N/A|NAME\?|(?:NULL|NUM|REF|VALUE|SPILL|CALC|ERROR)!)|Err:\d{3}|#{3,}")
_PLACEHOLDER = re.compile(r"n/?a|nan|-?inf(?:inity)?|null|none|tbd|todo|unknown|[-–—?.]+", re.I)


class LeftOut(NamedTuple):
    task: Task
    place: str
    reason: str


def counted(left_out: Iterable[LeftOut]) -> Counter[str]:
    """How many were left out for each reason, which names their places."""
    places = defaultdict(list)
    for each in left_out:
        places[each.reason].append(each.place)
    return Counter(
        {
            f"{reason} ({', '.join(named[:MOST_NAMED])}{', …' * (len(named) > MOST_NAMED)})": len(named)
            for reason, named in places.items()
        }
    )


def settle(placed: list[tuple[str, Task]], joined: bool) -> tuple[list[Task], list[LeftOut]]:
    """The tasks, each with a family, apart from those that cannot be graded as the others can.

    A file that is to be `joined` may get the answers that it lacks from the other.
    """
    for where, task in placed:
        _refuse_object(where, task)
    common = _family([task for _, task in placed if task.family == UNDECIDED])
    answered = {task.family or common for _, task in placed if _has(task, task.family or common)}
    tasks, left_out = [], []
    for where, task in placed:
        # A row of a table of queries has the column, even where its cell is empty.
        own = (name for name in sorted(answered - {"math", "exact"}) if REFERENCES[name] in task.fields)
        task = _as_typed(replace(task, family=task.family or next(own, common)))
        place, reason = where.rpartition(", ")[2], _flaw(where, task, task.family in answered and not joined)
        if not reason:
            tasks.append(task)
        else:
            answer = task.fields.get("answer")
            shown = f": '{answer!s:.30}'" * (reason != NOT_TEXT and not _empty(answer))
            left_out.append(LeftOut(task, place + shown, reason))
    return _with_labels(tasks), left_out


def _with_labels(tasks: list[Task]) -> list[Task]:
    """Answers that repeat are class labels, and the grader must know them all to see a hedge."""
    given = [task.fields.get("answer") for task in tasks if task.family == "exact"]
    labels = sorted({answer for answer in given if isinstance(answer, str)})
    if not 2 <= len(labels) <= min(MOST_LABELS, len(given) / 2):
        return tasks
    return [
        replace(task, fields=task.fields | {"alternatives": labels})
        if task.family == "exact" and blank(task.fields.get("alternatives"))
        else task
        for task in tasks
    ]


def _empty(value: Any) -> bool:
    return all(map(blank, value)) if isinstance(value, list) else blank(value)


def _has(task: Task, family: str) -> bool:
    return family in REFERENCES and not _empty(task.fields.get(REFERENCES[family]))


def _final(task: Task) -> str:
    answer = task.fields.get("answer")
    text = str(answer[0] if isinstance(answer, list) and len(answer) == 1 else answer).strip()
    return text if _SHEET_ERROR.fullmatch(text) else text.rpartition("####")[2].strip()


def _family(tasks: list[Task]) -> str:
    if not (tasks := [task for task in tasks if not _empty(task.fields.get("answer"))]):
        return "chat"
    tasks = [t for t in tasks if not (_SHEET_ERROR.fullmatch(_final(t)) or _PLACEHOLDER.fullmatch(_final(t)))]
    texts = list(map(_final, tasks))
    codes = sum(bool(re.fullmatch(r"0\d+", text)) for text in texts)  # as 010 is
    plain = sum(bool(_QUANTITY.fullmatch(text) or _FORMULA.search(text)) for text in texts) - codes
    numeric = 2 * plain > len(tasks) and sum(map(_is_number, tasks)) >= MATH_SHARE * len(tasks)
    return "math" if numeric else "exact"


def _is_number(task: Task) -> bool:
    """Whether it is one plainly, or the grader finds one in it."""
    text = _final(task)
    match = _QUANTITY.fullmatch(text)
    if match and not _UNAMBIGUOUS.fullmatch(match["number"]):
        return True  # one that can be read in two ways is refused, and not left out
    if match and not match["unit"] and text.isascii():
        return True
    try:
        Math(Grading()).check(replace(task, fields={"answer": text}))
    except FicError:
        return False
    return True


def _as_typed(task: Task) -> Task:
    """With the text of a number that a stored task would lose, as that of 1.10."""
    answer = task.fields.get("answer")
    if task.family not in ("math", "exact") or not isinstance(answer, list | Written):
        return task
    listed = answer if isinstance(answer, list) else [answer]
    typed = [str(each) if isinstance(each, Written) else each for each in listed]
    alone = len(typed) == 1 and (task.family == "math" or listed is not answer)
    return replace(task, fields=task.fields | {"answer": typed[0] if alone else typed})


def _refuse_object(where: str, task: Task) -> None:
    answer = task.fields.get("answer")
    parts = answer if isinstance(answer, list) else [answer]
    if task.family in (UNDECIDED, "math", "exact") and any(isinstance(part, dict) for part in parts):
        inner = ", ".join(f"COLUMN.{path}" for path in list(paths(answer))[:MOST_NAMED])
        raise FicError(
            f"{where}: the answer is an object, which no reply can equal. "
            f"Set `answer` to the part that holds it{f': one of {inner}' * bool(inner)}."
        )


def _flaw(where: str, task: Task, needs_reference: bool) -> str | None:
    if (
        task.family in ("math", "exact", "chat")
        and not task.shards
        and any(map(task.fields.get, ATTACHMENTS))
    ):
        return NOT_TEXT
    if task.family != "chat" and _SHEET_ERROR.fullmatch(_final(task)):
        return "the answer is a spreadsheet's error"
    if not _has(task, task.family):
        return f"'{REFERENCES[task.family]}' is blank" if needs_reference else None
    if task.family != "math":
        return None
    if (match := _QUANTITY.fullmatch(_final(task))) and not _UNAMBIGUOUS.fullmatch(match["number"]):
        raise FicError(
            f"{where}: the answer '{match[0]}' can be read in more than one way. Write it plainly, "
            "as in -1234.5, or name another family under 'task'."
        )
    return None if _is_number(task) else "the answer is not one number"
