"""The `revised` view: a value is given wrongly, and corrected once the other shards are out."""

import random
import re
from dataclasses import replace

from fic.conversation.users import Brief
from fic.core.records import Shard, Task, Turn, user

CORRECTIONS = (
    "Sorry, I got something wrong earlier. This is right: {}",
    "Wait, I made a mistake before. {}",
    "A correction to what I told you: {}",
)
_WHOLE_NUMBER = re.compile(r"(?<![\w.,])\d{1,9}(?![\w]|[.,]\d)")


def wrong_shards(task: Task) -> list[Shard]:
    """Altered versions of some shards: the task's own `modified_shard`, else one made by rule, else none."""
    true = {shard.shard_id: shard for shard in task.shards}
    if listed := task.fields.get("modified_shard"):
        altered = [replace(true[m["shard_id"]], text=m["shard"]) for m in listed if m["shard_id"] in true]
        return [shard for shard in altered if shard != true[shard.shard_id]]
    rng = random.Random(task.task_id)  # every model and sample meets the same mistake
    altered = [replace(shard, text=_alter(task, shard, rng)) for shard in task.shards[1:]]
    altered = [shard for shard in altered if shard != true[shard.shard_id]]
    return [rng.choice(altered)] if altered else []


def _alter(task: Task, shard: Shard, rng: random.Random) -> str:
    for field, others in (task.fields.get("alternatives") or {}).items():
        value = re.compile(rf"(?<!\w){re.escape(str(task.fields['facts'].get(field)))}(?!\w)")
        if others and (found := value.search(shard.text)):
            return shard.text[: found.start()] + str(rng.choice(others)) + shard.text[found.end() :]
    return _WHOLE_NUMBER.sub(lambda number: str(int(number[0]) + rng.randint(1, 9)), shard.text, count=1)


def revised_turns(brief: Brief, groups: list[list[Shard]], seed: int) -> list[Turn]:
    wrong = {shard.shard_id: shard for shard in wrong_shards(brief.task)}
    told = [[wrong.get(shard.shard_id, shard) for shard in group] for group in groups]
    turns = brief.turns([*told, *([shard] for shard in brief.task.shards if shard.shard_id in wrong)])
    rng = random.Random(seed)
    # Nothing warns of a correction, so from the last shard on the right reply is the best answer so far.
    return [
        *turns[: len(told) - 1],
        replace(turns[len(told) - 1], learn=True, complete=True),
        *(
            replace(
                t,
                message=user(rng.choice(CORRECTIONS).format(t.message["content"])),
                learn=True,
                complete=True,
                shard_ids=[],
            )
            for t in turns[len(told) :]
        ),
    ]
