"""From conversations to results rows: each view's metrics, and the gap between views and stages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import sub
from typing import Any, NamedTuple

from fic.evaluation import unmatched
from fic.evaluation.counted import quantities
from fic.evaluation.metrics import By, Cell, Cells, tally
from fic.evaluation.statistics import Estimate, Formula, Values, estimate, mean, over_families, ratio, single
from fic.runs.conversations import Conversation
from fic.runs.results import Row


class Figure(NamedTuple):
    task: str
    view: str
    metric: str
    estimate: Estimate
    errors: int
    by: By = ()


def _paired(
    task: str, view: str, metric: str, formula: Formula, *cells: Cell | None, of: str = "score"
) -> Iterator[Figure]:
    present = [cell for cell in cells if cell and of in cell.seen]
    if len(present) == len(cells):
        # A cell that is set against itself is one measure.
        distinct = {id(cell): cell for cell in present}
        measures = {key: cell.measure(of) for key, cell in distinct.items()}
        found = estimate(formula, *(measures[id(cell)] for cell in present))
        yield Figure(task, view, metric, found, sum(len(cell.lost) for cell in distinct.values()))


def _gap_closed(now: Values, was: Values, full: Values) -> Values | None:
    return ratio(now - was, full - was)


def _against_base(cells: Cells, base: Cells) -> Iterator[Figure]:
    for (task, view), cell in cells.items():
        base_full = base.get((task, "full"))
        if view == "full":
            yield from _paired(task, view, "retention", ratio, cell, base_full)
            continue
        # A remedy is set against the plain conversation, and the views that are none against themselves.
        before = base.get((task, view if view in ("concat", "revised", "multi_turn") else "sharded"))
        yield from _paired(task, view, "recovery", ratio, cell, base_full)
        yield from _paired(task, view, "gap_closed", _gap_closed, cell, before, base_full)


def _own(cells: Cells) -> Iterator[Figure]:
    for (task, view, metric, by), quantity in quantities(cells).items():
        yield Figure(task, view, metric, quantity.estimate(), quantity.errors, by)
    for (task, view), cell in cells.items():
        for metric in cell.metrics:
            yield Figure(task, view, metric, single(cell.measure(metric)), len(cell.lost))
        if view != "full":
            yield from _paired(task, view, "self_ratio", ratio, cell, cells.get((task, "full")))
        if view not in ("full", "multi_turn"):  # a suite's gap is among its quantities
            yield from _paired(task, view, "gap", sub, cells.get((task, "full")), cell)
        scores = cell.column("score")
        for size in sorted(set(cell.shards.values())):
            some = {item: score for item, score in scores.items() if cell.shards[item] == size}
            errors = sum(cell.shards[item] == size for item in cell.lost)
            yield Figure(task, view, "score", mean(some, yes_or_no=True), errors, (("shards", size),))


def _gains(cells: Cells, base: Cells, previous: Cells) -> Iterator[Figure]:
    for key, cell in cells.items():
        yield from _paired(*key, "gain", sub, cell, base.get(key))
        yield from _paired(*key, "stage_gain", sub, cell, previous.get(key))
        yield from _paired(*key, "divergence_change", sub, cell, base.get(key), of="divergence")
    for figure in _changes(base, cells):
        if figure.metric != "score":  # its change is `gain`
            yield figure._replace(metric=f"{figure.metric}_change")


def _changes(old: Cells, new: Cells) -> Iterator[Figure]:
    """Each of the suites' metrics as new less old."""
    before = quantities(old)
    for (task, view, metric, by), quantity in quantities(new).items():
        if not by and (was := before.get((task, view, metric, by))):
            yield Figure(task, view, metric, (change := quantity - was).estimate(), change.errors)


def _rows(stage: str, cells: Cells, figures: list[Figure]) -> list[Row]:
    """The figures, after their means over families. Chat logs and suites have no part in those."""
    families = defaultdict(list)
    for figure in figures:
        if cells[figure.task, figure.view].shards and not figure.by:
            families[figure.view, figure.metric].append(figure)
    overall = [
        Figure("all", *key, over_families([f.estimate for f in each]), sum(f.errors for f in each))
        for key, each in families.items()
    ]
    return [
        Row(
            stage=stage,
            task=f.task,
            view=f.view,
            metric=f.metric,
            errors=f.errors,
            **f.estimate.figures(),
            **dict[str, Any](f.by),
        )
        for f in sorted([*overall, *figures], key=lambda figure: bool(figure.by))
    ]


def gap_rows(conversations: Iterable[Conversation]) -> list[Row]:
    """`conversations` come stage by stage, the base model's first."""
    stages, rows = tally(conversations), []
    base = previous = stages.get("base", {})
    for stage, cells in stages.items():
        gains = _gains(cells, base, previous) if stage != "base" else ()
        rows += _rows(stage, cells, [*_own(cells), *_against_base(cells, base), *gains])
        previous = cells
    return rows


def change_rows(stage: str, old: Cells, new: Cells) -> list[Row]:
    """Each metric as new less old, and the ratios with `old` as the base, on the items that both hold."""
    figures = []
    for key, now in new.items():
        was = old.get(key, Cell())
        for metric in (metric for metric in now.metrics if metric in was.metrics):
            change = estimate(sub, now.measure(metric), was.measure(metric))
            figures.append(Figure(*key, metric, change, len(now.lost + was.lost)))
    return _rows(stage, new, [*figures, *_changes(old, new), *_against_base(new, old)])


def unmatched_rows(stage: str, old: Cells, new: Cells, unlike: Sequence[str]) -> list[Row]:
    """`unlike` names the settings with which the two were not measured alike."""
    rows = []
    for key in old | new:
        was, now = (cells.get(key, Cell()).played for cells in (old, new))
        apart = {
            unmatched.ONLY_OLD: was - now,
            unmatched.ONLY_NEW: now - was,
            unmatched.measured_otherwise(unlike): was & now if unlike else set(),
        }
        rows += unmatched.rows(stage, *key, {why: len({i for i, _ in each}) for why, each in apart.items()})
    return rows
