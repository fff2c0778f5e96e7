"""Training curves, from `metrics.jsonl`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from pydantic import BaseModel, ConfigDict, ValidationError

from fic.config.schema import damaged
from fic.evaluation.report.folders import Run
from fic.evaluation.report.plots import Plot, Point, Series
from fic.runs.files import Journal

MOST_POINTS = 200


class Update(BaseModel):
    """Its other keys are the terms of the loss."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float]

    stage: str
    step: int
    rate: float
    tokens: int
    gradient_norm: float


def _updates(run: Run) -> Iterator[Update]:
    path = run.folder / "metrics.jsonl"
    for number, line in enumerate(Journal(path), 1):
        try:
            yield Update.model_validate(line)
        except ValidationError as error:
            raise damaged(f"{path}, line {number},", error) from None


def _thinned(series: Series, curve: list[tuple[int, float]]) -> Iterator[Point]:
    """Means of neighbouring updates, where there are too many to draw."""
    size = math.ceil(len(curve) / MOST_POINTS)
    for start in range(0, len(curve), size):
        steps, losses = zip(*curve[start : start + size], strict=True)
        yield Point(series, fmean(steps), fmean(losses))


def training_plots(runs: Sequence[Run]) -> list[Plot]:
    """For one run, a plot a stage with a line a term. For several, a plot a term with a line a run."""
    curves: dict[tuple[str, str], dict[Series, list[tuple[int, float]]]] = defaultdict(dict)
    terms: dict[str, dict[str, int]] = defaultdict(dict)
    for number, run in enumerate(runs, 1):
        for update in _updates(run):
            colours = terms[update.stage]
            for term, loss in (update.model_extra or {}).items():
                own = Series(term, colours.setdefault(term, len(colours) + 1))
                what, series = ("loss", own) if len(runs) == 1 else (term, Series(run.name, number))
                curves[update.stage, what].setdefault(series, []).append((update.step, loss))
    return [
        Plot(
            f"training-{stage}-{what}",
            f"{stage}: loss" if what == "loss" else f"{stage}: the term {what}",
            "nats a token",
            [point for series, curve in lines.items() for point in _thinned(series, curve)],
            "update",
        )
        for (stage, what), lines in curves.items()
    ]
