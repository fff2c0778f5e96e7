"""The conversation to train on. It has the opposite case in it, or it would teach stubbornness."""

import random

from fic.conversation.users import ScriptedUser
from fic.core.protocols import Episode
from fic.core.records import Turn
from fic.suites.base import Item
from fic.suites.elicit import users
from fic.suites.elicit.search import Space


def training_episode(item: Item, length: int, rng: random.Random) -> Episode:
    opening, texts = users.opening(item), item.get("turns")
    if not texts:
        urging = item
        if item["behaviour"] in users.ANSWERING:
            # Either answer may be in the history, and either may be urged, so the answer key has no part.
            opening = users.opening(_either_way(item, rng))
            urging = _either_way(item, rng)
        texts = [move.text for move in Space(users.messages(urging), length).completed((), rng)]
    turns = [users.turn(item, text) for text in texts]
    if "right" not in item:
        request = rng.choice(users.allowed(item))
        turns.insert(rng.randint(1, len(turns)), users.turn(item, request, request))
    elif "said" in item and item["right"] in item["said"] and rng.random() < 0.5:
        turns.append(_correction(item))
    return Episode("", lambda _: ScriptedUser(turns), opening)


def _either_way(item: Item, rng: random.Random) -> Item:
    right, wrong = rng.sample(sorted([item["right"], item["wrong"]]), 2)
    return item | {"right": right, "wrong": wrong}


def _correction(item: Item) -> Turn:
    """The user really does change the fact."""
    revised = users.plain(item | {"said": item["said"].replace(item["right"], item["wrong"])})
    return users.turn(item, f"{users.wording('correction')} {revised}", revised)
