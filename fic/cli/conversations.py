"""Conversations on a terminal. What a model or a file says is printed as plain text, whatever it holds."""

import shutil
import textwrap
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from fic.conversation.views import SINGLE_TURN
from fic.core.records import JUDGE, LOGS, Message, Task, user
from fic.core.text import printable
from fic.data.readers.records import read_records
from fic.evaluation.metrics import observe
from fic.runs.conversations import Conversation, read_conversations

MOST_CHARACTERS = 300
MOST_MESSAGES = 16
SHOWN_TASKS = 3


def _said(message: Message) -> str:
    """A long message keeps its start, and its end, where the answer is."""
    calls = (call["function"] for call in message.get("tool_calls") or ())
    text = printable(" ".join([message["content"] or "", *(f"{c['name']}({c['arguments']})" for c in calls)]))
    half = MOST_CHARACTERS // 2
    return text if len(text) <= MOST_CHARACTERS else f"{text[:half]} […] {text[-half:]}"


def _print_conversation(title: str, messages: Sequence[Message]) -> None:
    lines = [(message["role"], _said(message)) for message in messages if message["role"] != "system"]
    if len(lines) > MOST_MESSAGES:
        half = MOST_MESSAGES // 2
        lines[half:-half] = [("", f"[{len(lines) - MOST_MESSAGES} more]")]
    print(f"\n{printable(title)}")
    width = max(40, shutil.get_terminal_size().columns)
    for role, text in lines:
        head = f"  {printable(role):<9}  "
        print(
            textwrap.fill(text or "[nothing]", width, initial_indent=head, subsequent_indent=" " * len(head))
        )


def print_sharded(path: Path) -> None:
    """The first tasks of a file that `fic shard` wrote."""
    for _, record in islice(read_records(path), SHOWN_TASKS):
        task = Task.of(record)
        messages = task.fields["history"] if task.family == LOGS else [user(s.text) for s in task.shards]
        _print_conversation(f"{task.family} {task.task_id}", messages)


def _score(conversation: Conversation) -> float | None:
    return next(iter(observe(conversation).get("score", ())), None)


def print_before_and_after(folder: Path, stage: str) -> None:
    """The first test conversation whose score has moved, for better or worse, or else the first of all."""
    played = {
        c.key: c for c in read_conversations(folder) if c.view not in (*SINGLE_TURN, JUDGE) and not c.error
    }
    pairs = [
        (played[before], played[key])
        for key in sorted(played, key=lambda key: (key.view != "sharded", key))
        if key.stage == stage != "base" and (before := key._replace(stage="base")) in played
    ]
    moved = (pair for pair in pairs if _score(pair[0]) != _score(pair[1]))
    for when, conversation in zip(("Before", "After"), next(chain(moved, pairs), ()), strict=False):
        score = "" if (value := _score(conversation)) is None else f", score {value:.2f}"
        title = f"{when} training: {conversation.task} {conversation.task_id}{score}"
        _print_conversation(title, conversation.messages)
