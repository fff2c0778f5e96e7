"""The recipe schema. Each key's docstring is its entry in docs/recipes.md."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, model_validator


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Source(Settings):
    """Where tasks come from. A plain string stands for `path`."""

    path: str
    """A built-in name, a file, or a hub data set."""
    limit: PositiveInt | None = None
    """Use the first so many items of each family."""
    family: str | None = None
    """Keep this family's items alone, and give it to items that name none."""
    question: str = "question"
    """The column that holds the single-turn request."""
    answer: str = "answer"
    """The column that holds the reference answer."""
    id: str = "task_id"
    """The column that holds the id."""
    sharder: str | None = None
    """For items without shards: `sentence`, `field` or a model. By default, `field` for records and
    `sentence` for text."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value


class OwnFamily(Settings):
    """A task family of the user's own. Give exactly one of `function`, `exact` and `rubric`."""

    function: str | None = None
    """`FILE.py:NAME` or `MODULE:NAME`: takes the task's record and the reply, returns a score from 0 to 1."""
    exact: bool = False
    """Score 1 where the reply is the task's `answer`."""
    rubric: str | None = None
    """What the judge is to look for."""
    system: str | None = None
    """The family's system prompt."""
    open_ended: bool = False
    """Nothing shows when a task is complete, so the right reply is always the best answer so far."""

    @model_validator(mode="after")
    def _one_grader(self) -> "OwnFamily":
        if [bool(self.function), self.exact, bool(self.rubric)].count(True) != 1:
            raise ValueError("give exactly one of function, exact and rubric")
        return self


class Grading(Settings):
    judge: str | None = None
    """The model that grades `summary` and rubrics."""
    databases: Path | None = None
    """The folder that holds `DB_ID/DB_ID.sqlite`."""
    timeout: PositiveFloat = 10
    """Seconds allowed to a reply's code or query."""
    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    """Where a model's Python runs. `none` runs it with your own rights."""
    families: dict[str, OwnFamily] = {}
    """Your own task families, by name."""
