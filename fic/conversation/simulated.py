"""A model as the user: it chooses the shard that fits the last reply, and says it in its own words."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from fic.conversation.prompts import prompt, quoted
from fic.conversation.users import Brief
from fic.conversation.views import MakeUser
from fic.core.errors import Fault
from fic.core.protocols import Model
from fic.core.records import Sampling, Shard, Transcript, Turn, user
from fic.core.seeds import derive
from fic.families.reading.fidelity import lost
from fic.families.reading.mentions import Words

SAMPLING = Sampling(temperature=1.0, max_tokens=1000)
TRIES = 3


def simulated_user(model: Model) -> MakeUser:
    return partial(SimulatedUser, model)


@dataclass(frozen=True)
class SimulatedUser:
    """Never lets two turns in a row pass without a shard, so n shards are out within 2n - 1 turns."""

    model: Model
    brief: Brief
    seed: int

    async def next(self, transcript: Transcript) -> Turn | None:
        given = self.brief.given(transcript)
        hidden = [shard for shard in self.brief.task.shards if shard not in given]
        if not hidden:
            return None
        if given:
            text, new = await self._choose(transcript, hidden)
            if new or transcript.exchanges[-1].turn.shard_ids:
                return replace(self.brief.turn(text, given, new), notes=self._notes(text, given, new))
        return self.brief.turn(self._say(hidden[:1]), given, hidden[:1])

    async def _choose(self, transcript: Transcript, hidden: list[Shard]) -> tuple[str, list[Shard]]:
        listed = [{"shard_id": shard.shard_id, "detail": self._say([shard])} for shard in hidden]
        request = prompt(
            "user",
            conversation=quoted(transcript.messages(), "user", "assistant"),
            hidden="\n".join(json.dumps(entry, ensure_ascii=False) for entry in listed),
        )
        for attempt in range(TRIES):
            seed = derive(self.seed, len(transcript.exchanges), attempt)
            reply = await self.model.reply([user(request)], SAMPLING, seed)
            if reply.stop == "overflow":
                raise Fault("the conversation outgrew the simulated user's context")
            if move := _move(reply.text, hidden):
                return move
        raise Fault(f"the simulated user gave no usable turn in {TRIES} tries: {reply.text[-80:]!r}")

    def _notes(self, text: str, given: list[Shard], new: list[Shard]) -> dict[str, bool]:
        """Whether the text drops something of its own shard, and whether it gives away a later one."""
        told = self._say([*given, *new])
        later = self._say([shard for shard in self.brief.task.shards if shard not in [*given, *new]])
        notes = {"leaked": self._lost(later, told) != self._lost(later, f"{told}\n{text}")}
        return {**notes, "distorted": bool(self._lost(self._say(new), text))} if new else notes

    def _lost(self, original: str, restated: str) -> list[str]:
        facts = self.brief.task.fields.get("facts")
        values = map(str, facts.values()) if isinstance(facts, dict) else ()
        before, after = Words(original), Words(restated)
        return lost(original, restated) + [v for v in values if before.find(v) and not after.find(v)]

    def _say(self, shards: Sequence[Shard]) -> str:
        return "\n".join(self.brief.family.say(self.brief.task, shard) for shard in shards)


def _move(text: str, hidden: list[Shard]) -> tuple[str, list[Shard]] | None:
    """The message and its shard, if any, from the last JSON object that names a hidden shard or none."""
    choices = {"None": [], **{str(shard.shard_id): [shard] for shard in hidden}}
    for brace in reversed(list(re.finditer(r'\{\s*"', text))):
        try:
            found = json.JSONDecoder(strict=False).raw_decode(text, brace.start())[0]
            message, new = found["message"].strip(), choices[str(found["shard_id"])]
        except (ValueError, KeyError, AttributeError, RecursionError):
            continue
        if message:
            return message, new
    return None
