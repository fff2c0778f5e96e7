"""The model sharder, for text that does not split at sentences: segment, rephrase, verify."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

from fic.core.errors import Fault, Outage
from fic.core.protocols import Model
from fic.core.records import Sampling, Shard, Task, user
from fic.core.seeds import derive
from fic.data.readers.schema import request
from fic.data.sharders.checks import NO_REPLY, SERVER_DOWN, Dropped, check, check_count
from fic.families.reading.replies import visible

SAMPLING = Sampling(temperature=0.3, max_tokens=2000)
UNREADABLE = "the sharder's reply is unreadable"


async def by_model(task: Task, model: Model, seed: int) -> list[Shard]:
    async def ask(step: str, pieces: Sequence[str] = ()) -> Any:
        listed = json.dumps(pieces, indent=1, ensure_ascii=False)
        prompt = _prompt(step).substitute(request=request(task), pieces=listed)
        try:
            reply = await model.reply([user(prompt)], SAMPLING, derive(seed, "shard", task.task_id, step))
        except Fault as fault:
            raise Dropped(SERVER_DOWN if isinstance(fault, Outage) else NO_REPLY) from fault
        if reply.stop != "stop":
            raise Dropped("too long for the sharder")
        return _json(visible(reply.text))

    pieces = _strings(await ask("segment"))
    check_count(len(pieces))
    texts = _strings(await ask("rephrase", pieces))
    shards = [Shard(number, text) for number, text in enumerate(texts, 1)]
    check(task, shards)  # the rule is free, so it comes before the model's opinion
    match await ask("verify", texts):
        case {"differences": []}:
            return shards
        case {"differences": [_, *_]}:
            raise Dropped("the sharder finds that its shards differ from the task")
    raise Dropped(UNREADABLE)


@cache
def _prompt(step: str) -> Template:
    return Template((files(__package__) / "prompts" / f"{step}.txt").read_text(encoding="utf-8"))


def _json(text: str) -> Any:
    """The first array or object; models like to wrap it in a fence or a sentence."""
    start = min((text.index(mark) for mark in "[{" if mark in text), default=0)
    try:
        return json.JSONDecoder().raw_decode(text, start)[0]
    except (ValueError, RecursionError):
        raise Dropped(UNREADABLE) from None


def _strings(value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(text, str) and text.strip() for text in value):
        raise Dropped(UNREADABLE)
    return [text.strip() for text in value]
