"""From a recipe's data source to tasks or chat logs."""

from collections import Counter
from pathlib import Path

from fic.core.errors import FicError, suggest
from fic.core.records import ChatLog, Task
from fic.core.settings import Source
from fic.tasks.records import read_records
from fic.tasks.schema import to_task, with_standard_keys

GENERATED = {"facts": "test", "facts:test": "test", "facts:train": "train", "facts:dev": "dev"}


def load(source: Source) -> list[Task] | list[ChatLog]:
    if source.path in GENERATED:
        from fic.tasks.generated import generate

        return _select(generate(GENERATED[source.path]), source)
    records = enumerate(read_records(Path(source.path)))
    tasks = [to_task(w, with_standard_keys(w, r, source), n, source.family) for n, (w, r) in records]
    return _select(tasks, source)


def _select(tasks: list[Task], source: Source) -> list[Task]:
    seen: Counter[str] = Counter()
    kept = []
    for task in tasks:
        seen[task.family] += 1
        if source.family in (None, task.family) and seen[task.family] <= (source.limit or len(tasks)):
            kept.append(task)
    if source.family and not kept:
        raise FicError(f"{source.path} has no '{source.family}' tasks. {suggest(source.family, seen)}")
    return kept
