"""The training, development and test tasks of a run, which have none in common."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fic.config.settings import Data, Source
from fic.core.errors import FicError
from fic.core.records import Task
from fic.core.seeds import digest
from fic.data.overlap import overlap
from fic.data.parts import Part
from fic.data.readers.sources import first_of_each_family
from fic.data.sharders.logs import retold

FEWEST_DEV, MOST_DEV = 8, 128

Read = Callable[[list[Source], str], Awaitable[list[Part]]]
"""Reads the sources of `train`, `dev` or `test`."""


@dataclass
class Splits:
    train: list[Part]
    dev: list[Part]
    test: list[Part]
    limit: int | None
    """Of each family's test tasks, so many are measured."""

    def tasks(self, split: str) -> list[Task]:
        tasks = [task for part in getattr(self, split) for task in part.tasks]
        return first_of_each_family(tasks, self.limit) if split == "test" else tasks


async def read_splits(data: Data, read: Read, seed: int, limit: int | None) -> Splits:
    train, test = await read(data.train, "train"), await read(data.test + _suites_tests(data), "test")
    dev, drop = await read(data.dev or [], "dev"), data.overlap == "drop"
    logs, tested_logs = ([part for part in split if part.are_logs] for split in (train, test))
    drop_retold(tested_logs + [part for part in dev if part.are_logs] + logs)
    keep_apart(train, test, drop)
    keep_apart(dev, test, drop, ("development", "test"))
    keep_apart([part for part in train if not part.are_logs], dev, drop, ("training", "development"))
    if not tested_logs:
        test += [hold_out(part, data.held_out, seed) for part in logs]
    if data.dev == []:
        dev = hold_out_dev(train, data.held_out, seed)
    for split in (train, dev, test):
        tell_ids_apart(split)
    for part in test:
        if part.worker:  # no model time for items that will not be measured
            part.tasks = first_of_each_family(part.tasks, limit)
    return Splits(train, dev, test, limit)


def _suites_tests(data: Data) -> list[Source]:
    """The built-in test items of each suite that is trained on, and has no test source of its own."""
    tested = {source.suite for source in data.test}
    suites = dict.fromkeys(s.suite for s in data.train if s.suite and s.suite not in tested)
    trained = {suite: {s.family for s in data.train if s.suite == suite} for suite in suites}
    return [
        Source(suite=suite, path="test", family=kept.pop() if len(kept) == 1 else None)
        for suite, kept in trained.items()
    ]


def drop_retold(logs: Sequence[Part]) -> None:
    """A conversation that two files hold would be held out of one and trained on from the other."""
    if len(logs) > 1:
        for part, again in zip(logs, retold(part.tasks for part in logs), strict=True):
            part.drop(again, "a duplicate")


def tell_ids_apart(sources: Sequence[Part]) -> None:
    """Files without ids all count from 0. A later source whose ids are taken gets its number before each."""
    taken: set[tuple[str, str]] = set()
    for number, part in enumerate(sources, 1):
        if any((task.family, task.task_id) in taken for task in part.tasks):
            part.tasks = [replace(task, task_id=f"{number}:{task.task_id}") for task in part.tasks]
        taken |= {(task.family, task.task_id) for task in part.tasks}


def hold_out(part: Part, share: float, seed: int) -> Part:
    """Move whole conversations from `part` to a test set."""
    if len(part.tasks) < 2:
        raise FicError(f"{part.summary()}. That is too few to hold some out; at least 2 are needed.")
    order = sorted(part.tasks, key=lambda task: digest(seed, task.fields["history"]))
    count = min(len(order) - 1, max(1, round(share * len(order))))
    held = {id(task) for task in order[:count]}
    part.tasks = [task for task in part.tasks if id(task) not in held]
    source = part.source.model_copy(update={"path": f"{part.source.path} (held out)"})
    return Part(source, order[:count], worker=part.worker)


def hold_out_dev(train: Sequence[Part], share: float, seed: int) -> list[Part]:
    """Move development items out of each source that can spare some. No twin of one stays in training."""
    dev = []
    for part in train:
        size = len(part.tasks)
        count = min(MOST_DEV, size - 1, max(round(share * size), min(FEWEST_DEV, size // 4)))
        order = sorted(part.tasks, key=lambda task: digest(seed, "dev", task.record()))
        held = {id(task): task for task in order[:count]}
        for twin, _ in [] if part.are_logs else overlap(order[:count], order[count:]):
            del held[id(twin)]  # else a source of few distinct tasks would lose most of them
        part.tasks = [task for task in part.tasks if id(task) not in held]
        source = part.source.model_copy(update={"path": f"{part.source.path} (held out)"})
        if held:
            dev.append(Part(source, list(held.values()), worker=part.worker, may_be_empty=True))
            others = [other for other in train if other is not part and not other.are_logs]
            keep_apart(others, dev[-1:], True, ("training", "development"))
    return dev


def as_stored(sources: Sequence[Part], path: Path) -> list[Part]:
    """The tasks that a run stored, in place of those that its sources give today."""
    rest, found = [Task.of(json.loads(line)) for line in path.read_bytes().splitlines()], []
    for part, later in zip(sources, [*sources[1:], None], strict=True):
        # They were stored source by source, so each one's end at the first that is the next one's.
        ids = {(task.family, task.task_id) for task in later.tasks} if later else set()
        end = next((at for at, task in enumerate(rest) if (task.family, task.task_id) in ids), len(rest))
        found += [Part(part.source, rest[:end])] * bool(end)
        rest = rest[end:]
    return found


def keep_apart(
    train: Sequence[Part], test: Sequence[Part], drop: bool, names: tuple[str, str] = ("training", "test")
) -> None:
    tested = [task for part in test for task in part.tasks]
    counts = Counter((task.task_id, digest(task.record())) for task in tested)
    if twice := [task_id for (task_id, _), count in counts.items() if count > 1]:
        raise FicError(f"The task '{twice[0]}' is in more than one {names[1]} source. Leave it in one.")
    for part in train:
        if (pairs := overlap(part.tasks, tested)) and not drop:
            raise FicError(
                f"{len(pairs)} {names[0]} items in {part.name} are in the {names[1]} set too, such as "
                f"'{pairs[0][0].task_id}', there '{pairs[0][1].task_id}'. "
                "Add data.overlap=drop to leave them out."
            )
        part.drop([task for task, _ in pairs], f"also in the {names[1]} set")
