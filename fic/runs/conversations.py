"""`conversations.jsonl`: every measured conversation, from which every result is computed."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from fic.core.counts import Count
from fic.core.records import Label, Message, Transcript
from fic.runs import distributed
from fic.runs.files import Journal, remove
from fic.runs.ranks import rank

STAGES = ("base", "warm_start", "trained")
_PART = "conversations.rank-{}.jsonl"
KEPT = "conversations.jsonl.gz"
"""What `eval/keep.py` leaves of them: every verdict and count, and no text."""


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
    form: str = ""
    """Which it is, where a suite plays an item in several ways in one view."""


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
    form: str = ""
    shards: int | None = None
    messages: list[Message]
    turns: list[Played]
    measures: dict[str, float] = {}
    """Metrics that the turns alone do not give."""
    counts: list[Count] = []
    """What it adds to the metrics of its suite."""
    findings: list[dict[str, Any]] = []
    """What a search found, as items of its suite."""
    error: str | None = None
    outage: bool = False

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
        more |= {"error": transcript.error, "outage": transcript.outage}
        return cls(**key._asdict(), messages=transcript.messages(), turns=turns, **more)

    @property
    def key(self) -> Key:
        return Key(*(getattr(self, name) for name in Key._fields))

    def replies(self) -> list[Message]:
        """The message of each turn's reply."""
        return self.messages[len(self.messages) - 2 * len(self.turns) + 1 :: 2]


def read_conversations(folder: Path) -> list[Conversation]:
    return [Conversation(**line) for name in ("conversations.jsonl", KEPT) for line in Journal(folder / name)]


class Conversations:
    """The stored conversations that are among the `wanted`.

    Any other, and any that a fault ended, moves to `set_aside.jsonl`. It comes back if it is wanted again.
    Ranks after the first write to a file each, which `merge` or the next run empties into the common one.
    """

    def __init__(self, folder: Path, wanted: Collection[Key]) -> None:
        self._journal = Journal(folder / (_PART.format(rank()) if rank() else "conversations.jsonl"))
        self._new: list[Conversation] = []
        self.held, self.unwanted = distributed.first(lambda: self._sort_out(folder, wanted))

    def _sort_out(self, folder: Path, wanted: Collection[Key]) -> tuple[dict[Key, Conversation], int]:
        aside, parts = Journal(folder / "set_aside.jsonl"), sorted(folder.glob(_PART.format("*")))
        common = read_conversations(folder)
        current = common + [Conversation(**line) for part in parts for line in Journal(part)]
        earlier = [Conversation(**line) for line in aside]
        held = {c.key: c for c in [*earlier, *current] if c.key in wanted and not c.error}
        there = {(c.key, c.error) for c in earlier}
        for conversation in current:
            if conversation.key not in held and (conversation.key, conversation.error) not in there:
                there.add((conversation.key, conversation.error))
                aside.append(conversation.model_dump())
        if list(held.values()) != common:
            self._journal.rewrite(c.model_dump() for c in held.values())
        for part in parts:
            remove(part)
        return held, len({c.key for c in current if c.key not in wanted})

    def add(self, conversation: Conversation) -> None:
        self._journal.append(conversation.model_dump())
        self._new.append(conversation)

    def merge(self) -> None:
        """Bring together what the ranks have added, in `held` and in the common file."""
        shares, self._new = distributed.share(self._new), []
        self.held |= {c.key: c for share in shares for c in share}
        if any(shares[1:]):
            distributed.first(lambda: self._journal.rewrite(c.model_dump() for c in self.held.values()))
            if rank():
                remove(self._journal.path)
