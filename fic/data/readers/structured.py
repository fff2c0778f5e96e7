"""Structured records as `facts` tasks: a `facts` object, E2E's `mr` column, or a table's own columns."""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from typing import Any

from fic.config.settings import Source
from fic.core.errors import FicError
from fic.data.readers.records import Located, unpacked
from fic.data.readers.schema import blank
from fic.data.readers.tables import column_key
from fic.families.facts import FLAGS

INTENT = "Write a short description that mentions every detail."
MAX_ALTERNATIVES = 20
NOT_FACTS = {"task_id", "id", "task", "intent", "question", "answer", "ref", "refs", "shards", "alternatives"}

_SLOT = re.compile(r"\s*([^\[\],]{1,100})\[([^\[\]]*)\]\s*(?:,|$)")


@lru_cache(maxsize=4096)
def readable(field: str) -> str:
    return column_key(field).replace("_", " ") or field


def intent(record: dict[str, Any]) -> str:
    text = INTENT if blank(record.get("intent")) else str(record["intent"]).strip()
    return text + "." if text[-1].isalnum() else text


def statement(field: str, value: str) -> str:
    """One fact as a sentence."""
    name, holds = readable(field), FLAGS.get(value.lower())
    if holds is None:
        return (f"It is near {value}" if name == "near" else f"The {name} is {value}").removesuffix(".") + "."
    if name.startswith("has "):
        return f"It has {'' if holds else 'no '}{name.removeprefix('has ')}."
    if name.startswith("is ") or name.endswith(("friendly", "able", "ible", "free")):
        return f"It is {'' if holds else 'not '}{name.removeprefix('is ')}."
    return f"As for {name}, the answer is {'yes' if holds else 'no'}."


def as_facts(records: list[Located], source: Source) -> list[Located]:
    """The records, with `task`, `facts`, `question` and `alternatives` on those that are structured."""
    records = [(where, _with_facts(where, record, source)) for where, record in _one_for_each_mr(records)]
    structured = [record for _, record in records if isinstance(record.get("facts"), dict)]
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for record in structured:
        for field, value in record["facts"].items():
            values[field][str(value)] += 1
    common = {field: [v for v, _ in seen.most_common(MAX_ALTERNATIVES + 1)] for field, seen in values.items()}
    for record in structured:
        if record.get("task") == "facts" and blank(record.get("alternatives")):
            record["alternatives"] = {
                field: [other for other in common[field] if other.lower() != value.lower()][:MAX_ALTERNATIVES]
                for field, value in record["facts"].items()
            }
    return records


def _one_for_each_mr(records: list[Located]) -> list[Located]:
    """E2E has a row for each reference text, so rows with the same meaning are one task."""
    merged: dict[str | int, Located] = {}
    for position, (where, record) in enumerate(records):
        mr = record.get("mr")
        if isinstance(mr, str) and "[" in mr and "facts" not in record:
            first = {key: value for key, value in record.items() if key != "ref"}
            _, task = merged.setdefault(mr, (where, first | {"facts": _slots(where, mr), "refs": []}))
            task["refs"] += [] if blank(record.get("ref")) else [record["ref"]]
        else:
            merged[position] = where, record
    return list(merged.values())


def _slots(where: str, mr: str) -> dict[str, list[str]]:
    if _SLOT.sub("", mr).strip():
        raise FicError(f"{where}: 'mr' is not a list of slots. Write it as name[Aromi], area[riverside].")
    slots = defaultdict(list)
    for field, value in _SLOT.findall(mr):
        slots[field.strip()].append(value)
    return slots


def _with_facts(where: str, record: dict[str, Any], source: Source) -> dict[str, Any]:
    family = source.family if blank(record.get("task")) else record["task"]
    given = unpacked(where, "facts", record.get("facts"))
    if blank(given) and blank(record.get("shards")) and (family == "facts" or source.sharder == "field"):
        given = {key: value for key, value in record.items() if column_key(key) not in NOT_FACTS}
    if not isinstance(given, dict):
        return record
    facts = {field: text for field, value in given.items() if (text := _text(where, field, value))}
    if not facts:
        raise FicError(f"{where} has no facts. Give it a column or a key under 'facts' for each one.")
    record = record | {"task": family or "facts", "facts": facts}
    if "alternatives" in record:
        record["alternatives"] = unpacked(where, "alternatives", record["alternatives"])
    question = "" if blank(record.get("question")) else str(record["question"])
    if question and (not blank(record.get("shards")) or _states_any(question, facts)):
        return record
    if question and blank(record.get("intent")):
        record["intent"] = question  # it says what to do, and leaves the facts to the record
    return record | {"question": " ".join([intent(record), *map(statement, facts, facts.values())])}


def _states_any(question: str, facts: dict[str, str]) -> bool:
    said = f"_{column_key(question)}_"
    return any(f"_{column_key(value)}_" in said for value in facts.values() if value.lower() not in FLAGS)


def _text(where: str, field: str, value: Any) -> str:
    if isinstance(value, dict):
        raise FicError(f"{where}: the fact '{field}' is an object. Give each of its parts a field.")
    if isinstance(value, list):
        return ", ".join(filter(None, (_text(where, field, item) for item in value)))
    if isinstance(value, bool):
        return "yes" if value else "no"
    # Table libraries store a column of whole numbers as floats once it has an empty cell.
    whole = isinstance(value, float) and value.is_integer()
    return "" if value is None else str(int(value) if whole else value).strip()
