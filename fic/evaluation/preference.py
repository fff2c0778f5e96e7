"""A judge's choice between two models' stored replies to the same chat logs."""

from collections.abc import Sequence
from contextlib import aclosing

from fic.config.settings import Grading, Recipe
from fic.conversation.loop import each
from fic.core.errors import Fault, FicError
from fic.core.records import LOGS, Task
from fic.families.logs import preference
from fic.models.roles import Roles
from fic.runs.conversations import Conversation
from fic.runs.progress import Progress, log

METRIC = "preference"


def _place(conversation: Conversation) -> tuple[str, str, int]:
    return conversation.task_id, conversation.content, conversation.sample


def _with_replies(conversations: Sequence[Conversation]) -> dict[tuple[str, str, int], Conversation]:
    """A kept run has no text."""
    return {_place(c): c for c in conversations if c.task == LOGS and c.messages and not c.error}


async def judged(judge: str, old: Sequence[Conversation], new: Sequence[Conversation]) -> list[Conversation]:
    """`new`, with the preference for each reply over that of `old`. One with no verdict counts as lost."""
    rivals = _with_replies(old)
    paired = [c for place, c in _with_replies(new).items() if place in rivals]
    if not paired:
        raise FicError(
            "--judge chooses between two replies to a chat log, and the folders share none. "
            "Measure both on the same logs, or leave it out."
        )

    async def one(played: Conversation) -> Conversation:
        *history, reply = played.messages
        task = Task(played.task_id, LOGS, (), {"history": history})
        try:
            share = await preference(model, task, reply, rivals[_place(played)].messages[-1])
        except Fault as fault:
            return played.model_copy(update={"error": str(fault)})
        finally:
            bar.advance()
        return played.model_copy(update={"measures": played.measures | {METRIC: share}})

    async with aclosing(Roles(Recipe(model="", grading=Grading(judge=judge)))) as roles:
        model = roles[judge]
        with Progress("judge, pairs of replies", len(paired)) as bar:
            done = {id(played): found for played, found in zip(paired, await each(one, paired), strict=True)}
    if errors := [c.error for c in done.values() if c.error]:
        lost = f"{len(errors)} of {len(paired)} pairs of replies got no verdict. The first: {errors[0]}"
        if len(errors) == len(paired):
            raise FicError(lost)
        log.warning("%s", lost)
    return [done.get(id(c)) or _unjudged(c) for c in new]


def _unjudged(played: Conversation) -> Conversation:
    """A run that trained may hold a preference over its own base model, which is another question."""
    return played.model_copy(update={"measures": {k: v for k, v in played.measures.items() if k != METRIC}})
