"""Which training tasks are also test tasks, by what they say and whatever their ids."""

import re
from collections.abc import Iterator, Sequence

from fic.core.records import Task
from fic.core.seeds import digest
from fic.data.readers.schema import request
from fic.data.readers.tables import column_key

# A decimal point or an operator is content: 1.5 is not 15, and 2+3 is not 2*3.
_CONTENT = re.compile(r"[^\W_]+|(?<=\d)\.(?=\d)|(?<=[\d\s])-(?=\s?\d)|[+*/×÷^<>]")


def overlap(train: Sequence[Task], test: Sequence[Task]) -> list[tuple[Task, Task]]:
    """Each training task that is in the test set, with the first test task that it matches."""
    tested = {mark: task for task in reversed(test) for mark in _marks(task)}
    matches = ((task, next((tested[m] for m in _marks(task) if m in tested), None)) for task in train)
    return [(task, match) for task, match in matches if match is not None]


def _plain(text: object) -> str:
    return "".join(_CONTENT.findall(str(text).casefold()))


def _marks(task: Task) -> Iterator[str]:
    """The forms in which a task may turn up again. One in common makes two tasks the same."""
    texts = [request(task), task.fields.get("document_de")]
    if task.family == "code":  # elsewhere a `prompt` may be an instruction that all tasks share
        texts.append(task.fields.get("prompt"))
    if calls := task.fields.get("reference_answer"):  # BFCL rewords requests between its versions
        texts.append(task.fields.get("function") and [task.fields["function"], calls])
    marks = [_plain(text) for text in texts if text]
    marks.append("|".join(sorted(filter(None, (_plain(shard.text) for shard in task.shards)))))
    if isinstance(facts := task.fields.get("facts"), dict):
        marks.append(
            "|".join(sorted(f"{column_key(field)}={_plain(value)}" for field, value in facts.items()))
        )
    # A suite's item may have nothing but keys of its own.
    return filter(None, marks if any(marks) or not task.fields else [digest(task.fields | {"family": None})])
