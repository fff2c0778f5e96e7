"""The conversations that Lost in Conversation's authors logged, as folders that `fic table` reads.

    python eval/lic_logs.py DATA OUT
    fic table gap OUT/all

DATA is as for agreement.py. OUT/models/MODEL/GRADING holds one model's conversations, and OUT/all/GRADING
takes the models as samples of one. GRADING says who told attempts from other replies, and who scored them.
"""

import asyncio
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from agreement import FAMILIES, Logged, logged

from fic.config.settings import Recipe
from fic.core.records import user
from fic.core.seeds import digest
from fic.evaluation.gap import gap_rows
from fic.runs.conversations import Conversation, Played
from fic.runs.files import Journal, write_json
from fic.runs.results import Results

THEIRS = "gpt-4o-mini"
PLAYED = {"prompts": "the authors'", "user": THEIRS, "system_prompt": {}}
PROTOCOLS = {
    "authors": {"labeller": THEIRS, "extractor": THEIRS, "grader": "the authors'"},
    "fic-grader": {"labeller": THEIRS, "extractor": "rule", "grader": "fic"},
    "fic-rules": {"labeller": "rule", "extractor": "rule", "grader": "fic"},
}
# The logs' names, where they differ from those in the paper's table by more than case.
NAMES = {
    "llama3.1-8b-inst": "llama-3.1-8b-instruct",
    "llama3.1-8b-instruct": "llama-3.1-8b-instruct",
    "llama3.3-70b-inst": "llama-3.3-70b-instruct",
    "llama4-scout": "llama-4-scout",
    "olmo2-13b": "olmo-2-13b",
    "claude3-haiku": "claude-3-haiku",
    "claude3.7-sonnet": "claude-3.7-sonnet",
}


async def _turn(reply: Logged, grading: str, is_last: bool) -> Played:
    """The logs hold no token counts. A reply that the authors scored is one that they took for an attempt."""
    family = FAMILIES[reply.task.family]
    theirs = "answer_attempt" if reply.correct is not None else reply.label
    label = family.label(reply.task, reply.text) if grading == "fic-rules" else theirs
    score = None
    if label == "answer_attempt":
        score = reply.correct if grading == "authors" else await family.grade(reply.task, reply.text)
    return Played(
        shard_ids=[],
        complete=is_last,
        stop="stop",
        prompt_tokens=0,
        reply_tokens=0,
        reasoning="",
        label=label,
        score=score,
        notes={},
    )


async def conversations(data: Path, grading: str) -> dict[str, list[Conversation]]:
    """By model. Only the replies are carried over."""
    found, samples = defaultdict(list), Counter()
    for family in ("actions", "math"):
        for _, group in groupby(logged(data, family), lambda reply: reply.conversation):
            first, *_ = replies = list(group)
            task, item = first.task, (first.task.task_id, first.view)
            samples[item] += 1
            said = [{"role": "assistant", "content": reply.text} for reply in replies]
            conversation = Conversation(
                stage="base",
                task=family,
                view=first.view,
                task_id=task.task_id,
                sample=samples[item] - 1,
                content=digest(task.record())[:16],
                protocol=grading,
                shards=len(task.fields["shards"]),
                messages=[message for reply in said for message in (user("[not kept]"), reply)],
                turns=[await _turn(reply, grading, reply is replies[-1]) for reply in replies],
            )
            found[NAMES.get(first.model, first.model)].append(conversation)
    return found


def write(folder: Path, model: str, grading: str, played: Sequence[Conversation]) -> None:
    """With the scores alone: the authors ended a conversation early, which would skew the other metrics."""
    items = sorted({conversation.content for conversation in played})
    sampling = {"temperature": 1, "max_tokens": 1000, "samples": len(played) // len(items) // 2}
    provenance = {
        "data": {"train": [], "test": [{"path": "lic-logs", "hash": digest(items), "items": len(items)}]},
        "protocol": {**PLAYED, **PROTOCOLS[grading], "sampling": sampling},
        "model": model,
        "recipe": Recipe(model=model, warm_start=None, distil=None).model_dump(mode="json"),
    }
    write_json(folder / "provenance.json", provenance)
    Journal(folder / "conversations.jsonl").rewrite(c.model_dump() for c in played)
    scores = ("score", "score_any_turn", "gap", "self_ratio")
    Results(rows=[row for row in gap_rows(played) if row.metric in scores]).write(folder)


async def main(data: Path, out: Path) -> None:
    for grading in PROTOCOLS:
        by_model = await conversations(data, grading)
        for model, played in by_model.items():
            write(out / "models" / model / grading, model, grading, played)
        every = [conversation for played in by_model.values() for conversation in played]
        write(out / "all" / grading, f"{len(by_model)} models", grading, every)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    asyncio.run(main(Path(sys.argv[1]), Path(sys.argv[2])))
