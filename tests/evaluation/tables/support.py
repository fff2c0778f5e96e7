"""Run folders with chosen scores, and a table read back from its CSV."""

import csv
import io

from fic.config.recipes import build_recipe
from fic.evaluation.gap import gap_rows
from fic.evaluation.tables.command import table
from fic.runs.conversations import Conversation, Played
from fic.runs.files import Journal
from fic.runs.folder import record
from fic.runs.results import Results

PROTOCOL = {"user": "scripted", "system_prompt": {}, "sampling": {"temperature": 0}}


def conversation(stage, task, view, item, scores):
    """A score for each turn, or one for a single turn. None stands for a fault."""
    each = scores if isinstance(scores, tuple) else (scores,)
    turn = {"shard_ids": [], "complete": True, "stop": "stop", "reasoning": "", "notes": {}}
    turns = [Played(**turn, prompt_tokens=20, reply_tokens=3, label="answer_attempt", score=s) for s in each]
    said = [{"role": "user", "content": "Well?"}, {"role": "assistant", "content": "So."}]
    key = {"stage": stage, "task": task, "view": view, "task_id": str(item), "sample": 0}
    more = {"content": "", "protocol": "", "shards": 3, "error": "lost" if scores is None else None}
    return Conversation(**key, **more, messages=said * len(each), turns=turns)


def write_run(folder, scores, keys=None, protocol=None, rows=(), code=None):
    """`scores` holds a list, with an entry for each item, under 'STAGE TASK VIEW'.

    `code` holds, for each key that names a file, the hash of its content.
    """
    played = [
        conversation(*cell.split(), item, score)
        for cell, each in scores.items()
        for item, score in enumerate(each)
    ]
    source = {"path": "items", "hash": "abcdef", "items": 64}
    families = sorted({c.task for c in played})
    data = {"train": [source | {"families": ["math"]}], "test": [source | {"families": families}]}
    recipe = build_recipe({"model": "org/small", "data": {"test": "items"}}, keys or {})
    facts = {"model": recipe.model, "data": data, "protocol": PROTOCOL | (protocol or {})}
    if code:
        facts["code"] = {key: {"name": recipe.code[key], "sha256": sha} for key, sha in code.items()}
    record(folder, recipe, facts)
    Journal(folder / "conversations.jsonl").rewrite(c.model_dump() for c in played)
    Results(rows=[*gap_rows(played), *rows]).write(folder)
    return folder


def read_table(name, folders, *labels, **options):
    """The rows by the given labels, with numbers as numbers."""
    text = table(name, folders, "csv", **options)
    rows = list(csv.DictReader(io.StringIO(text)))
    for row in rows:
        row |= {key: float(v) for key, v in row.items() if v.lstrip("-").replace(".", "", 1).isdigit()}
    found = {" | ".join(str(row[label]) for label in labels): row for row in rows}
    assert len(found) == len(rows), text
    return found
