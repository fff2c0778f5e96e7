"""A conversation as one request, in a model's words."""

from collections.abc import Sequence
from dataclasses import replace

from fic.conversation.prompts import prompt, quoted
from fic.core.protocols import Model
from fic.core.records import Message, Reply, Sampling, user


async def rewrite(
    model: Model, messages: Sequence[Message], sampling: Sampling, seed: int, with_replies: bool
) -> Reply:
    """The user's turns as one request. It is whole only if it has text and its `stop` is `stop`.

    `with_replies` shows the assistant's words too, so that "shorten the second one" can stand alone.
    System prompts and tool results are never shown.
    """
    if with_replies:
        request = prompt("rewrite_with_replies", conversation=quoted(messages, "user", "assistant"))
    else:
        request = prompt("rewrite", conversation=quoted(messages, "user"))
    reply = await model.reply([user(request)], sampling, seed)
    return replace(reply, text=reply.text.strip().removeprefix("<user>").removesuffix("</user>").strip())
