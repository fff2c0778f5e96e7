"""Rows as the tables of the page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fic.runs.results import Row


def breakdown(row: Row) -> str:
    return ", ".join(f"{key} {v}" for key, v in (row.model_extra or {}).items() if v is not None)


@dataclass(frozen=True)
class Table:
    """A line for each metric, with a column for each stage."""

    title: str
    stages: Sequence[str]
    lines: dict[tuple[str, str, str], dict[str, Row]]
    """By metric, view and breakdown; then by stage."""


def table(title: str, rows: Iterable[Row]) -> Table:
    lines: dict[tuple[str, str, str], dict[str, Row]] = {}
    stages: dict[str, None] = {}
    for row in rows:
        lines.setdefault((row.metric, row.view, breakdown(row)), {})[row.stage] = row
        stages[row.stage] = None
    order = {metric: place for place, metric in enumerate(dict.fromkeys(key[0] for key in lines))}
    return Table(title, list(stages), {key: lines[key] for key in sorted(lines, key=lambda k: order[k[0]])})
