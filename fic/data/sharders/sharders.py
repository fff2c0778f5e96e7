"""Cut tasks with the chosen sharder, and keep those whose shards lose nothing."""

import asyncio
import copy
from collections.abc import Callable, Sequence
from dataclasses import replace

from fic.core.errors import FicError, suggest
from fic.core.extensions import is_code, load_function
from fic.core.protocols import Model
from fic.core.records import Shard, Task
from fic.data.sharders.by_field import by_field
from fic.data.sharders.by_model import by_model
from fic.data.sharders.by_sentence import by_sentence
from fic.data.sharders.checks import Dropped, check

Rule = Callable[[Task], list[Shard]]

SHARDERS: dict[str, Rule] = {"sentence": by_sentence, "field": by_field}


async def shard(tasks: Sequence[Task], sharder: str | Model | None, seed: int = 0) -> list[Task | str]:
    """Each task with its shards, or why it is dropped."""
    chosen = _named(sharder) if isinstance(sharder, str) else sharder
    return await asyncio.gather(*(_outcome(task, chosen, seed) for task in tasks))


def _named(name: str) -> Rule:
    if name in SHARDERS:
        return SHARDERS[name]
    if not is_code(name):
        raise FicError(f"There is no sharder '{name}'. {suggest(name, SHARDERS)}")
    function = load_function(name, "sharder", "record")

    def own(task: Task) -> list[Shard]:
        texts = function(copy.deepcopy(task.record()))
        if not (isinstance(texts, list | tuple) and all(isinstance(t, str) and t.strip() for t in texts)):
            raise FicError(
                f"The sharder {name} must return a list of texts, none of them blank. For the task "
                f"'{task.task_id}' it gave {texts!r:.80}."
            )
        return [Shard(number, text) for number, text in enumerate(texts, 1)]

    return own


async def _outcome(task: Task, sharder: Rule | Model | None, seed: int) -> Task | str:
    """The sharded task, or why it is dropped."""
    if task.shards:
        return task
    if sharder is None:
        sharder = by_field if isinstance(task.fields.get("facts"), dict) else by_sentence
    try:
        if callable(sharder):
            shards = sharder(task)
            check(task, shards)
        else:
            shards = await by_model(task, sharder, seed)
    except Dropped as dropped:
        return str(dropped)
    return replace(task, shards=tuple(shards))
