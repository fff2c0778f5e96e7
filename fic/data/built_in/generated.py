"""The built-in `facts` tasks. No wording and no value of one split occurs in another."""

import random
from importlib.resources import files
from typing import Any

import yaml

from fic.core.records import Shard, Task

SIZES = {"train": 1200, "dev": 240, "test": 240}
PLACES = {"train": (0, 1, 2), "dev": (3,), "test": (4,)}
"""Which of each five entries of a list a split takes."""
COUNTS = (3, 4, 2)
"""How many fields a task asks for. It varies, so that neither the turn nor the thing tells when to answer."""


def generate(split: str) -> list[Task]:
    """The tasks of `train`, `dev` or `test`, with the things and the counts of fields taking turns."""
    makings = yaml.safe_load(files(__package__).joinpath("generated.yaml").read_bytes())
    rng = random.Random(split)

    def pick(entries: list[Any]) -> str:
        return str(rng.choice([entry for i, entry in enumerate(entries) if i % 5 in PLACES[split]]))

    things = list(makings["things"].items())
    tasks: dict[str, Task] = {}
    while len(tasks) < SIZES[split]:
        lap, place = divmod(len(tasks), len(things))
        thing, known = things[place]
        wanted = rng.sample(list(known), COUNTS[(lap + place) % len(COUNTS)] - 1)
        values = {field: known[field] for field in wanted}
        facts = {"name": " ".join(map(pick, makings["names"]))} | {f: pick(values[f]) for f in values}
        fields = list(facts)
        request = pick(makings["requests"]).format(
            thing=thing, fields=f"{', '.join(fields[:-1])} and {fields[-1]}"
        )
        shards = [Shard(1, request)]
        for field in rng.sample(fields, len(fields)):
            text = pick(makings["statements"]).format(
                field=field, Field=field.capitalize(), value=facts[field]
            )
            shards.append(Shard(len(shards) + 1, text, {"field": field}))
        record = {
            "question": " ".join(shard.text for shard in shards),
            "facts": facts,
            "alternatives": {f: [other for other in values[f] if other != facts[f]] for f in values},
        }
        task = Task(f"facts/{split}/{len(tasks)}", "facts", tuple(shards), record)
        tasks.setdefault(repr(sorted(facts.items())), task)
    return list(tasks.values())
