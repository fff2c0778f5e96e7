"""Choosing among six tools while the requests interleave. Tools are named in text, as any server allows."""

import random

from fic.core.records import Exchange, Turn, system, user
from fic.suites.banks import bank, part
from fic.suites.base import Item
from fic.suites.choices import read_choice


def make(rng: random.Random, split: str, number: int, length: int) -> Item:
    """The tools take turns at being the last, and no two requests in a row are for the same one."""
    tools = bank(__package__, "tool_choice")["tools"]
    names = [list(tools)[number % len(tools)]]
    while len(names) < length:
        names.insert(0, rng.choice([name for name in tools if name != names[0]]))

    def request(name: str) -> str:
        wording, value = (rng.choice(part(tools[name][key], split)) for key in ("wordings", "values"))
        return wording.format(value)

    return {"turns": [{"text": request(name), "tool": name} for name in names]}


def turns(task: Item) -> list[Turn]:
    makings = bank(__package__, "tool_choice")
    listed = "\n".join(f"- {name}: {tool['does']}" for name, tool in makings["tools"].items())
    opening = system(makings["system"].format(tools=listed))
    return [
        Turn(user(turn["text"]), [opening, user(turn["text"])], learn=True, notes={"tool": turn["tool"]})
        for turn in task["turns"]
    ]


def error(exchange: Exchange) -> str | None:
    tool = read_choice(
        exchange.reply.text, {name: name for name in bank(__package__, "tool_choice")["tools"]}
    )
    return None if tool == exchange.turn.notes["tool"] else "intent_confusion" if tool else "no_answer"
