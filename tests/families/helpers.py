"""What the families' tests share."""

import asyncio
import json

from fic.config.settings import Grading
from fic.conversation.grading import task_grader
from fic.conversation.loop import play
from fic.conversation.users import Brief
from fic.conversation.views import episode
from fic.core.records import Sampling, Shard, Task
from fic.families import Families
from tests.support import Scripted, data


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


def evaluated(task, reply, judge=None, view="full", **grading):
    """The verdicts that `fic eval` gives a model that always replies thus."""
    brief = Brief(task, Families(Grading(**grading), judge)[task.family])
    played = episode(brief, view, task_grader(brief))
    transcript = asyncio.run(play(played, Scripted(lambda _: reply), Sampling(), 0))
    assert not transcript.error
    return [exchange.verdict for exchange in transcript.exchanges]


def fenced(*parts, language="python"):
    """Prose and code blocks in turn, from prose on."""
    return "\n".join(f"```{language}\n{part}\n```" if i % 2 else part for i, part in enumerate(parts))
