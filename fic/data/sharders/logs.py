"""Chat logs as tasks: a logged history up to one reply, and the same as a single turn."""

import random
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate

from fic.conversation.loop import each
from fic.conversation.rewriting import rewrite
from fic.core.errors import Fault, Outage
from fic.core.protocols import Model
from fic.core.records import LOGS, ChatLog, Message, Sampling, Shard, Task, Tool
from fic.core.seeds import derive, digest
from fic.data.readers.logs import DUPLICATE
from fic.data.sharders.checks import NO_REPLY, SERVER_DOWN
from fic.families.reading.fidelity import lost

Fits = Callable[[list[Message], list[Tool]], bool]
"""Whether a history leaves room for a reply. Raises `Fault` where the chat template refuses it."""

# Phrases that mean nothing without the assistant's words.
_POINTS_BACK = re.compile(
    r"\b(?:the (?:first|second|third|fourth|fifth|last|other|previous)"
    r" (?:one|option|point|suggestion|version|idea)"
    r"|(?:option|number|step|point) \d\b|(?:that|this|these|those) ones?|the (?:former|latter|above)"
    r"|you (?:just )?(?:said|say|wrote|mentioned|suggested|gave|listed|mean)"
    r"|your (?:last |previous )?(?:answer|reply|response|suggestion|code|list|version))\b",
    re.IGNORECASE,
)
_SHORT_ANSWER = re.compile(
    r"\W*(?:yes|yeah|yep|no|nope|ok|okay|sure|why|continue|go on|more)\b", re.IGNORECASE
)
_EDITS = re.compile(
    r"\b(?:make|shorten|expand|rewrite|rephrase|translate|explain|summari[sz]e|fix|change|do|book|simplify)"
    r" (?:it|that|this|them|those)\b",
    re.IGNORECASE,
)


def _requests(messages: Sequence[Message]) -> list[str]:
    return [message["content"] for message in messages if message["role"] == "user" and message["content"]]


def leans(task: Task) -> bool:
    """Whether a later turn of the user's rests on what the assistant wrote."""
    later = [shard.text for shard in task.shards[1:]]
    return any(_POINTS_BACK.search(t) or _SHORT_ANSWER.match(t) or _EDITS.search(t) for t in later)


def _prefixes(messages: Sequence[Message]) -> list[str]:
    """A digest of the conversation up to each message, whatever the spacing and the ids of calls."""
    said = (
        (m["role"], " ".join((m["content"] or "").split()), [c["function"] for c in m.get("tool_calls", [])])
        for m in messages
    )
    return list(accumulate(said, digest, initial=""))[1:]


def cut_logs(logs: Sequence[ChatLog], fits: Fits | None, seed: int) -> list[Task | str]:
    """For each conversation a task, cut at a place for a reply that `fits`, or why it is dropped."""
    marks = [[] if log.unusable else _prefixes(log.messages) for log in logs]
    # Services often log each request, so that one conversation appears at every length.
    seen = {mark for prefixes in marks for mark in prefixes[:-1]}
    histories = set()

    def cut(log: ChatLog, prefixes: list[str]) -> Task | str:
        if prefixes[-1] in seen:
            return DUPLICATE
        seen.add(prefixes[-1])
        at = _draw(log, fits, derive(seed, prefixes[-1]))
        if isinstance(at, str):
            return at
        if prefixes[at - 1] in histories:
            return DUPLICATE
        histories.add(prefixes[at - 1])
        return _task(log, at)

    return [log.unusable or cut(log, prefixes) for log, prefixes in zip(logs, marks, strict=True)]


def _draw(log: ChatLog, fits: Fits | None, seed: int) -> int | str:
    """Where to cut a conversation, or why it cannot be."""

    @cache
    def flaw(at: int) -> str:
        try:
            return "" if not fits or fits(log.messages[:at], log.tools) else "too long"
        except Fault as refusal:
            return str(refusal)

    if not (places := _places(log.messages)):
        asked = len(_requests(log.messages)) > 1
        return "a system message follows the user's turn" if asked else "no second turn of the user's"
    fitting = places[: bisect_left(places, True, key=lambda at: bool(flaw(at)))]
    if not fitting:
        return flaw(places[0])
    at = random.Random(seed).choice(fitting)
    return fitting[-1] if flaw(at) else at  # a template may refuse a history, and take a longer one


def retold(files: Iterable[Sequence[Task]]) -> Iterator[list[Task]]:
    """For each file, the tasks cut from a conversation that an earlier file holds, at whatever turn."""
    within: set[str] = set()
    wholes: set[str] = set()
    for tasks in files:
        again, new = [], []
        for task in tasks:
            prefixes = _prefixes(task.fields["history"])
            if prefixes[-1] in within or wholes.intersection(prefixes):
                again.append(task)
            else:
                new.append(prefixes)
        within.update(*new)
        wholes.update(prefixes[-1] for prefixes in new)
        yield again


def _places(messages: Sequence[Message]) -> list[int]:
    """Where a reply is due and the two views differ. Training needs no logged reply, so the end counts."""
    places: list[int] = []
    early: list[int] = []
    asked, answered, resumed = 0, False, False
    following = [*(message["role"] for message in messages[1:]), "assistant"]
    for at, (message, role) in enumerate(zip(messages, following, strict=True), 1):
        if message["role"] == "user" and message["content"]:
            asked, resumed = asked + 1, answered
        answered |= asked > 0 and message["role"] == "assistant"
        if asked > 1 and message["role"] in ("user", "tool") and role == "assistant":
            (places if resumed else early).append(at)
    return places or early  # turns with no reply between them differ little from one request


def _task(log: ChatLog, at: int) -> Task:
    requests = _requests(log.messages[:at])
    fields = {
        "question": "\n\n".join(requests),
        "history": log.messages[:at],
        "logged_reply": log.messages[at] if at < len(log.messages) else None,
        "tools": log.tools,
    }
    return Task(log.log_id, LOGS, tuple(Shard(i, text) for i, text in enumerate(requests, 1)), fields)


async def stand_alone(
    tasks: Sequence[Task], model: Model | None, max_tokens: int, seed: int
) -> list[Task | str]:
    """Have `model` rewrite each request that leans on the assistant's words. Where that fails, say why."""

    async def one(task: Task) -> Task | str:
        if not leans(task):
            return task
        if model is None:
            return "leans on the assistant's words, and no model was named to rewrite it"
        try:
            reply = await rewrite(
                model, task.fields["history"], Sampling(0, 1, max_tokens), seed, with_replies=True
            )
        except Fault as fault:
            return SERVER_DOWN if isinstance(fault, Outage) else NO_REPLY
        text = reply.text.strip()
        if reply.stop != "stop" or not text:
            return "the rewritten request was empty or cut short"
        if _POINTS_BACK.search(text):
            return "the rewritten request still leans on the assistant's words"
        if lost(_POINTS_BACK.sub("", task.fields["question"]), text):
            return "the rewritten request loses a number or a name"
        return replace(task, fields=task.fields | {"question": text})

    return await each(one, tasks)
