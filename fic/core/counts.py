"""What one conversation of an audit adds to a metric."""

from dataclasses import field, replace

from pydantic import ConfigDict, NonNegativeFloat
from pydantic.dataclasses import dataclass


@dataclass(frozen=True, config=ConfigDict(allow_inf_nan=False))
class Count:
    """A metric is the sum of its `hit`s over the sum of its `of`s. With `of=0` a conversation has no say."""

    metric: str
    hit: float
    of: NonNegativeFloat = 1
    by: dict[str, int | str] = field(default_factory=dict)
    """The breakdown keys of the one row that this goes to."""
    plus: str = ""
    minus: str = ""
    """Names of paired differences: each is the metric with that `plus` less the one with that `minus`."""
    rate: bool = True
    """False for a mean of turns or marks, whose 0 or 1 is no yes or no, and gets no binomial interval."""

    def split(self, **keys: int | str | None) -> list["Count"]:
        """This count, and a copy for the breakdown by each key that has a value."""
        return [self, *(replace(self, by={key: value}) for key, value in keys.items() if value is not None)]
