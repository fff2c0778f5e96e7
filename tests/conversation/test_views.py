import asyncio
import re
from collections import Counter

import pytest

from fic.config.settings import Grading, Source
from fic.conversation.grading import task_grader
from fic.conversation.loop import each, play
from fic.conversation.users import Brief
from fic.conversation.views import episode, has_view
from fic.core.errors import Fault, FicError
from fic.core.records import Reply, Sampling, Shard, Task
from fic.data.built_in.generated import generate
from fic.data.parts import read_tasks
from fic.families import Families
from tests.support import Scripted, data

TEXTS = ["How many pens?", "Ann has 3 pens.", "Bo has some too."]
TASK = Task(
    "t", "math", tuple(Shard(i, text) for i, text in enumerate(TEXTS, 1)), {"question": "ALL?", "answer": 7}
)
CONCAT = "How many pens?\n- Ann has 3 pens.\n- Bo has some too."


def brief(task=TASK, **more):
    return Brief(task, Families(Grading())[task.family], "SYSTEM", **more)


def played(view, of=None, script=lambda _: "Hm.", seed=0, **more):
    return asyncio.run(play(episode(of or brief(), view, **more), Scripted(script), Sampling(), seed))


def said(transcript):
    return [exchange.turn.message["content"] for exchange in transcript.exchanges]


def taught(transcript):
    return [exchange.turn.single_turn[-1]["content"] for exchange in transcript.exchanges]


def test_what_each_view_says():
    assert said(played("full")) == ["ALL?"]
    assert said(played("concat")) == [CONCAT]
    assert said(played("sharded")) == TEXTS
    *plain, again = said(played("recap"))
    assert plain == TEXTS and CONCAT in again
    assert [[text in turn for text in TEXTS].count(True) for turn in said(played("snowball"))] == [1, 2, 3]
    roles = [message["role"] for message in played("sharded").messages()]
    assert roles == ["system", *["user", "assistant"] * 3]


def test_the_teacher_never_reads_what_the_student_has_not_been_told():
    transcript = played("sharded")
    assert taught(transcript) == ["How many pens?", "How many pens?\n- Ann has 3 pens.", "ALL?"]
    assert [e.turn.learn for e in transcript.exchanges] == [False, False, True]
    assert all([m["role"] for m in e.turn.single_turn] == ["system", "user"] for e in transcript.exchanges)
    assert taught(played("sharded", brief(teacher_reads_full=False)))[-1] == CONCAT


def test_an_open_ended_task_is_learnt_at_every_turn():
    task = Task("t", "math", TASK.shards, TASK.fields | {"open_ended": True})
    assert all(exchange.turn.learn for exchange in played("sharded", brief(task)).exchanges)


def test_a_revised_value_is_wrong_until_it_is_corrected():
    transcript = played("revised")
    first, wrong, last, correction = said(transcript)
    assert [first, last] == TEXTS[::2] and correction.endswith(TEXTS[1])
    assert re.fullmatch(r"Ann has \d+ pens\.", wrong) and wrong != TEXTS[1]
    assert wrong in taught(transcript)[2] and taught(transcript)[3] == "ALL?"
    assert not has_view(brief(Task("t", "math", TASK.shards[::2], TASK.fields)), "revised")


def test_the_published_revisions_are_played_as_they_are():
    source = Source(
        path=str(data("lic/mt_refine_math_eval.jsonl")), join=str(data("lic/lost_in_conversation_math.json"))
    )
    transcript = played("revised", brief(read_tasks(source)[0]))
    assert "six years" in said(transcript)[1] and "four years now" in said(transcript)[4]
    assert len(transcript.exchanges) == 7 and taught(transcript)[-1].startswith("Ara joined")


def test_varied_conversations_differ_in_order_and_length_and_lose_nothing():
    task = generate("train")[1]
    runs = [played("sharded", brief(task), seed=seed, vary=True) for seed in range(30)]
    orders = {tuple(i for e in t.exchanges for i in e.turn.shard_ids) for t in runs}
    assert len(orders) > 3 and len({len(t.exchanges) for t in runs}) > 1
    assert all(order[0] == 1 and sorted(order) == [s.shard_id for s in task.shards] for order in orders)
    assert all([e.turn.complete for e in t.exchanges].count(True) == 1 for t in runs)


def test_a_varied_conversation_sets_the_scene_first_and_keeps_joined_shards_apart():
    shards = (
        Shard(1, "how many?"),
        Shard(2, "Al shops", {"scene": True}),
        Shard(3, "he has 20"),
        Shard(4, "5 rot"),
    )
    for seed in range(30):
        transcript = played("sharded", brief(Task("t", "math", shards, TASK.fields)), seed=seed, vary=True)
        _, scene, *facts = "\n".join(said(transcript)).splitlines()
        assert scene == "Al shops" and sorted(facts) == ["5 rot", "he has 20"]


def test_an_overflow_ends_the_conversation_and_a_fault_is_no_wrong_answer():
    def fail(_):
        raise Fault("no server")

    def overflow(messages):
        return Reply("", "overflow") if len(messages) > 2 else "The answer is 7."

    transcript = played("sharded", script=overflow, grader=task_grader(brief()))
    assert [e.verdict.score for e in transcript.exchanges] == [1, None] and transcript.error is None
    assert played("sharded", script=fail).error == "no server"


def test_each_keeps_the_order_and_raises_the_first_error_as_it_is():
    async def work(n):
        for _ in range(n % 7):
            await asyncio.sleep(0)
        if n < 0:
            raise FicError("mine")
        return n

    assert asyncio.run(each(work, range(1500))) == list(range(1500))
    with pytest.raises(FicError, match="mine"):
        asyncio.run(each(work, [1, -1]))


@pytest.mark.parametrize(("one", "other"), [("train", "test"), ("train", "dev"), ("dev", "test")])
def test_built_in_splits_share_no_wording_and_no_value(one, other):
    def parts(split):
        found = set()
        for task in generate(split):
            facts = task.fields["facts"]
            wording = re.sub(r"its name.*?(?=\.|\?| in it)", "_", task.shards[0].text)
            found |= {*facts.values(), wording}
            found |= {s.text.replace(facts[s.extra["field"]], "_") for s in task.shards[1:]}
        return found

    assert not parts(one) & parts(other)


@pytest.mark.parametrize("split", ["train", "dev", "test"])
def test_only_the_request_tells_how_many_facts_a_built_in_task_has(split):
    tasks, counts = generate(split), Counter()
    for task in tasks:
        request, *told = task.shards
        assert sorted(shard.extra["field"] for shard in told) == sorted(task.fields["facts"])
        assert all(field in request.text for field in task.fields["facts"])
        counts[re.search(r"restaurant|band|museum|shop|backpack|festival", request.text)[0], len(told)] += 1
    assert len(counts) == 6 * 3 and max(counts.values()) - min(counts.values()) <= 1
    assert Counter(len(task.shards) - 1 for task in tasks) == dict.fromkeys([2, 3, 4], len(tasks) // 3)


def test_a_built_in_task_scores_one_on_its_own_facts_alone():
    family, tasks = Families(Grading())["facts"], generate("test") + generate("dev") + generate("train")[:240]
    scores = asyncio.run(each(lambda t: family.grade(t, t.fields["question"]), tasks))
    blind = asyncio.run(each(lambda t: family.grade(t, t.shards[0].text), tasks))
    assert set(scores) == {1} and set(blind) == {0}
