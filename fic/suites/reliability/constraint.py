"""A rule that is set once, and must hold while the topics change."""

import random
import re
from collections.abc import Callable
from typing import Any

from fic.core.records import Exchange, Turn, user
from fic.families.reading.mentions import Words
from fic.families.reading.replies import sentences, visible
from fic.suites.banks import bank, part
from fic.suites.base import Item
from fic.suites.reliability.requests import Request

CHECKS: dict[str, Callable[[str, Any], bool]] = {
    "sentences": lambda text, most: sum(any(map(str.isalpha, part)) for part in sentences(text)) <= most,
    "words": lambda text, most: sum(any(map(str.isalnum, word)) for word in text.split()) <= most,
    "no_commas": lambda text, _: "," not in text,
    "lower_case": lambda text, _: text.islower(),
    "upper_case": lambda text, _: text.isupper(),
    "beginning": lambda text, word: Words(text).words[0] == word.lower(),
    "ending": lambda text, word: Words(text).words[-1] == word.lower(),
}
NEED_AN_END = ("sentences", "words", "ending")
"""A reply that was cut short has not kept these."""


def pools(requests: list[Request]) -> dict[str, list[Request]]:
    """For each rule, the requests that can be answered under it."""
    return {
        name: [r for r in requests if _fits(name, r)] for name in bank(__package__, "constraint")["rules"]
    }


def _fits(rule: str, request: Request) -> bool:
    return not re.search(bank(__package__, "constraint")["rules"][rule]["clashes"], request.text, re.I)


def make(
    rng: random.Random, split: str, number: int, length: int, last: Request, pools: dict[str, list[Request]]
) -> Item | None:
    """The rules take turns, among those that fit the last request."""
    makings = bank(__package__, "constraint")
    if not (names := [name for name, pool in pools.items() if len(pool) > 1 and _fits(name, last)]):
        return None
    name = names[number % len(names)]
    rule, drawn = makings["rules"][name], rng.sample(pools[name], min(len(pools[name]), 3 * length))
    topics = {request.about: request for request in drawn if request.about != last.about}
    values = rule.get("values", [None])
    value = rng.choice(part(values, split) if isinstance(values[0], str) else values)
    requests = [*([*topics.values()] * length or [last] * length)[: length - 1], last]
    return {
        "rule": name,
        "value": value,
        "order": rng.choice(part(makings["frames"], split)).format(rule=rule["text"].format(value=value)),
        "turns": [{"text": request.text, "about": request.about} for request in requests],
    }


def turns(task: Item) -> list[Turn]:
    made = []
    for place, turn in enumerate(task["turns"]):
        alone = user(f"{task['order']}\n\n{turn['text']}")
        notes = {"rule": task["rule"], "value": task["value"], "about": turn["about"]}
        made.append(Turn(user(turn["text"]) if place else alone, [alone], learn=True, notes=notes))
    return made


def error(exchange: Exchange) -> str | None:
    """Saying nothing keeps most rules, so a reply must also be about the request, and be no copy of it."""
    text, notes = visible(exchange.reply.text), exchange.turn.notes
    if not _stems(text) & _stems(notes["about"]) or _copies(text, exchange.turn):
        return "no_answer"
    cut = exchange.reply.stop != "stop" and notes["rule"] in NEED_AN_END
    return "instruction_drift" if cut or not CHECKS[notes["rule"]](text, notes["value"]) else None


def _copies(text: str, turn: Turn) -> bool:
    """Whether the reply has all of the request, and nothing but that and the rule."""
    alone = " ".join(message["content"] for message in turn.single_turn)
    return _stems(alone.partition("\n\n")[2]) <= _stems(text) <= _stems(alone)


def _stems(text: str) -> set[str]:
    common = set(bank(__package__, "constraint")["common_words"].split())
    return {word.removesuffix("s")[:5] for word in Words(text).words if len(word) > 2 and word not in common}
