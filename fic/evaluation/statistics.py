"""Estimates with 95% intervals, with the item as the unit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fic.core.seeds import derive

RESAMPLES = 4000
Z_95 = NormalDist().inv_cdf(0.975)

Column = Mapping[str, float]
"""A value for each item."""
Values = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """`draws` holds the statistic and then its bootstrap resamples; None where it is undefined."""

    n: int
    draws: Values | None = None
    exact: tuple[float, float] | None = None

    def figures(self) -> dict[str, Any]:
        if self.draws is None:
            return {"value": None, "low": None, "high": None, "n": self.n}
        low, high = self.exact or np.nanpercentile(self.draws[1:], [2.5, 97.5])
        value, low, high = (round(float(x), 12) + 0.0 for x in (self.draws[0], low, high))
        return {"value": value, "low": low, "high": high, "n": self.n}


def estimate(formula: Callable[..., Values | None], *columns: Column) -> Estimate:
    """A formula of the columns' means, on the items that all of them hold, which are resampled together."""
    items = sorted(set(columns[0]).intersection(*columns[1:]))
    if not items:
        return Estimate(0)
    values = np.array([[column[item] for item in items] for column in columns], dtype=float)
    # Resampling the distinct rows by their counts is the same bootstrap, and costs little for many items.
    distinct, counts = np.unique(values, axis=1, return_counts=True)
    rng = np.random.default_rng(derive(items[0], len(items)))
    means = [values.mean(axis=1, keepdims=True)]
    for _ in range(RESAMPLES // 200):
        means.append(
            np.einsum("cd,rd->cr", distinct, rng.multinomial(len(items), counts / len(items), 200))
            / len(items)
        )
    return Estimate(len(items), formula(*np.hstack(means)))


def mean(column: Column, yes_or_no: bool = False) -> Estimate:
    """With Wilson's interval where each item is one yes or no."""
    found = estimate(lambda x: x, column)
    if not (yes_or_no and column and set(column.values()) <= {0, 1}):
        return found
    from scipy.stats import binomtest  # takes a second, which most commands need not spend

    wilson = binomtest(round(sum(column.values())), len(column)).proportion_ci(method="wilson")
    return Estimate(found.n, found.draws, (wilson.low, wilson.high))


def share(top: Values, bottom: Values) -> Values | None:
    """Of counts: undefined only where there was nothing to count."""
    return top / np.where(bottom > 1e-12, bottom, np.nan) if bottom[0] > 1e-12 else None


def ratio(top: Values, bottom: Values) -> Values | None:
    """Undefined unless the denominator's own interval lies above zero."""
    return share(top, bottom) if np.mean(bottom[1:] <= 1e-12) < 0.025 else None


def over_families(estimates: Sequence[Estimate]) -> Estimate:
    """Their plain mean, each family resampled on its own. Undefined if any of them is."""
    if len(estimates) == 1:
        return estimates[0]
    n, draws = sum(e.n for e in estimates), [e.draws for e in estimates if e.draws is not None]
    return Estimate(n, np.mean(draws, axis=0) if len(draws) == len(estimates) else None)
