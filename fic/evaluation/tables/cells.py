"""The figure in one cell: an arm's rows pooled over seeds, or a paired contrast from its conversations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import sub

from fic.evaluation.metrics import Cell
from fic.evaluation.statistics import ratio
from fic.evaluation.tables.arms import BASE, Arm, address, peers, reference
from fic.evaluation.tables.definition import Column
from fic.evaluation.tables.folders import Keys, Run
from fic.evaluation.tables.pooling import Figure, Pair, paired, pooled

_LIMITS = {"percent": (0.0, 1.0), "count": (0.0, float("inf"))}


def _within_limits(figure: Figure, unit: str) -> Figure:
    """Widening knows nothing of where a share ends."""
    if unit not in _LIMITS or figure.low is None or figure.high is None:
        return figure
    return replace(figure, low=max(figure.low, _LIMITS[unit][0]), high=min(figure.high, _LIMITS[unit][1]))


def _observed(arm: Arm, task: str, view: str, metric: str) -> dict[int, Cell]:
    """By seed. Nothing, unless every seed's conversations are there."""
    holders = arm.rows.get(address({"task": task, "view": view, "metric": metric}), {})
    cells = {seed: run.cells.get(arm.stage, {}).get((task, view)) for seed, (run, _) in holders.items()}
    found = {seed: cell for seed, cell in cells.items() if cell}
    return found if len(found) == len(cells) else {}


def families(arm: Arm, view: str) -> list[str]:
    rows = (dict(keys) for keys in arm.rows)
    scored = (row["task"] for row in rows if (row["view"], row["metric"]) == (view, "score"))
    return [task for task in dict.fromkeys(scored) if task != "all"]


@dataclass(frozen=True)
class Study:
    """The arms of a table. `chosen` holds the runs that the user named as the reference."""

    arms: Sequence[Arm]
    chosen: Sequence[Run]

    def partner(self, arm: Arm, training: str | None) -> Arm | None:
        others = peers(arm, self.arms)
        if training == "base":
            return next((other for other in others if other.method == BASE), None)
        return reference(others, self.chosen) if training else arm

    def figure(self, arm: Arm, column: Column, keys: Keys) -> Figure | None:
        """None where it was not run."""
        if contrast := column.less or column.over:
            pairs = list(self._pairs(arm, column, keys, contrast))
            complete = pairs and all(pair.new and pair.old for pair in pairs)
            return paired(sub if column.less else ratio, pairs) if complete else None
        metric = column.metric_of(keys["task"]) or keys["metric"]
        rows = [row for _, row in arm.rows.get(address(keys | {"metric": metric}), {}).values()]
        return _within_limits(pooled(rows), column.unit) if rows else None

    def _pairs(self, arm: Arm, column: Column, keys: Keys, contrast: dict[str, str]) -> Iterator[Pair]:
        view: str = keys["view"]
        other_view = contrast.get("view", view)
        other = self.partner(arm, contrast.get("training"))
        if other and (other, other_view) != (arm, view):
            for task in families(arm, view) if keys["task"] == "all" else [keys["task"]]:
                metric = column.metric_of(task) or keys["metric"]
                yield Pair(
                    metric, _observed(arm, task, view, metric), _observed(other, task, other_view, metric)
                )
