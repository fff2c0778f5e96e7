"""What the families' tests share."""

import asyncio
import json

from fic.core.records import Shard, Task
from fic.core.settings import Grading
from fic.tasks.families import Families
from tests.support import data


def task(family, **fields):
    return Task("t1", family, fields=fields)


def published(name):
    """The tasks of a Lost in Conversation file."""
    return [
        Task(r["task_id"], r["task"], tuple(Shard(s["shard_id"], s["shard"]) for s in r["shards"]), r)
        for r in json.loads(data(f"lic/{name}.json").read_text())
    ]


def grade_all(pairs, judge=None, **grading):
    """Check and grade (task, reply) pairs, all at once."""
    families = Families(Grading(**grading), judge)

    async def together():
        return await asyncio.gather(*(families[task.family].grade(task, reply) for task, reply in pairs))

    for task, _ in pairs:
        families[task.family].check(task)
    return asyncio.run(together())


def grade(task, reply, judge=None, **grading):
    return grade_all([(task, reply)], judge, **grading)[0]


def label(task, reply):
    return Families(Grading())[task.family].label(task, reply)
