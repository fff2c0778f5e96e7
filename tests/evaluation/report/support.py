"""Run folders with scores that are known by construction."""

from fic.evaluation.gap import gap_rows
from fic.runs.conversations import Conversation, Played
from fic.runs.files import Journal, write_json
from fic.runs.results import Results, Row


def talk(stage, view, item, score, task="math", replies=None, shards=3, stop="stop", **more):
    """Only its last reply is an attempt, unless `score` is None."""
    replies = replies or [f"{stage} says {n} of item {item}" for n in range(1 if view == "full" else shards)]
    messages, turns = [], []
    for number, reply in enumerate(replies, 1):
        last = number == len(replies)
        messages += [{"role": "user", "content": f"shard {number}"}, {"role": "assistant", "content": reply}]
        turns.append(
            Played(
                shard_ids=[number],
                complete=last,
                stop=stop,
                prompt_tokens=10,
                reply_tokens=5,
                reasoning="",
                label="answer_attempt" if last and score is not None else "clarification",
                score=score if last else None,
                notes={},
            )
        )
    key = {
        "stage": stage,
        "task": task,
        "view": view,
        "task_id": str(item),
        "sample": 0,
        "content": str(item),
    }
    return Conversation(**key, protocol="p", shards=shards, messages=messages, turns=turns, **more)


def right(items=40, task="math", **counts):
    """`base_full=32` has the first 32 items right in that stage and view."""
    return [
        talk(*name.rsplit("_", 1), item, float(item < count), task, shards=3 + item % 2)
        for name, count in counts.items()
        for item in range(items)
    ]


def trained(**changed):
    return right(**{"base_full": 32, "base_sharded": 12, "trained_full": 32, "trained_sharded": 28} | changed)


def row(task, view, metric, value, reach=0.1, stage="base", **keys):
    low, high = (None, None) if value is None else (value - reach, value + reach)
    return Row(stage=stage, task=task, view=view, metric=metric, value=value, low=low, high=high, n=9, **keys)


def run_folder(folder, conversations=(), rows=(), updates=(), provenance=None, **results):
    about = {
        "model": "a/model",
        "recipe": {},
        "protocol": {"user": "scripted"},
        "data": {"test": [{"hash": "h"}]},
    }
    write_json(folder / "provenance.json", about | (provenance or {}))
    Journal(folder / "conversations.jsonl").rewrite(c.model_dump() for c in conversations)
    fixed = {"rate": 0.1, "tokens": 5, "gradient_norm": 1.0}
    Journal(folder / "metrics.jsonl").rewrite(fixed | update for update in updates)
    Results(rows=[*gap_rows(conversations), *rows], **results).write(folder)
    return folder
