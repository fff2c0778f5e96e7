"""From a definition and the arms to a table's columns and lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fic.core.errors import FicError
from fic.evaluation.tables.arms import Address, Arm, spelt
from fic.evaluation.tables.cells import Study
from fic.evaluation.tables.definition import OF_ARM, Column, Definition
from fic.evaluation.tables.folders import Keys
from fic.evaluation.tables.pooling import Figure
from fic.evaluation.tables.published import published_rows

SCALES = {"percent": 100, "points": 100, "ratio": 100, "count": 1, "plain": 1}


@dataclass(frozen=True)
class Line:
    """A row of a table. A published one has no arm."""

    keys: Keys
    figures: list[Figure | None]
    protocol: Keys
    arm: Arm | None = None


def fixed_keys(definition: Definition, column: Column) -> Keys:
    return {key: values[0] for key, values in definition.where.items() if len(values) == 1} | column.where


def _fitting(definition: Definition, column: Column, arm: Arm) -> Iterator[Keys]:
    """The keys of the arm's results rows that a column draws on."""
    fixed = fixed_keys(definition, column)

    def fits(found: Address) -> bool:
        keys = dict(found)
        return (
            set(keys) <= {*definition.rows, *fixed, column.each, "metric"}
            and all(keys.get(key) == value for key, value in fixed.items())
            and all(keys.get(key) in values for key, values in definition.where.items() if key not in fixed)
            and column.metric_of(keys["task"]) in (None, keys["metric"])
        )

    return map(dict, filter(fits, arm.rows))


def columns(definition: Definition, arms: Sequence[Arm]) -> list[Column]:
    """With a column of its own for each value of an `each`."""
    found = []
    for column in definition.columns:
        if not (key := column.each):
            found.append(column)
            continue
        values = [keys.get(key) for arm in arms for keys in _fitting(definition, column, arm)]
        for value in dict.fromkeys([*column.always, *(v for v in values if v not in (None, "all"))]):
            own = {"title": column.title.replace("{}", str(value)), "where": column.where | {key: value}}
            found.append(column.model_copy(update=own | {"each": None}))
    return found


def _measured(definition: Definition, shown: Sequence[Column], study: Study, arm: Arm) -> Iterator[Line]:
    names = [key for key in definition.rows if key not in OF_ARM]
    fitting = [keys for column in shown for keys in _fitting(definition, column, arm)]
    alone = len({keys["task"] for keys in fitting} - {"all"}) == 1  # `all` would only repeat that family
    for values in dict.fromkeys(tuple(map(keys.get, names)) for keys in fitting):
        keys = dict(zip(names, values, strict=True))
        if not (alone and keys.get("task") == "all"):
            figures = [study.figure(arm, column, keys | fixed_keys(definition, column)) for column in shown]
            yield Line({key: getattr(arm, key) for key in OF_ARM} | keys, figures, arm.protocol, arm)


def _published(definition: Definition, shown: Sequence[Column], models: Sequence[str]) -> Iterator[Line]:
    if not (published := definition.published):
        return
    for row in published_rows(published, models):
        try:
            figures = [
                Figure(float(row[c.title]) / SCALES[c.unit]) if row.get(c.title) else None for c in shown
            ]
        except ValueError as error:
            raise FicError(f"{published.file} has a figure that is no number: {error}.") from None
        keys = {key: row.get(key) for key in definition.rows} | {"training": "published"}
        if any(figures):
            yield Line(keys, figures, published.protocol)


def lines(definition: Definition, shown: Sequence[Column], study: Study) -> list[Line]:
    found = [line for arm in study.arms for line in _measured(definition, shown, study, arm)]
    if not found:
        raise FicError(f"None of these runs has measured anything for the table '{definition.title}'.")
    found += _published(definition, shown, [line.keys["model"] for line in found])
    ranks: dict[tuple[str, Any], int] = {}

    def rank(key: str, value: Any) -> tuple[bool, int]:
        """The definition's order, then that of first appearance, with the mean over families last."""
        return value == "all", ranks.setdefault((key, value), len(ranks))

    def place(line: Line) -> list[Any]:
        own = {key: rank(key, line.keys[key]) for key in definition.rows}
        together: Keys = {
            "model": (own["model"], not line.arm, rank("protocol", spelt(line.protocol))),
            "training": study.arms.index(line.arm) if line.arm else 0,
        }
        return list((own | together).values())

    for key, values in definition.where.items():
        for value in values:
            rank(key, value)
    return sorted(found, key=place)
