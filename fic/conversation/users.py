"""Users who bring out a task's shards: by script, and in the views that build on any such user."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fic.core.protocols import User
from fic.core.records import Message, Shard, Task, Transcript, Turn, system, user
from fic.families.base import Family


@dataclass(frozen=True)
class Brief:
    """A task as a user knows it, and the turns in which any user may give it."""

    task: Task
    family: Family
    system: str | None = None
    """Replaces the family's system prompt."""
    teacher_reads_full: bool = True

    @property
    def open_ended(self) -> bool:
        return bool(self.task.fields.get("open_ended", self.family.open_ended))

    def opening(self) -> list[Message]:
        text = self.family.system(self.task) if self.system is None else self.system
        text = "\n\n".join(filter(None, [text, self.task.fields.get("system_prompt")]))
        return [system(text)] if text else []

    def concat(self, shards: Sequence[Shard]) -> str:
        return self.family.concat(self.task, shards)

    def turn(self, text: str, given: Sequence[Shard], new: Sequence[Shard]) -> Turn:
        """The turn that says `text`, which adds the `new` shards to those `given` before."""
        known = {shard.shard_id: shard for shard in [*given, *new]}
        told = [known[shard.shard_id] for shard in self.task.shards if shard.shard_id in known]
        complete = told == list(self.task.shards)
        full = self.family.full(self.task) if complete and self.teacher_reads_full else None
        return Turn(
            user(text),
            [*self.opening(), user(full or self.concat(told))],
            learn=complete or self.open_ended,
            complete=complete,
            shard_ids=[shard.shard_id for shard in new],
        )

    def turns(self, groups: Sequence[Sequence[Shard]]) -> list[Turn]:
        """A turn for each group of shards, verbatim. A shard given again replaces its earlier version."""
        turns, given = [], list[Shard]()
        for group in groups:
            # A line each, as a shard need not end in a full stop: "he has 20" and "5 are red".
            text = "\n".join(self.family.say(self.task, shard) for shard in group)
            turns.append(self.turn(text, given, group))
            given += group
        return turns

    def given(self, transcript: Transcript) -> list[Shard]:
        """The shards given so far, in the order of their telling."""
        shards = {shard.shard_id: shard for shard in self.task.shards}
        return [shards[i] for exchange in transcript.exchanges for i in exchange.turn.shard_ids]


@dataclass(frozen=True)
class ScriptedUser:
    turns: Sequence[Turn]

    async def next(self, transcript: Transcript) -> Turn | None:
        played = len(transcript.exchanges)
        return self.turns[played] if played < len(self.turns) else None


@dataclass(frozen=True)
class Recap:
    """Once `inner` has finished, repeats every shard and asks for another try."""

    inner: User
    brief: Brief

    async def next(self, transcript: Transcript) -> Turn | None:
        if transcript.exchanges and transcript.exchanges[-1].turn.notes.get("recap"):
            return None
        shards = self.brief.task.shards
        text = f"Here is all of it again:\n{self.brief.concat(shards)}\n\nNow please try once more."
        return await self.inner.next(transcript) or replace(
            self.brief.turn(text, shards, []), notes={"recap": True}
        )


@dataclass(frozen=True)
class Snowball:
    """Repeats the shards so far before each turn of `inner`."""

    inner: User
    brief: Brief

    async def next(self, transcript: Transcript) -> Turn | None:
        turn, given = await self.inner.next(transcript), self.brief.given(transcript)
        if not turn or not given:
            return turn
        text = f"So far I have said:\n{self.brief.concat(given)}\n\nAnd now: {turn.message['content']}"
        return replace(turn, message=user(text))
