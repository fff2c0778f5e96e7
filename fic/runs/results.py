"""`results.json`: the one format in which every command reports."""

from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError

from fic.config.schema import damaged
from fic.core.records import LM_EVAL, LOGS
from fic.runs.files import read_json, write_json

if TYPE_CHECKING:
    from pandas import DataFrame


class Row(BaseModel):
    """A metric and its 95% interval; None where it is undefined. A breakdown adds keys, such as `shards`."""

    model_config = ConfigDict(extra="allow", frozen=True)

    stage: str
    task: str
    view: str
    metric: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    errors: int = 0


def _figure(row: Row | None) -> str:
    if row is None or row.value is None:
        return "undefined" if row else ""
    has_interval = row.low is not None and row.high is not None and row.low != row.high
    return f"{row.value:.3f}" + (f" [{row.low:.3f}, {row.high:.3f}]" if has_interval else "")


def _html_row(tag: str, cells: list[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


class DevScore(BaseModel):
    """A checkpoint's mean scores on the development items."""

    checkpoint: str
    conversation: float | None
    full: float | None
    n: int
    worse_in: list[str]
    """Where it is clearly worse than the base model."""
    full_lost: float = 0
    """How far `full` is below the base model's; on items with no grader, below `conversation`."""

    def __str__(self) -> str:
        conversation, full = ("none" if s is None else f"{s:.2f}" for s in (self.conversation, self.full))
        return f"{self.checkpoint}: conversation {conversation}, full {full}"


class Results(BaseModel):
    rows: list[Row]
    uses_labels: bool = False
    """Whether a grader or a reference answer had a part in training."""
    finished: bool = True
    """False while the run still has conversations to measure."""
    checkpoints: dict[str, str] = {}
    """The checkpoint that each stage's rows are of. The last is the one that is exported."""
    dev: list[DevScore] = []
    """The base model's, and then each checkpoint's in the order of training."""
    rejected: str | None = None
    """Why no model was exported, if none was fit."""

    def find(self, **keys: Any) -> Row | None:
        """The row with these values, and with no breakdown that is not among them."""
        fitting = (row for row in self.rows if all(getattr(row, k, None) == v for k, v in keys.items()))
        return next((row for row in fitting if set(row.model_extra or ()) <= set(keys)), None)

    @property
    def stages(self) -> list[str]:
        return list(dict.fromkeys(row.stage for row in self.rows))

    @property
    def suites(self) -> list[str]:
        return list(dict.fromkeys(r.task for r in self.rows if r.view == "multi_turn" and r.task != LOGS))

    @property
    def choice(self) -> str | None:
        """In words, which checkpoint the last stage's rows are of."""
        if not (self.dev and self.checkpoints):
            return None
        *_, (stage, name) = self.checkpoints.items()
        chosen = f"the best of {len(self.dev) - 1} on {self.dev[0].n} development items"
        return self.rejected or f"The {stage} rows are of the checkpoint {name}, {chosen}."

    @property
    def errors(self) -> int:
        """Conversations lost to faults."""
        everywhere = ("reply_tokens", "judge_agreement")  # each view has one of them
        counts = [r for r in self.rows if r.metric in everywhere and r.task != "all" and not r.model_extra]
        return sum(row.errors for row in counts)

    def to_pandas(self) -> "DataFrame":
        """A line for each row. A breakdown's key is a column, empty in the rows that lack it."""
        from pandas import DataFrame

        keys = dict.fromkeys([*Row.model_fields, *(k for row in self.rows for k in row.model_extra or ())])
        return DataFrame([row.model_dump() for row in self.rows], columns=list(keys))

    def _repr_html_(self) -> str:
        """For a notebook: each metric at each stage, without the breakdowns."""
        lines: dict[tuple[str, str, str], dict[str, Row]] = {}
        for row in self.rows:
            details = [f"{key} {value}" for key, value in (row.model_extra or {}).items()]
            if not details or row.view == LM_EVAL:
                lines.setdefault((row.task, row.view, ", ".join([row.metric, *details])), {})[row.stage] = row
        stages = self.stages
        head = _html_row("th", ["task", "view", "metric", *stages])
        body = "".join(
            _html_row("td", [*names, *(_figure(rows.get(stage)) for stage in stages)])
            for names, rows in lines.items()
        )
        # The classes keep Jupyter from reading a name with dollar signs as a formula.
        return (
            '<table class="tex2jax_ignore mathjax_ignore"><caption>With 95% intervals</caption>'
            f"<thead>{head}</thead><tbody>{body}</tbody></table>"
        )

    def write(self, folder: Path) -> None:
        write_json(folder / "results.json", self.model_dump())

    @classmethod
    def read(cls, folder: str | Path) -> "Results":
        path = Path(folder, "results.json")
        try:
            return cls.model_validate(read_json(path))
        except ValidationError as error:
            raise damaged(path, error) from None


def results_so_far(folder: Path) -> Results:
    """Also of a run that has written none yet."""
    return Results.read(folder) if (folder / "results.json").exists() else Results(rows=[], finished=False)
