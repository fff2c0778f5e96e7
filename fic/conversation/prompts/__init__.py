"""The prompts of the simulated user and the baselines."""

from collections.abc import Iterable
from importlib.resources import files

from fic.core.records import Message


def prompt(name: str, **values: object) -> str:
    return (files(__package__) / f"{name}.txt").read_text("utf-8").strip().format(**values)


def quoted(messages: Iterable[Message], *roles: str) -> str:
    """What the given roles said, as text for a prompt."""
    said = [message for message in messages if message["role"] in roles and message.get("content")]
    return "\n".join(f"<{m['role']}>\n{m['content']}\n</{m['role']}>" for m in said)
