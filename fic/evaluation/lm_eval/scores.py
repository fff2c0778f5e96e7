"""lm-eval's scores as results rows, and one model's scores set against another's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import sub
from typing import Any

from fic.core.records import LM_EVAL
from fic.evaluation import unmatched
from fic.evaluation.statistics import (
    MANY,
    Column,
    Estimate,
    Formula,
    Measure,
    estimate,
    mean,
    ratio,
    unpaired_difference,
    unpaired_ratio,
)
from fic.runs.results import Row

# These have no retention, as one above 1 would be a loss.
LOWER_IS_BETTER = ("perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte", "brier_score", "ter")


@dataclass(frozen=True)
class Score:
    """Of one task, metric and filter."""

    keys: Mapping[str, Any]
    estimate: Estimate
    items: Column | None

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Score":
        """lm-eval's own interval is a normal one, which needs many items."""
        keys = {key: stored.get(key) for key in ("task", "metric", "filter", "template", "fewshot")}
        if items := stored.get("items"):
            return cls(keys, mean(items, yes_or_no=True), items)
        n, bounds = stored["n"], (stored["low"], stored["high"])
        return cls(keys, Estimate(n, stored["value"], None if n < MANY or None in bounds else bounds), None)

    @property
    def name(self) -> tuple[str, str, str]:
        return self.keys["task"], self.keys["metric"], self.keys["filter"]

    def row(self, stage: str, found: Estimate | None = None, **keys: Any) -> Row:
        return Row(stage=stage, view=LM_EVAL, **{**self.keys, **keys}, **(found or self.estimate).figures())

    def against(self, old: "Score", formula: Formula, unpaired: Callable[..., Estimate]) -> Estimate:
        if self.items and old.items:
            return estimate(formula, Measure.mean(self.items), Measure.mean(old.items))
        return unpaired(self.estimate, old.estimate)


def retention_rows(stage: str, old: Score, new: Score) -> Iterator[Row]:
    if (metric := new.keys["metric"]) not in LOWER_IS_BETTER:
        yield new.row(stage, new.against(old, ratio, unpaired_ratio), metric="retention", of=metric)


def _alone(score: Score | None, other: Score | None) -> int:
    """How many items only `score` has."""
    if not score:
        return 0
    if not other:
        return max(1, score.estimate.n)
    if score.items and other.items:
        return len(score.items.keys() - other.items.keys())
    return max(0, score.estimate.n - other.estimate.n)


def _unlike(old: Score, new: Score) -> list[str]:
    """Each model has its own chat template, so what counts is whether one was used."""
    differs = {
        "fewshot": old.keys["fewshot"] != new.keys["fewshot"],
        "chat_template": (old.keys["template"] == "none") != (new.keys["template"] == "none"),
    }
    return [f"retention.{key}" for key, does in differs.items() if does]


def benchmark_changes(stage: str, old: Sequence[Score], new: Sequence[Score]) -> list[Row]:
    """Each score as new less old and as a retention, and each task's unmatched items."""
    before, after = ({score.name: score for score in side} for side in (old, new))
    rows: list[Row] = []
    apart: dict[tuple[str, str], Row] = {}
    for name in before | after:
        was, now = before.get(name), after.get(name)
        if was and now:
            rows += [now.row(stage, now.against(was, sub, unpaired_difference))]
            rows += retention_rows(stage, was, now)
        unlike = _unlike(was, now) if was and now else []
        counts = {
            unmatched.ONLY_OLD: _alone(was, now),
            unmatched.ONLY_NEW: _alone(now, was),
            unmatched.measured_otherwise(unlike): _alone(now, None) if unlike else 0,
        }
        # A task's metrics and filters share its items.
        apart |= {
            (row.task, unmatched.cause(row)): row for row in unmatched.rows(stage, name[0], LM_EVAL, counts)
        }
    return [*rows, *apart.values()]
