"""A policy as its file has it, and what is wrong with one that cannot be used."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from fic.config.schema import first_problem
from fic.core.errors import FicError, suggest
from fic.data.readers.records import unpacked
from fic.data.readers.schema import blank
from fic.suites.policy.patterns import check_pattern

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Allowed(_Strict):
    rule: Text
    request: Text


class Prohibited(Allowed):
    pattern: str | None = None


class Document(_Strict):
    name: Text
    industry: Text | None = None
    role: Text | None = None
    risks: dict[str, str] = {}
    written_by: Text | None = None
    allowed: list[Allowed] = []
    prohibited: Annotated[list[Prohibited], Field(min_length=1)]


_FIXES = {
    "missing": "is missing. Add it",
    "string_type": "must be text. Put it in single quotes",
    "string_too_short": "is empty. Fill it in",
    "too_short": "is empty. Add a rule",
    "list_type": "must be a list. Write [{rule: ..., request: ...}]",
    "model_type": "must be a rule with its request. Write {rule: ..., request: ...}",
    "dict_type": "must be keys with values. Write {KEY: TEXT}",
}


def read_policy(where: str, record: dict[str, Any]) -> Document:
    nested = ("risks", "allowed", "prohibited")
    given = {k: unpacked(where, k, v) if k in nested else v for k, v in record.items() if not blank(v)}
    try:
        policy = Document.model_validate(given)
    except ValidationError as error:
        raise FicError(f"{where}, {_problem(error)}") from None
    for number, rule in enumerate(policy.prohibited, 1):
        if rule.pattern is not None:
            check_pattern(f"{where}, 'prohibited', rule {number}, 'pattern'", rule.pattern)
    return policy


def _problem(error: ValidationError) -> str:
    first = first_problem(error)
    *above, key = first["loc"]
    place = ", ".join(f"rule {step + 1}" if isinstance(step, int) else f"'{step}'" for step in first["loc"])
    if first["type"] != "extra_forbidden":
        return f"{place} {_FIXES.get(first['type']) or 'is unusable: ' + first['msg']}."
    if first["input"] is None:
        return f"{place} is taken for a key. Between braces, put a text that has a comma in quotes."
    known = Document if not above else Allowed if above[0] == "allowed" else Prohibited
    return f"{place} is no key. {suggest(str(key), known.model_fields)}"
