"""What the shards of every sharder must meet."""

from collections.abc import Sequence

from fic.core.records import Shard, Task
from fic.data.readers.schema import MAX_SHARDS, request
from fic.families.reading.fidelity import lost

NO_REPLY = "the sharder gave no reply"
SERVER_DOWN = "the sharder's server was down"


class Dropped(Exception):
    """A task cannot be sharded. The message is the reason under which it is counted."""


def check_count(count: int) -> None:
    if count < 2:
        raise Dropped("cannot be cut in two")
    if count > MAX_SHARDS:
        raise Dropped(f"more than {MAX_SHARDS} shards")


def check(task: Task, shards: Sequence[Shard]) -> None:
    check_count(len(shards))
    if lost(request(task) or "", "\n".join(shard.text for shard in shards)):
        raise Dropped("shards lose a number or a name")
