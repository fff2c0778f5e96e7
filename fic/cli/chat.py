"""Talking to a model: the one turn loop, with a person as the user."""

from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fic.config.settings import Recipe
from fic.conversation.loop import play
from fic.core.errors import FicError
from fic.core.protocols import Episode
from fic.core.records import Reply, Transcript, Turn, system, user
from fic.models.roles import Roles
from fic.planning.checks import model_name


@dataclass(frozen=True)
class Person:
    """`listen` gives None when the person has left."""

    listen: Callable[[], str | None]
    show: Callable[[Reply], None]

    async def next(self, transcript: Transcript) -> Turn | None:
        if transcript.exchanges:
            self.show(transcript.exchanges[-1].reply)
        text = self.listen()
        return None if text is None else Turn(user(text))


async def chat(settings: Recipe, person: Person) -> None:
    opening = [system(settings.chat.system)] if settings.chat.system else []
    talk = Episode("chat", lambda _: person, opening)
    with TemporaryDirectory() as scratch:
        async with aclosing(Roles(settings)) as roles:
            model = roles.subject(model_name(settings, Path(scratch)))
            transcript = await play(talk, model, settings.eval.sampling, settings.seed)
    if transcript.error:
        raise FicError(f"The conversation ended: {transcript.error}")
    if transcript.exchanges and transcript.exchanges[-1].reply.stop == "overflow":
        person.show(transcript.exchanges[-1].reply)
