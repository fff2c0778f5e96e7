"""Copy what tables are made from out of a finished run, with no data set's text and no local path.

It writes eval/results/NAME, or NAME itself if that is an absolute path, and replaces a run kept there before.
"""

import argparse
import gzip
import json
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from fic.config.formats import FORMAT
from fic.core.errors import FicError
from fic.core.records import system
from fic.evaluation.gap import gap_rows
from fic.runs.conversations import KEPT, Conversation, read_conversations
from fic.runs.files import Journal, atomic, write_json
from fic.runs.folder import earlier, first_format
from fic.runs.results import results_so_far

RESULTS = Path(__file__).parent / "results"
TEXT_FREE = ("results.json", "metrics.jsonl", "lm_eval/*.json")
_PATH = re.compile(r"(?<![^\s=\"'])(?:~|\.\.?)?/[^\s\"']+")


def without_paths(tree: Any) -> Any:
    """A path keeps its last two parts, which say what it was."""
    if isinstance(tree, dict):
        return {key: without_paths(branch) for key, branch in tree.items()}
    if isinstance(tree, list):
        return [without_paths(branch) for branch in tree]
    if isinstance(tree, str):
        return _PATH.sub(lambda path: "/".join(path[0].strip("~./").split("/")[-2:]), tree)
    return tree


def without_text(conversation: Conversation, replies: bool = False) -> Conversation:
    """Equal replies get equal stand-ins, which is all that `repeat_rate` reads of them."""
    numbers: dict[str, int] = {}
    messages = []
    for reply in conversation.replies():
        calls = [call["function"] for call in reply.get("tool_calls", [])]
        said = json.dumps([(reply["content"] or "").casefold().split(), calls], sort_keys=True)
        number = numbers.setdefault(said, len(numbers) + 1)
        messages += [
            {"role": "user", "content": "[not kept]"},
            reply if replies else {"role": "assistant", "content": f"[reply {number}, not kept]"},
        ]
    turns = [
        turn.model_copy(
            update={
                "reasoning": "",
                "notes": {key: note for key, note in turn.notes.items() if isinstance(note, int | float)},
            }
        )
        for turn in conversation.turns
    ]
    error = conversation.error and "a fault, whose message was not kept"
    bare = {"messages": messages, "turns": turns, "findings": [], "error": error}
    return conversation.model_copy(update=bare)


def _shared_prompts(prompts: dict[str, str | None], conversations: list[Conversation]) -> dict[str, Any]:
    """A system prompt that is not every item's holds an item's text, such as its functions or its schema."""

    def is_shared(family: str, prompt: str) -> bool:
        items = {c.task_id for c in conversations if c.task == family}
        opened = {c.task_id for c in conversations if c.task == family and system(prompt) in c.messages}
        return opened == items and len(items) > 1

    return {f: p if p is None or is_shared(f, p) else "[not kept]" for f, p in prompts.items()}


def _write_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    lines = "".join(json.dumps({"format": FORMAT, **record}) + "\n" for record in records)
    path.write_bytes(gzip.compress(lines.encode(), mtime=0))


def keep(run: Path, target: Path, replies: bool = False, adapter: bool = False, whole: bool = False) -> None:
    if not ((run / "conversations.jsonl").exists() and (provenance := earlier(run))):
        raise FicError(f"{run} holds no run. Name a folder of `fic run` or `fic eval`.")
    if not results_so_far(run).finished:
        raise FicError(f"The run in {run} is not finished. Give its command again, and then keep it.")
    if target.exists() and not (target / KEPT).exists():
        raise FicError(f"{target} holds something other than a kept run. Remove it, or give another name.")
    conversations = read_conversations(run)
    bare = conversations if whole else [without_text(conversation, replies) for conversation in conversations]
    if gap_rows(bare) != gap_rows(conversations):
        raise FicError(f"Without their text, the conversations in {run} no longer give the same results.")
    protocol = provenance["protocol"]
    protocol["system_prompt"] = _shared_prompts(protocol["system_prompt"], conversations)
    provenance = without_paths(provenance)
    with atomic(target) as scratch:
        write_json(scratch / "provenance.json", provenance)
        recipe = yaml.safe_dump({"format": first_format(provenance), **provenance["recipe"]}, sort_keys=False)
        (scratch / "recipe.yaml").write_text(recipe, encoding="utf-8")
        _write_lines(scratch / KEPT, (c.model_dump() for c in bare))
        for path in (path for pattern in TEXT_FREE for path in run.glob(pattern)):
            (copy := scratch / path.relative_to(run)).parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
        if whole and (rounds := sorted(run.glob("rollouts/*.jsonl"))):
            played = (rollout | {"examples": []} for path in rounds for rollout in Journal(path))
            _write_lines(scratch / "rollouts.jsonl.gz", played)
        if adapter:
            shutil.copytree(run / "adapter", scratch / "adapter")
        if target.exists():
            shutil.rmtree(target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("name")
    parser.add_argument("--replies", action="store_true", help="keep the model's own words")
    parser.add_argument("--adapter", action="store_true", help="keep the adapter")
    parser.add_argument("--whole", action="store_true", help="keep all text, where the items are your own")
    given = parser.parse_args()
    try:
        keep(given.run, RESULTS / given.name, given.replies, given.adapter, given.whole)
    except FicError as error:
        sys.exit(f"Error: {error}")
