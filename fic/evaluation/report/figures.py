"""Rows as text and as tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fic.runs.results import Row


def number(value: float, metric: str = "") -> str:
    """Two decimals, or more where a figure would else pass for exactly 0 or 1, on which verdicts turn."""
    sign = "+" if metric.endswith(("gain", "change")) else ""
    if metric.endswith("tokens"):
        return f"{value:{sign},.0f}"
    digits = next((d for d in (2, 3) if value in (0, 1) or round(value, d) not in (0, 1)), 4)
    return f"{value:{sign}.{digits}f}".replace("-", "−")


def value(row: Row | None) -> str:
    if row is None:
        return "not measured"
    return "undefined" if row.value is None else number(row.value, row.metric)


def interval(row: Row | None) -> str:
    if row is None or row.low is None or row.high is None:
        return ""
    return f"[{number(row.low, row.metric)}, {number(row.high, row.metric)}]"


def figure(row: Row | None) -> str:
    return f"{value(row)} {interval(row)}".strip()


def side(row: Row, of: float = 0) -> int:
    """1 or -1 where the whole interval lies above or below `of`, else 0."""
    if row.low is None or row.high is None:
        return 0
    return (row.low > of) - (row.high < of)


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
