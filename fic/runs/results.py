"""`results.json`: the one format in which every command reports."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from fic.config.schema import damaged
from fic.core.records import LOGS
from fic.runs.files import read_json, write_json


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


class DevScore(BaseModel):
    """A checkpoint's mean scores on the development items."""

    checkpoint: str
    conversation: float | None
    full: float | None
    n: int
    worse_in: list[str]
    """Where it is clearly worse than the base model."""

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

    def write(self, folder: Path) -> None:
        write_json(folder / "results.json", self.model_dump())

    @classmethod
    def read(cls, folder: Path) -> "Results":
        path = folder / "results.json"
        try:
            return cls.model_validate(read_json(path))
        except ValidationError as error:
            raise damaged(path, error) from None


def results_so_far(folder: Path) -> Results:
    """Also of a run that has written none yet."""
    return Results.read(folder) if (folder / "results.json").exists() else Results(rows=[], finished=False)
