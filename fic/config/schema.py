"""What recipes and stored files are built from, and how one that does not fit is told."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from fic.core.errors import FicError

Share = Annotated[float, Field(ge=0, le=1)]

T = TypeVar("T")


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Many = Annotated[list[T], BeforeValidator(lambda value: [] if value is None else listed(value))]
"""A list, which may be given as its one value, or as `null` if it has none."""


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", validate_default=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


def dotted(tree: Any, prefix: str = "") -> dict[str, Any]:
    """A tree's values by dotted key."""
    if not isinstance(tree, dict):
        return {prefix: tree}
    branches = (dotted(branch, f"{prefix}.{key}".lstrip(".")) for key, branch in tree.items())
    return {key: value for branch in branches for key, value in branch.items()}


def first_problem(error: ValidationError) -> ErrorDetails:
    """A misspelt key goes first, as it explains the missing one that it was meant to be."""
    return min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")


def told(problem: ErrorDetails) -> str:
    """The dotted key, if there is one, and what is wrong with it."""
    key = ".".join(map(str, problem["loc"]))
    return f"{key and key + ': '}{problem['msg'].removeprefix('Value error, ')}"


def damaged(where: object, error: ValidationError) -> FicError:
    return FicError(f"{where} is damaged at {told(first_problem(error))}.")
