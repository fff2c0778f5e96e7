"""`divergences/`: how far each reply token of a few measured conversations lies from the teacher.

A conversation has a file to itself, which the rank that plays it writes before it stores the conversation.
So there is nothing to merge or to resume, and `conversations.jsonl` is the same with them and without.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel

from fic.core.records import Message
from fic.core.seeds import digest
from fic.runs.conversations import Key
from fic.runs.files import read_json, write_json

FOLDER = "divergences"


class TokenDivergences(BaseModel):
    """One reply."""

    teacher_view: list[Message]
    tokens: list[tuple[str, float]]
    """Each token's text, and KL(student‖teacher) in nats where it was drawn."""


class Divergences(BaseModel):
    said: str
    """A digest of the messages, as a conversation that is played again may go otherwise."""
    turns: list[TokenDivergences | None]


def chosen(keys: Iterable[Key], count: int) -> set[Key]:
    """The first `count` conversations of several turns, in each stage and task."""
    groups = defaultdict(list)
    for key in keys:
        if key.view in ("sharded", "multi_turn") and key.sample == 0:
            groups[key.stage, key.task].append(key)
    return {key for group in groups.values() for key in group[:count]}


def file_name(key: Key) -> str:
    return f"{digest(key)[:16]}.json"


def write_divergences(
    folder: Path, key: Key, messages: Sequence[Message], turns: list[TokenDivergences | None]
) -> None:
    write_json(folder / FOLDER / file_name(key), Divergences(said=digest(messages), turns=turns).model_dump())


def copy_divergences(folder: Path, key: Key, new_key: Key) -> None:
    if (path := folder / FOLDER / file_name(key)).exists():
        write_json(path.with_name(file_name(new_key)), read_json(path))
