"""Which plots the results rows give. Any breakdown key makes one, so a new suite needs no code here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fic.evaluation.agreement import OF_JUDGE
from fic.evaluation.report.folders import Subject
from fic.runs.results import Row

CONDUCT = {
    "premature_rate": "answers early",
    "wrong_early_rate": "early and wrong",
    "no_answer_rate": "never answers",
    "repeat_rate": "repeats itself",
}


class Series(NamedTuple):
    name: str
    colour: int
    single_turn: bool = False
    """Drawn pale or dashed."""


class Point(NamedTuple):
    series: Series
    x: Any
    """A number on a line, or the name of a group of bars."""
    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    measure: str
    points: list[Point]
    along: str | None = None
    """What the lines run along. Without it, the points are bars."""


def _points(entries: Iterable[tuple[Series, Any, Row | None]]) -> list[Point]:
    return [Point(series, x, row.value, row.low, row.high) for series, x, row in entries if row]


def _both_views(subjects: Sequence[Subject], metric: str, task: str = "all") -> list[Point]:
    entries = []
    for s in subjects:
        view = s.run.view_of(task)
        entries += [
            (Series("one turn (full)", 1, True), s.label, s.find(metric, "full", task)),
            (Series(f"conversation ({view})", 1), s.label, s.find(metric, view, task)),
        ]
    return _points(entries)


def _of_families(subjects: Sequence[Subject]) -> Iterator[Plot]:
    yield Plot("stages", "Score in one turn and in conversation", "score", _both_views(subjects, "score"))

    # The base model's single-turn score is what the others are read against.
    lines = [
        (Series(f"{s.label}, {view}", s.colour, view == "full"), s, view)
        for s in subjects
        for view in ["full"] * (s.stage == "base") + [s.run.view]
    ]
    families = list(dict.fromkeys(family for s in subjects for family in s.run.families))
    if len(families) > 1:
        by_family = ((line, f, s.find("score", view, f)) for f in families for line, s, view in lines)
        yield Plot("families", "Score by family", "score", _points(by_family))
    for family in families:
        by_shards = (
            (line, row.model_extra["shards"], row)
            for line, s, view in lines
            for row in s.rows
            if (row.task, row.view, row.metric) == (family, view, "score") and row.model_extra
        )
        title = f"{family}: score by number of shards"
        yield Plot(f"{family}-score-by-shards", title, "score", _points(by_shards), "shards")

    own = [(Series(s.label, s.colour), s) for s in subjects]
    scores = [(line, s, r) for line, s in own for r in s.rows if (r.task, r.metric) == ("all", "score")]
    if any(row.view not in ("full", s.run.view) for _, s, row in scores):
        by_view = ((line, row.view, row) for line, _, row in scores)
        yield Plot("views", "Score in every view", "score", _points(by_view))
    conduct = ((line, name, s.find(key, s.run.view)) for key, name in CONDUCT.items() for line, s in own)
    yield Plot("conduct", "What the model does in conversation", "share", _points(conduct))
    yield Plot("tokens", "Tokens written in a conversation", "tokens", _both_views(subjects, "reply_tokens"))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _broken_down(task: str, metric: str, key: str, rows: Sequence[tuple[Subject, Row]]) -> Plot:
    """The rows' other keys tell the series apart, beside the subject and the view."""
    others = [tuple(str(v) for k, v in (row.model_extra or {}).items() if k != key) for _, row in rows]
    colours: dict[object, int] = {}
    views, points = {row.view for _, row in rows}, []
    for (subject, row), rest in zip(rows, others, strict=True):
        name = ", ".join([subject.label, *[row.view] * (len(views) > 1), *rest])
        colour = (
            colours.setdefault((subject.label, rest), len(colours) + 1) if any(others) else subject.colour
        )
        points += _points([(Series(name, colour, row.view == "full"), row.model_dump()[key], row)])
    along = key if all(_is_number(point.x) for point in points) else None
    return Plot(f"{task}-{metric}-by-{key}", f"{task}: {metric} by {key}", metric, points, along)


def _of_audit(task: str, subjects: Sequence[Subject]) -> Iterator[Plot]:
    groups: dict[str, dict[str, list[tuple[Subject, Row]]]] = defaultdict(dict)
    for subject in subjects:
        for row in sorted(subject.rows, key=lambda row: row.view != "full"):
            # A gap shows in the plot of its metric, which has both views. The judge gets one plot.
            implied = row.metric.split("_")[-1] == "gap" or row.metric in OF_JUDGE[1:]
            if row.task == task and (keys := row.model_extra) and not implied:
                axis = next((key for key in keys if _is_number(keys[key])), next(iter(keys)))
                groups[row.metric].setdefault(axis, []).append((subject, row))
    title = f"{task}: one turn and conversation"
    yield Plot(f"{task}-stages", title, "score", _both_views(subjects, "score", task))
    plots = [_broken_down(task, m, key, rows) for m, by_key in groups.items() for key, rows in by_key.items()]
    yield from sorted(plots, key=lambda plot: not plot.along)  # the curves first


def result_plots(subjects: Sequence[Subject]) -> dict[str, list[Plot]]:
    """Those of the families, under `all`, and then each suite's."""
    topics = {"all": _of_families(subjects)}
    topics |= {task: _of_audit(task, subjects) for subject in subjects for task in subject.run.audits}
    return {
        task: defined
        for task, plots in topics.items()
        if (defined := [plot for plot in plots if any(point.value is not None for point in plot.points)])
    }
