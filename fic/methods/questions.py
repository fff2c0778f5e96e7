"""What the warm start says while a task is incomplete: a short question that invents nothing."""

import random
import re
from collections.abc import Sequence
from importlib.resources import files

from fic.core.records import Message, Reply, Shard, user
from fic.families.reading.fidelity import lost

MOST_WORDS = 30
QUESTION_TOKENS = 48

# All begin with one word, which makes asking or answering a single choice. A small model learns that sooner.
_FOR_FIELD = ("What is the {}?", "What is its {}?", "What {} should I use?")
_GENERAL = (
    "What else do I need to know?",
    "What is the next detail?",
    "What more can you tell me?",
    "What other information do you have?",
)
_PROMPT = files(__package__).joinpath("ask.txt").read_text(encoding="utf-8")


def template_question(missing: Shard, rng: random.Random) -> str:
    field = missing.extra.get("field")
    return rng.choice(_FOR_FIELD).format(field) if field else rng.choice(_GENERAL)


def is_question(reply: Reply) -> bool:
    """Whether a reply is of the kind that the warm start teaches."""
    return len(reply.reply_ids) <= QUESTION_TOKENS and reply.text.rstrip().endswith("?")


def question_prompt(told: str, missing: str) -> list[Message]:
    return [user(_PROMPT.format(told=told, missing=missing))]


def is_fair(question: str, told: str, missing: Sequence[Shard], values: Sequence[str]) -> bool:
    """Whether a model's question is one short question that brings no number, name or value of its own.

    `values` are the task's facts, where it lists them.
    """
    if not re.fullmatch(r"[^\n?]+\?", question) or len(question.split()) > MOST_WORDS:
        return False
    asked, known = question.casefold(), told.casefold()
    secrets = [
        *values,
        *(shard.text.rstrip(".") for shard in missing),
        *lost(" ".join(s.text for s in missing), told),
    ]
    leaks = any(
        re.search(rf"(?<!\w){re.escape(secret)}(?!\w)", asked) and secret not in known
        for secret in map(str.casefold, secrets)
    )
    return not leaks and not lost(question, told)
