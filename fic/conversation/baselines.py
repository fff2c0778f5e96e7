"""Remedies that need no training. Each wraps the episode or the model; the transcript stays the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fic.config.settings import Baseline
from fic.conversation.prompts import prompt
from fic.conversation.rewriting import rewrite
from fic.conversation.users import Brief
from fic.core.protocols import Episode, Grader, Model, User
from fic.core.records import Message, Reply, Sampling, Tool, Transcript, Turn, Verdict, system, user
from fic.core.seeds import derive

GO_ON = "Go on."


def with_baseline(name: Baseline, model: Model, episode: Episode, brief: Brief) -> tuple[Episode, Model]:
    """What to play in place of the `sharded` `episode` and of `model`."""
    match name:
        case "wait":
            texts = [*(message["content"] for message in brief.opening()), prompt("wait")]
            return replace(episode, opening=[system("\n\n".join(texts))]), model
        case "user_turns":
            return episode, _UserTurns(model)
        case "rewrite":
            return episode, _Rewriting(model)
        case "go_on":
            marked = replace(
                episode,
                make_user=lambda seed: _Marking(episode.make_user(seed)),
                grader=_when_complete(episode.grader) if episode.grader else None,
            )
            return marked, _GoOn(model)


def _user_texts(messages: Sequence[Message]) -> list[str]:
    return [message["content"] for message in messages if message["role"] == "user"]


def _one_turn(messages: Sequence[Message], texts: Sequence[str]) -> list[Message]:
    """Joined, since many chat templates refuse two user messages in a row."""
    return [*(message for message in messages if message["role"] == "system"), user("\n\n".join(texts))]


@dataclass(frozen=True)
class _UserTurns:
    inner: Model

    async def reply(
        self, messages: Sequence[Message], sampling: Sampling, seed: int, tools: Sequence[Tool] = ()
    ) -> Reply:
        return await self.inner.reply(_one_turn(messages, _user_texts(messages)), sampling, seed, tools)


@dataclass(frozen=True)
class _Rewriting:
    inner: Model

    async def reply(
        self, messages: Sequence[Message], sampling: Sampling, seed: int, tools: Sequence[Tool] = ()
    ) -> Reply:
        texts = _user_texts(messages)
        if len(texts) == 1:
            return await self.inner.reply(messages, sampling, seed, tools)
        request = await rewrite(self.inner, messages, sampling, derive(seed, "rewrite"), with_replies=False)
        if request.text and request.stop == "stop":  # one that was cut short has lost the latest turns
            texts = [request.text]
        reply = await self.inner.reply(_one_turn(messages, texts), sampling, seed, tools)
        return replace(
            reply,
            prompt_tokens=request.prompt_tokens + reply.prompt_tokens,
            reply_tokens=request.reply_tokens + reply.reply_tokens,
        )


class _Unfinished(Message):
    """A message after which more will come. A model sees only messages, so the mark must be on them."""


@dataclass(frozen=True)
class _Marking:
    inner: User

    async def next(self, transcript: Transcript) -> Turn | None:
        turn = await self.inner.next(transcript)
        return replace(turn, message=_Unfinished(turn.message)) if turn and not turn.complete else turn


@dataclass(frozen=True)
class _GoOn:
    inner: Model

    async def reply(
        self, messages: Sequence[Message], sampling: Sampling, seed: int, tools: Sequence[Tool] = ()
    ) -> Reply:
        if isinstance(messages[-1], _Unfinished):
            return Reply(GO_ON)
        return await self.inner.reply(messages, sampling, seed, tools)


def _when_complete(grader: Grader) -> Grader:
    async def grade(transcript: Transcript) -> Verdict:
        return await grader(transcript) if transcript.exchanges[-1].turn.complete else Verdict("discussion")

    return grade
