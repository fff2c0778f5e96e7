"""From a file's record to a task: its columns, id, family and shards."""

import re
from collections.abc import Iterator
from typing import Any

from fic.config.settings import Source
from fic.core.errors import FicError, suggest
from fic.core.records import Shard, Task
from fic.data.readers.records import Located, structure, unpacked
from fic.data.readers.tables import column_key

MAX_SHARDS = 1000
UNDECIDED = ""
"""The family of a task until the answers of its whole file have been seen."""

SPELLINGS = {"python": "code", "apis": "actions"}
"""What Lost in Conversation's logs call two of the families."""

SIGNATURES = [
    ("math", ["modified_shard"]),
    ("database", ["reference_sql"]),
    ("actions", ["function", "fully_specified_question"]),
    ("code", ["public_test_cases"]),
    ("code", ["test_list"]),
    ("code", ["entry_point", "test"]),
    ("data2text", ["table_html"]),
    ("translation", ["document_de"]),
    ("summary", ["documents", "insights"]),
]
"""The keys that give away the family of a record that names none."""

KEYS = ("task", "shards", "facts", "intent", "mr", "messages", "conversations", "tools")
SHARD_KEYS = ("shard", "shard_text", "shard_id")


def blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def respelt(record: dict[str, Any]) -> dict[str, Any]:
    """With each key spelt as a column's is. Of `_id` and `id`, the one that was so already counts."""
    plain = {key: value for key, value in record.items() if column_key(key) == key}
    return {column_key(key): value for key, value in record.items()} | plain


def filled(record: dict[str, Any]) -> dict[str, Any]:
    """`respelt`, without the keys that are blank."""
    return respelt({key: value for key, value in record.items() if not blank(value)})


def identifier(where: str, value: Any, position: int) -> str:
    """An id as text. Without one, the record's position from 0."""
    if blank(value):
        return str(position)
    if isinstance(value, list | dict):
        raise FicError(f"{where}: the id is a {type(value).__name__}. Give text or a number.")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def reached(record: dict[str, Any], name: str) -> Any:
    """The value of a column in any spelling, or of a part of one, as in `reward.answer` or `turns.0`."""
    if name in record:
        return record[name]
    if column_key(name) in (spelt := respelt(record)) or "." not in name:
        return spelt.get(column_key(name))
    column, _, rest = name.partition(".")
    value = structure(reached(record, column))
    if isinstance(value, list):
        value = {str(place): item for place, item in enumerate(value)}
    return reached(value, rest) if isinstance(value, dict) else None


def paths(value: Any) -> Iterator[str]:
    """The names by which `reached` finds what is no object. Of a list of objects, those in the first."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = {"0": value[0]}
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from [f"{key}.{path}" for path in paths(item)] or [key]


def with_standard_keys(records: list[Located], source: Source) -> list[Located]:
    """The records with fic's own keys for columns that `source` names or the file spells otherwise."""
    columns = dict.fromkeys(key for _, record in records for key in record)
    spelt = {column_key(column): column for column in columns}
    named = {"question": source.question, "answer": source.answer, "task_id": source.id}
    renames: dict[str, str] = {}
    parts: dict[str, str] = {}
    for key, wanted in (named | {key: key for key in KEYS}).items():
        found = wanted if wanted in columns else spelt.get(column_key(wanted))
        if found is None and wanted != key:
            if all(reached(record, wanted) is None for _, record in records):
                # An object is no answer, so a hint names its parts.
                first = records[0][1]
                whole = {column for column in columns if not isinstance(first.get(column), dict)}
                inner = paths({column: value for column, value in first.items() if column not in whole})
                raise FicError(f"{source.path} has no column '{wanted}'. {suggest(wanted, {*whole, *inner})}")
            parts[key] = wanted
        if found is not None and (wanted != key or found not in renames.values()):
            renames[key] = found
    replaced = {*renames, *renames.values(), *parts}
    return [
        (
            where,
            {key: record[column] for key, column in renames.items() if column in record}
            | {key: reached(record, name) for key, name in parts.items()}
            | {key: value for key, value in record.items() if key not in replaced},
        )
        for where, record in records
    ]


