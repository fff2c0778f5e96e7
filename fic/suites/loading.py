"""From a suite's name to the suite, and from a source to its items."""

from collections import Counter

from fic.config.settings import Source
from fic.core.errors import FicError, suggest
from fic.core.extensions import load_subclass
from fic.core.records import Task
from fic.data.built_in.generated import PLACES
from fic.data.readers.schema import identifier, with_standard_keys
from fic.data.readers.sources import source_records
from fic.suites import BUILT_IN
from fic.suites.base import Item, Suite


def find_suite(spelling: str) -> type[Suite]:
    """A built-in suite by its name, or the user's own as `FILE.py:NAME` or `MODULE:NAME`."""
    built_in, fix = {suite.name: suite for suite in BUILT_IN}, "Give your own as FILE.py:CLASS."
    if spelling in built_in:
        return built_in[spelling]
    if ":" not in spelling:
        raise FicError(f"There is no suite '{spelling}'. {suggest(spelling, built_in)} {fix}")
    found = load_subclass(spelling, "suite", Suite)  # type: ignore[type-abstract]
    if lacking := sorted(found.__abstractmethods__) + ["name"] * (not hasattr(found, "name")):
        raise FicError(f"The suite {spelling} lacks {' and '.join(lacking)}. Add that to the class.")
    return found


def load_items(suite: Suite, source: Source, split: str) -> tuple[list[Task], Counter[str]]:
    """The items as tasks whose family is the suite, and why any were dropped. A file serves for `split`."""
    if source.family and source.family not in suite.families:
        hint = suggest(source.family, suite.families) if suite.families else "Leave `family` out."
        raise FicError(f"The suite {suite.name} has no family '{source.family}'. {hint}")
    if source.path in PLACES:
        found, prefix = list[Item | str](suite.built_in(source.path)), f"{source.path}/"
    else:
        records = with_standard_keys(list(source_records(source.path)), source)
        found, prefix = list(suite.read(records, split)), ""
    family = {"family": source.family} if source.family else {}
    tasks = [
        Task(
            prefix + identifier(source.path, item.get("task_id"), position),
            suite.name,
            fields={key: value for key, value in item.items() if key != "task_id"} | family,
        )
        for position, item in enumerate(found)
        if not isinstance(item, str) and (not source.family or suite.belongs(item, source.family))
    ]
    for task_id, count in Counter(task.task_id for task in tasks).items():
        if count > 1:
            raise FicError(f"{source.path}: {count} items have the id '{task_id}'. Give each its own.")
    return tasks[: source.limit], Counter(item for item in found if isinstance(item, str))
