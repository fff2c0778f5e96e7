"""Cut tasks with the chosen sharder, and keep those whose shards lose nothing."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from fic.core.errors import FicError, suggest
from fic.core.protocols import Model
from fic.core.records import Shard, Task
from fic.sharding.by_field import by_field
from fic.sharding.by_sentence import by_sentence
from fic.tasks.fidelity import lost
from fic.tasks.schema import MAX_SHARDS, request

SHARDERS: dict[str, Callable[[Task], list[Shard]]] = {"sentence": by_sentence, "field": by_field}


async def shard(
    tasks: Sequence[Task], sharder: str | Model | None, seed: int = 0
) -> tuple[list[Task], Counter[str]]:
    """The tasks with shards, in their order, and how many were dropped for each reason."""
    if isinstance(sharder, str) and sharder not in SHARDERS:
        raise FicError(f"There is no sharder '{sharder}'. {suggest(sharder, SHARDERS)}")
    kept: list[Task] = []
    dropped: Counter[str] = Counter()
    for task in tasks:
        if not task.shards:
            shards = SHARDERS[str(sharder or ("field" if "facts" in task.fields else "sentence"))](task)
            if len(shards) < 2 or len(shards) > MAX_SHARDS:
                dropped["cannot be cut in two"] += 1
                continue
            if lost(request(task) or "", "\n".join(s.text for s in shards)):
                dropped["shards lose a number or a name"] += 1
                continue
            task = replace(task, shards=tuple(shards))
        kept.append(task)
    return kept, dropped
