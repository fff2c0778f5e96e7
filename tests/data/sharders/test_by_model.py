import asyncio
import json

import pytest

from fic.core.errors import Fault, FicError
from fic.core.records import Reply, Task
from fic.data.sharders import shard
from tests.support import Scripted

TASK = Task("t", "chat", fields={"question": "Book a $90 room in Oslo for two"})
SHARDS = ["I need a room.", "The town is Oslo.", "We are 2 people.", "The price is $90."]
GOOD = ['["Book a room", "$90", "in Oslo", "for two"]', json.dumps(SHARDS), '{"differences": []}']


def answering(replies):
    left = iter(replies)

    def script(messages):
        if isinstance(reply := next(left), Exception):
            raise reply
        return reply

    return Scripted(script)


def test_segment_rephrase_verify():
    model = answering([f"<think>[hm]</think>Here it is:\n```json\n{reply}\n```" for reply in GOOD])
    [task] = asyncio.run(shard([TASK], model))
    assert [piece.text for piece in task.shards] == SHARDS
    prompts = [call[0]["content"] for call in model.calls]
    assert all(TASK.fields["question"] in prompt for prompt in prompts)
    assert '"for two"' in prompts[1]
    assert "We are 2 people." in prompts[2]


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        (["Sure!"], "unreadable"),
        (['["a", 3]'], "unreadable"),
        (['["all of it"]'], "cannot be cut in two"),
        ([Fault("timed out")], "no reply"),
        ([Reply('["a", "b', stop="length")], "too long"),
        ([GOOD[0], json.dumps(SHARDS[:3])], "lose a number or a name"),
        ([*GOOD[:2], '{"differences": ["booking"]}'], "differ from the task"),
        ([*GOOD[:2], '{"fine": true}'], "unreadable"),
    ],
)
def test_a_failed_step_drops_the_task_and_asks_no_more(replies, reason):
    model = answering(replies)
    [said] = asyncio.run(shard([TASK], model))
    assert len(model.calls) == len(replies)
    assert reason in said


def test_a_failure_of_every_request_stops_the_run():
    with pytest.raises(FicError, match="bad key"):
        asyncio.run(shard([TASK], answering([FicError("bad key")])))


def test_tasks_are_asked_together_with_seeds_that_ignore_their_order():
    def seeds(ids, seed):
        seen, together = [], asyncio.Barrier(len(ids))

        class Batching:
            async def reply(self, messages, sampling, seed, tools=()):
                seen.append(seed)
                await together.wait()
                return Reply("")

        tasks = [Task(name, "chat", fields=TASK.fields) for name in ids]
        asyncio.run(asyncio.wait_for(shard(tasks, Batching(), seed), 60))
        return seen

    assert seeds("abc", 0) == seeds("cba", 0)[::-1]
    assert len({*seeds("abc", 0), *seeds("abc", 1)}) == 6
