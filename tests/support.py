"""What several test files share."""

import json
import os
import shutil
from pathlib import Path

import pytest

from fic.core.records import Reply

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("FIC_TEST_DATA") or ROOT.parent / "shared" / "data")


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def manual(page, heading):
    """The section of a page of docs/ under that heading."""
    return (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def absent(reason):
    """Skip for want of something outside the repository; in CI that is a failure."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def data(name):
    """The path of a public data file, which the repository does not hold."""
    if not (DATA / name).exists():
        absent(f"the public data file {name} is absent")
    return DATA / name


def program(name):
    return shutil.which(name) or absent(f"the program {name} is not installed")


class Scripted:
    """A model whose reply is a function of the messages. It counts a word as a token."""

    def __init__(self, script):
        self.script = script
        self.calls = []

    async def reply(self, messages, sampling, seed, tools=()):
        self.calls.append(list(messages))
        out = self.script(list(messages))
        if isinstance(out, Reply):
            return out
        read = sum(len((m["content"] or "").split()) for m in messages)
        return Reply(out, prompt_tokens=read, reply_tokens=len(out.split()))
