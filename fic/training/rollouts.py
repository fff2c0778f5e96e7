"""A round of rollouts: shared out among the ranks, and stored whole in `rollouts/`."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from fic.conversation.loop import each
from fic.core.errors import Fault, FicError, Outage, stop_for
from fic.core.seeds import derive
from fic.runs import distributed
from fic.runs.files import Journal
from fic.runs.progress import Progress, log
from fic.runs.ranks import rank, whose, world
from fic.training.method import TOO_LONG, Method, Rollout
from fic.training.student import Student

T = TypeVar("T")
_ROLLOUT = TypeAdapter(Rollout)


def draw(items: Sequence[T], number: int, seed: int) -> T:
    """The item of a conversation. Each epoch goes through all items in an order of its own."""
    epoch, place = divmod(number, len(items))
    return items[_order(len(items), derive(seed, epoch))[place]]


@lru_cache(maxsize=2)
def _order(count: int, seed: int) -> list[int]:
    return random.Random(seed).sample(range(count), count)


def read_rollouts(*paths: Path) -> list[Rollout]:
    return [_ROLLOUT.validate_python(record) for path in paths for record in Journal(path)]


def round_file(method: Method, folder: Path, index: int) -> Path:
    return folder / "rollouts" / f"{method.name}-{index:05}.jsonl"


def round_numbers(method: Method, index: int) -> range:
    """Those of the round's conversations. The last round may be short."""
    return range(method.conversations)[index * method.settings.round :][: method.settings.round]


async def round_of(method: Method, student: Student, folder: Path, index: int) -> list[Rollout]:
    """As it was stored, or else played with the weights as they are now."""
    path = round_file(method, folder, index)
    if stored := distributed.first(lambda: read_rollouts(path)):
        return stored
    models = await student.generators(method.generators())
    numbers = round_numbers(method, index)
    mine, title = numbers[rank() :: world()], f"{method.name}, round {index + 1}"
    with Progress(f"{title}, conversations{whose()}", len(mine)) as bar:

        async def one(number: int) -> Rollout:
            item = draw(method.items, number, method.seed)
            try:
                rollout = _usable(await method.rollout(item, models[0], models[1], number))
            except Outage as outage:
                raise stop_for(outage) from outage
            except Fault as fault:
                rollout = Rollout(item.task.task_id, []).skipped(str(fault))
            bar.advance(math.nan)  # conversations end in a bunch, so their count foretells nothing
            return rollout

        shares = distributed.share(await distributed.each_rank(lambda: each(one, mine), folder))
    rollouts = [shares[place % world()][place // world()] for place in range(len(numbers))]
    notes = Counter(note for rollout in rollouts for note in rollout.notes)
    told = "; ".join(f"{note} ({count})" for note, count in notes.most_common())
    if rollouts[1:] and not any(r.messages or r.examples for r in rollouts):  # no item's own fault, then
        raise FicError(
            f"Faults lost all of {method.name}'s round {index + 1}: {told}. The same command asks again."
        )
    if notes:
        log.info("%s of %d conversations: %s", title, len(rollouts), told)
    distributed.first(lambda: Journal(path).rewrite(map(_ROLLOUT.dump_python, rollouts)))
    return rollouts


def _usable(rollout: Rollout) -> Rollout:
    """A reply that outgrew the context has no ids, which a user's own method need not know."""
    return rollout if all(e.prompt and e.reply for e in rollout.examples) else rollout.skipped(TOO_LONG)
