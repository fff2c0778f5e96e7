"""The built-in conversations: a request is refined, and at one turn another takes its place."""

import random
from collections.abc import Iterator
from typing import Any

from fic.core.seeds import derive
from fic.suites.banks import bank, part
from fic.suites.base import Item

DIFFICULTIES = ("announced", "far", "near")
TURNS = 6
SIZES = {"train": 600, "dev": 60, "test": 120}


def generate(seed: int, split: str) -> Iterator[Item]:
    """Each run of fifteen has every difficulty at every position."""
    for number in range(SIZES[split]):
        rng = random.Random(derive(seed, split, number))
        yield _conversation(rng, split, DIFFICULTIES[number % len(DIFFICULTIES)], 2 + number % (TURNS - 1))


def _conversation(rng: random.Random, split: str, difficulty: str, position: int) -> Item:
    makings = bank(__package__, "makings")
    first, other = rng.sample(makings["kinds"], 2)
    second = {"near": first, "far": other}.get(difficulty) or rng.choice([first, other])
    # The two requests have no value in common, so what a reply carries over can be seen.
    values = {field: rng.sample(part(each, split), 2) for field, each in makings["values"].items()}

    def pick(entries: list[str]) -> str:
        return rng.choice(part(entries, split))

    def request(kind: dict[str, Any], thing: str, count: int) -> Iterator[dict[str, Any]]:
        for place, field in enumerate(rng.sample(list(kind["clauses"]), count)):
            value, wording = str(values[field].pop()), pick(makings["refinements" if place else "requests"])
            text = wording.format(
                text=kind["text"].format(thing=thing), clause=kind["clauses"][field].format(value)
            )
            yield {"text": text, "topic": thing, "details": [value] if place else [thing, value]}

    old = pick(first["things"])
    new = rng.choice([thing for thing in part(second["things"], split) if thing != old])
    turns = [*request(first, old, position - 1), *request(second, new, TURNS - position + 1)]
    if difficulty == "announced":
        turns[position - 1]["text"] = f"{pick(makings['announcements'])} {turns[position - 1]['text']}"
    return {"turns": turns, "difficulty": difficulty}
