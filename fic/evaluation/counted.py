"""A suite's metrics, from the counts that its conversations carry. No suite's code is needed for them."""

from collections.abc import Callable
from dataclasses import dataclass

from fic.evaluation.metrics import By, Cells
from fic.evaluation.statistics import Column, Estimate, Values, estimate, mean, share


@dataclass(frozen=True)
class Quantity:
    """A formula of columns' means, which are resampled together."""

    formula: Callable[..., Values | None]
    columns: tuple[Column, ...]
    lost: frozenset[tuple[int, int]]
    """For each cell that it draws on, the cell's identity and how many conversations it lost."""
    rate: bool = False

    def __sub__(self, other: "Quantity") -> "Quantity":
        def difference(*means: Values) -> Values | None:
            mine, theirs = self.formula(*means[:split]), other.formula(*means[split:])
            return None if mine is None or theirs is None else mine - theirs

        split = len(self.columns)
        return Quantity(difference, self.columns + other.columns, self.lost | other.lost)

    @property
    def errors(self) -> int:
        return sum(count for _, count in self.lost)

    def estimate(self) -> Estimate:
        if self.formula is not share:
            return estimate(self.formula, *self.columns)
        top, bottom = self.columns
        said = {item: size for item, size in bottom.items() if size}
        if set(said.values()) <= {1}:
            return mean({item: top[item] for item in said}, yes_or_no=self.rate)
        return estimate(share, top, said)


def quantities(cells: Cells) -> dict[tuple[str, str, str, By], Quantity]:
    """By suite, view, metric and breakdown. A difference is in the view of what it takes away."""
    found, plus, minus = {}, {}, {}
    for (task, view), cell in cells.items():
        for (metric, by), tally in cell.tallies.items():
            lost = frozenset({(id(cell), len(cell.lost))})
            quantity = Quantity(share, (tally.hit, tally.of), lost, tally.rate)
            found[task, view, metric, by] = quantity
            if tally.plus:
                plus[task, tally.plus, by] = quantity
            if tally.minus:
                minus[task, view, tally.minus, by] = quantity
    for (task, view, name, by), quantity in minus.items():
        if (task, name, by) in plus:
            found[task, view, name, by] = plus[task, name, by] - quantity
    # Each breakdown in the order of its values, which may be numbers and words.
    return dict(sorted(found.items(), key=lambda pair: [(k, isinstance(v, str), v) for k, v in pair[0][3]]))