def request(task: Task) -> str | None:
    """The single-turn request as plain text, where the task has one."""
    for key in ("question", "fully_specified_question", "question_content"):
        value = task.fields.get(key)
        if isinstance(value, list):  # BFCL: turns, each a list of messages
            messages = [m for turn in value for m in (turn if isinstance(turn, list) else [turn])]
            said = [m.get("content") for m in messages if isinstance(m, dict) and m.get("role") == "user"]
            value = "\n".join(text for text in said if isinstance(text, str))
        if isinstance(value, str) and value.strip():
            return value
    return None


def to_task(where: str, record: dict[str, Any], position: int, default_family: str | None) -> Task:
    fields = {key: value for key, value in record.items() if key not in ("task_id", "task", "shards")}
    family = _family(where, record, default_family)
    if isinstance(flag := fields.get("open_ended"), str):  # as a table has it
        del fields["open_ended"]
        fields |= {} if blank(flag) else {"open_ended": flag.lower() not in ("no", "false", "off", "0")}
    shards = _shards(where, unpacked(where, "shards", record.get("shards")), family)
    task = Task(identifier(where, record.get("task_id"), position), family, shards, fields)
    if not shards and request(task) is None:
        raise FicError(f"{where} has no text under 'question', and no 'shards'. Fill one in or remove it.")
    return task


def signature(record: dict[str, Any]) -> str | None:
    return next((name for name, keys in SIGNATURES if not any(blank(record.get(key)) for key in keys)), None)


def _family(where: str, record: dict[str, Any], default: str | None) -> str:
    named = record.get("task")
    if not blank(named):
        if not isinstance(named, str):
            raise FicError(f"{where}: 'task' is not text. Give the name of a task family, such as math.")
        return SPELLINGS.get(named.strip(), named.strip())
    return default or signature(record) or UNDECIDED


def _shards(where: str, given: Any, family: str) -> tuple[Shard, ...]:
    if blank(given):
        return ()
    if not isinstance(given, list) or not given:
        raise FicError(f"{where}: 'shards' is empty or is not a list. List the shards, or remove the key.")
    if len(given) > MAX_SHARDS:
        raise FicError(f"{where} has {len(given)} shards, over the limit of {MAX_SHARDS}. Merge some.")
    shards: dict[int, Shard] = {}
    for number, item in enumerate(given, 1):
        shard = _shard(f"{where}, shard {number}", item, number)
        if blank(shard.text) and family == "translation" and 1 < number == len(given):
            continue  # two of the published documents end in one
        # A summary's shards point at documents and say nothing themselves.
        if blank(shard.text) and family != "summary":
            raise FicError(f"{where}, shard {number} has no text. Give it under 'shard', or remove it.")
        if shards.setdefault(shard.shard_id, shard) is not shard:
            raise FicError(f"{where}: the shard_id {shard.shard_id} appears twice. Give each its own.")
    return tuple(shards.values())


def _shard(where: str, item: Any, number: int) -> Shard:
    given = item if isinstance(item, dict) else {"shard": item}
    extra = {key: value for key, value in given.items() if column_key(key) not in SHARD_KEYS}
    own = filled(given)
    text = own.get("shard", own.get("shard_text", ""))
    if not isinstance(text, str):
        raise FicError(f"{where} is not text. Put it in quotes.")
    shard_id = identifier(where, own.get("shard_id"), number)
    if not re.fullmatch(r"-?\d{1,18}", shard_id):
        raise FicError(f"{where}: the shard_id '{shard_id}' is not a whole number. Number the shards from 1.")
    return Shard(int(shard_id), text, extra)
