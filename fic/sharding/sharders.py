"""Cut tasks with the chosen sharder, and keep those whose shards lose nothing."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from fic.core.errors import FicError, suggest
from fic.core.protocols import Model
from fic.core.records import Shard, Task
from fic.sharding.by_field import by_field
from fic.sharding.by_model import by_model
from fic.sharding.by_sentence import by_sentence
from fic.sharding.checks import Dropped, check

SHARDERS: dict[str, Callable[[Task], list[Shard]]] = {"sentence": by_sentence, "field": by_field}


async def shard(
    tasks: Sequence[Task], sharder: str | Model | None, seed: int = 0
) -> tuple[list[Task], Counter[str]]:
    """The tasks with shards, in their order, and how many were dropped for each reason."""
    if isinstance(sharder, str) and sharder not in SHARDERS:
        raise FicError(f"There is no sharder '{sharder}'. {suggest(sharder, SHARDERS)}")
    outcomes = await asyncio.gather(*(_outcome(task, sharder, seed) for task in tasks))
    kept = [outcome for outcome in outcomes if isinstance(outcome, Task)]
    return kept, Counter(outcome for outcome in outcomes if isinstance(outcome, str))


async def _outcome(task: Task, sharder: str | Model | None, seed: int) -> Task | str:
    """The sharded task, or why it is dropped."""
    if task.shards:
        return task
    if sharder is None:
        sharder = "field" if isinstance(task.fields.get("facts"), dict) else "sentence"
    try:
        if isinstance(sharder, str):
            shards = SHARDERS[sharder](task)
            check(task, shards)
        else:
            shards = await by_model(task, sharder, seed)
    except Dropped as dropped:
        return str(dropped)
    return replace(task, shards=tuple(shards))
