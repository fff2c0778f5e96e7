"""`conversations.jsonl`: every measured conversation, from which every result is computed."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from fic.core.records import Label, Message, Transcript
from fic.runs.files import Journal

STAGES = ("base", "warm_start", "trained")


class Key(NamedTuple):
    """What makes two conversations the same one."""

    stage: str
    task: str
    view: str
    task_id: str
    sample: int
    content: str
    """A digest of the item."""
    protocol: str
    """A digest of the settings that it is played and graded under."""


class Played(BaseModel):
    """One turn, but for its two messages."""

    shard_ids: list[int]
    complete: bool
    stop: str
    prompt_tokens: int
    reply_tokens: int
    reasoning: str
    label: Label | None
    score: float | None
    notes: dict[str, Any]


class Conversation(BaseModel):
    stage: str
    task: str
    view: str
    task_id: str
    sample: int
    content: str
    protocol: str
    shards: int | None = None
    messages: list[Message]
    turns: list[Played]
    measures: dict[str, float] = {}
    """Metrics that the turns alone do not give."""
    error: str | None = None

    @classmethod
    def of(cls, key: Key, transcript: Transcript, **more: Any) -> "Conversation":
        turns = [
            Played(
                shard_ids=e.turn.shard_ids,
                complete=e.turn.complete,
                stop=e.reply.stop,
                prompt_tokens=e.reply.prompt_tokens,
                reply_tokens=e.reply.reply_tokens,
                reasoning=e.reply.reasoning,
                label=e.verdict.label if e.verdict else None,
                score=e.verdict.score if e.verdict else None,
                notes=e.turn.notes | (e.verdict.notes if e.verdict else {}),
            )
            for e in transcript.exchanges
        ]
        return cls(
            **key._asdict(), messages=transcript.messages(), turns=turns, error=transcript.error, **more
        )

    @property
    def key(self) -> Key:
        return Key(*(getattr(self, name) for name in Key._fields))

    def replies(self) -> list[Message]:
        """The message of each turn's reply."""
        return self.messages[len(self.messages) - 2 * len(self.turns) + 1 :: 2]


def read_conversations(folder: Path) -> list[Conversation]:
    return [Conversation(**line) for line in Journal(folder / "conversations.jsonl")]


class Conversations:
    """The stored conversations that are among the `wanted`.

    Any other, and any that a fault ended, moves to `set_aside.jsonl`. It comes back if it is wanted again.
    """

    def __init__(self, folder: Path, wanted: Collection[Key]) -> None:
        self._journal, aside = Journal(folder / "conversations.jsonl"), Journal(folder / "set_aside.jsonl")
        current = read_conversations(folder)
        earlier = [Conversation(**line) for line in aside]
        self.held = {c.key: c for c in [*earlier, *current] if c.key in wanted and not c.error}
        self.unwanted = sum(c.key not in wanted for c in current)
        for conversation in current:
            if conversation.key not in self.held:
                aside.append(conversation.model_dump())
        if list(self.held.values()) != current:
            self._journal.rewrite(c.model_dump() for c in self.held.values())

    def add(self, conversation: Conversation) -> None:
        self._journal.append(conversation.model_dump())
        self.held[conversation.key] = conversation
