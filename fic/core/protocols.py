"""The seams: a model, a user, and an episode that joins a user to a grader."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from fic.core.records import Message, Reply, Sampling, Tool, Transcript, Turn, Verdict


class Model(Protocol):
    async def reply(
        self, messages: Sequence[Message], sampling: Sampling, seed: int, tools: Sequence[Tool] = ()
    ) -> Reply:
        """Answer as if this were the only conversation; batching is the model's business.

        Raises `Fault` when this one request is lost, and `FicError` when every request would be.
        """


class User(Protocol):
    async def next(self, transcript: Transcript) -> Turn | None:
        """The next turn, or None to end the conversation."""


Grader = Callable[[Transcript], Awaitable[Verdict]]
"""Gives the verdict on the last reply of a transcript."""


@dataclass(frozen=True)
class Episode:
    """All that is needed to play one conversation. `make_user` takes a seed."""

    episode_id: str
    make_user: Callable[[int], User]
    opening: list[Message] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    grader: Grader | None = None
