"""A system prompt put before an episode's own, in the conversation and in its single-turn views."""

from dataclasses import dataclass, replace

from fic.core.protocols import Episode, User
from fic.core.records import Message, Transcript, Turn, system


def under_system(text: str | None, episode: Episode) -> Episode:
    if not text:
        return episode
    return replace(
        episode,
        opening=_led(text, episode.opening),
        make_user=lambda seed: _Led(text, episode.make_user(seed)),
    )


def _led(text: str, messages: list[Message]) -> list[Message]:
    """Joined, since many chat templates allow one system message."""
    own = [message["content"] for message in messages[:1] if message["role"] == "system"]
    return [system("\n\n".join([text, *own])), *messages[len(own) :]]


@dataclass(frozen=True)
class _Led:
    text: str
    inner: User

    async def next(self, transcript: Transcript) -> Turn | None:
        turn = await self.inner.next(transcript)
        return (
            replace(turn, single_turn=_led(self.text, turn.single_turn))
            if turn and turn.single_turn
            else turn
        )
