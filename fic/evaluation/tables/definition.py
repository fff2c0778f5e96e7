"""What a table holds: the schema of the files in eval/tables/."""

# ruff: noqa: RUF012  (pydantic copies each default)

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from fic.config.schema import Many, Settings, listed

Value = str | int | None

OF_ARM = ("model", "training", "data")
"""The row keys that the recipe gives. Any other is a key of the results rows."""


class Column(Settings):
    title: str = "{}"
    """With `each`, `{}` stands for the value."""
    metric: str | None = None
    """None where the metric is among the table's `rows`."""
    instead: dict[str, str] = {}
    """The metric to take in some families."""
    where: dict[str, Value] = {}
    """Keys of the results row, beside those that the table's row gives."""
    each: str | None = None
    """A key of the results rows: one column for each of its values."""
    always: list[Value] = []
    """The values of `each` that come first, and have a column even if nothing was run."""
    less: dict[str, str] | None = None
    """Makes the cell a paired difference from the cell with another `view`, `training`, or both."""
    over: dict[str, str] | None = None
    """The same, as a ratio."""
    unit: Literal["percent", "points", "ratio", "count", "plain"] = "percent"
    """A share, a difference of shares, a ratio shown in percent, a whole number, or the value as stored."""

    @model_validator(mode="after")
    def _one_partner(self) -> "Column":
        partner = self.less or self.over or {}
        if self.less and self.over:
            raise ValueError("give less or over, and not both")
        if partner and not self.metric:
            raise ValueError("less and over need a metric")
        if set(partner) - {"view", "training"} or partner.get("training", "base") not in (
            "base",
            "reference",
        ):
            raise ValueError("less and over take a view, and base or reference as the training")
        return self

    def metric_of(self, task: Any) -> str | None:
        return self.instead.get(task, self.metric)


class Published(Settings):
    file: Path
    """A CSV file beside the definition, with a `model` column, and figures in the table's units."""
    source: str
    protocol: dict[str, str | int | float]
    """Under the keys of a run's protocol."""
    headings: dict[str, str] = {}
    """The table's row key or column title, for each heading of the file that is not already that."""
    names: dict[str, str] = {}
    """The file's name for a model, by the last part of its hub id, where the two differ by more than case."""
    nearest: list[str] = []
    """The models to show where the table has none of the file's."""


class Definition(Settings):
    title: str
    caption: str = ""
    rows: Many[str]
    """The keys that tell rows apart, in the order in which they sort."""
    where: dict[str, Annotated[list[Value], BeforeValidator(listed)]] = {}
    """The values that a key of the results rows may have, in their order."""
    columns: list[Column] = Field(min_length=1)
    published: Published | None = None

    @model_validator(mode="after")
    def _cells_are_named(self) -> "Definition":
        if lacking := [key for key in ("model", "training") if key not in self.rows]:
            raise ValueError(f"rows must include {lacking[0]}")
        fixed = {key for key, values in self.where.items() if len(values) == 1}
        for column in self.columns:
            given = {*self.rows, *fixed, *column.where, column.each, column.metric and "metric"}
            if lacking := [key for key in ("task", "view", "metric", *self.where) if key not in given]:
                raise ValueError(f"the column '{column.title}' does not say which {lacking[0]} it shows")
            if (column.less or column.over) and given - {*OF_ARM, "task", "view", "metric", None}:
                raise ValueError(f"the column '{column.title}' is paired, which a breakdown cannot be")
        return self
