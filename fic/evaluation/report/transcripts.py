"""The conversations as the page holds them: packed blocks, which the browser opens only as it needs them.

They are read and written one block at a time, and only the index of them all stays in memory.
"""

import base64
import gzip
import json
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from fic.config.schema import damaged
from fic.core.seeds import digest
from fic.evaluation.metrics import observe
from fic.evaluation.report.folders import Run
from fic.runs.conversations import Conversation
from fic.runs.divergences import FOLDER, Divergences, file_name
from fic.runs.files import Journal, read_json

BLOCK_BYTES = 2**19
PREVIEW = 90

MARKS = {
    "premature_rate": "answered early",
    "no_answer_rate": "never answered",
    "repeat_rate": "repeated itself",
    "truncated_rate": "cut at the limit",
    "overflow_rate": "outgrew the context",
}
FAULT, DIVERGENCES = "lost to a fault", "per-token divergences"
ALL_MARKS = (DIVERGENCES, *MARKS.values(), FAULT)


def _packed(text: str) -> str:
    """Base64 has no character that means anything in HTML."""
    return base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()


def _conversations(run: Run) -> Iterator[tuple[Conversation, Divergences | None]]:
    path = run.folder / "conversations.jsonl"
    files = {file.name: file for file in (run.folder / FOLDER).glob("*.json")}
    for number, line in enumerate(Journal(path), 1):
        where, divergences = f"{path}, line {number},", None
        try:
            conversation = Conversation.model_validate(line)
            if files and (file := files.get(file_name(conversation.key))):
                where = str(file)
                divergences = Divergences.model_validate(read_json(file))
        except ValidationError as error:
            raise damaged(where, error) from None
        yield (
            conversation,
            divergences if divergences and divergences.said == digest(conversation.messages) else None,
        )


def _outcome(conversation: Conversation, has_divergences: bool) -> tuple[float | None, int]:
    """The score as the results count it, and a bit for each of `ALL_MARKS`."""
    seen = {} if conversation.error else observe(conversation)
    marks = [has_divergences, *(any(seen.get(metric, ())) for metric in MARKS), bool(conversation.error)]
    score = round(seen["score"][0], 4) if seen.get("score") else None
    return score, sum(mark << place for place, mark in enumerate(marks))


def _preview(conversation: Conversation) -> str:
    said = (message["content"] or "" for message in conversation.messages if message["role"] == "user")
    return next(said, "")[:PREVIEW]


def _record(conversation: Conversation, divergences: Divergences | None) -> str:
    counts = {
        c.metric: c.hit / c.of for c in conversation.counts if c.of and not c.by and c.metric != "score"
    }
    return json.dumps(
        conversation.model_dump(include={"messages", "turns", "error"})
        | {
            "measures": conversation.measures | counts,
            "divergences": divergences.model_dump()["turns"] if divergences else [],
        }
    )


def blocks(runs: Sequence[Run]) -> Iterator[str]:
    """Each holds a list of conversations, but the last, which is the index. With no conversation, none."""
    sides: dict[tuple[str, str, str], int] = {}
    items: dict[tuple[str, str, str, int], int] = {}
    index: dict[str, Any] = {"marks": ALL_MARKS, "items": [], "conversations": []}
    block, size, written = list[str](), 0, 0
    for run in runs:
        for c, divergences in _conversations(run):
            side = sides.setdefault((run.name, c.stage, c.view), len(sides))
            item = items.setdefault((c.task, c.task_id, c.content, c.sample), len(items))
            if item == len(index["items"]):
                index["items"].append((c.task, c.task_id, c.sample, c.shards, {}))
            previews = index["items"][item][-1]
            previews[c.form] = previews.get(c.form) or _preview(c)
            has_divergences = bool(divergences and any(divergences.turns))
            index["conversations"].append(
                (side, item, c.form, written, len(block), *_outcome(c, has_divergences))
            )
            block.append(_record(c, divergences))
            if (size := size + len(block[-1])) >= BLOCK_BYTES:
                yield _packed(f"[{','.join(block)}]")
                block, size, written = [], 0, written + 1
    if sides:
        yield _packed(f"[{','.join(block)}]")
        yield _packed(json.dumps(index | {"sides": list(sides)}))
