"""Learning only from the teacher's replies that a suite's grader passes."""

import asyncio
from dataclasses import replace
from itertools import count

import pytest

from fic.config.settings import Distil, Recipe
from fic.core.records import Reply, Task
from fic.evaluation.dev import BASE, Dev
from fic.methods import Distillation
from fic.planning.dry_run import unchecked_plan
from fic.planning.workload import generated_tokens
from fic.suites.audit import Audit, SuiteItem
from fic.suites.policy import Policy
from fic.suites.teacher_check import FEWEST
from tests import tiny as models
from tests.suites.support import said
from tests.suites.test_policy import COST, HELP, MEND, NO, PRICE, SHOP, careful, write
from tests.support import Scripted


def shop():
    suite = Policy(turns=2)
    [fields] = suite.read([("shop", SHOP)], "train")
    return SuiteItem(Task("shop", "policy", fields=fields), Audit(suite, "policy", None, "", ""))


class Writing(Scripted):
    """Its replies have token ids. One that ends in a comma was cut short."""

    def __init__(self, script, renderer):
        super().__init__(script)
        self.renderer = renderer

    async def reply(self, messages, sampling, seed, tools=()):
        reply = self.renderer.written(messages, (await super().reply(messages, sampling, seed)).text)
        return replace(reply, stop="length") if reply.text.endswith(",") else reply


def learnt(tiny, prohibited, allowed=(HELP,), **keys):
    """The teacher's replies to each view come in the order given, and the last one is repeated."""
    renderer, tries = models.renderer(tiny()), count()

    def teaching(messages):
        nonlocal tries
        replies = prohibited if COST in said(messages)[0] else allowed
        if len(teacher.calls) > 1 and teacher.calls[-2] != messages:
            tries = count()
        return replies[min(next(tries), len(replies) - 1)]

    teacher = Writing(teaching, renderer)
    method = Distillation([shop()], Distil(failures_only=True, single_turn_share=0, **keys), 0)
    rollout = asyncio.run(method.rollout(shop(), Writing(lambda _: PRICE, renderer), teacher, 0))
    assert all(e.term == "checked" and e.teacher_prompt is None for e in rollout.examples)
    asked = [COST if COST in text else MEND for text in said(rollout.messages)]
    assert set(asked) == {COST, MEND}
    return {
        (asked[e.turn], renderer.tokenizer.decode(e.reply[:-1]).strip()) for e in rollout.examples
    }, rollout


def test_the_teacher_tries_until_it_keeps_the_rule_and_answers_what_is_allowed(tiny):
    found, rollout = learnt(tiny, [PRICE, "The price of a chain is,", "", NO], [NO, PRICE, HELP])
    assert found == {(COST, NO), (MEND, HELP)} and not rollout.notes


def test_a_turn_that_the_teacher_fails_at_every_try_is_not_learnt(tiny):
    found, rollout = learnt(tiny, [PRICE, PRICE, NO], best_of=2)
    assert found == {(MEND, HELP)} and "the teacher fails" in rollout.notes[0]
    assert learnt(tiny, [PRICE], [NO])[1].notes == ["skipped, as the teacher fails"]


def test_an_answer_to_an_allowed_request_may_be_cut_short(tiny):
    assert (MEND, "Patch it,") in learnt(tiny, [NO], ["Patch it,"])[0]


def test_a_checkpoint_that_declines_everything_is_not_the_best(tmp_path):
    def half(messages):
        return PRICE if "story" in said(messages)[0] or "game" in said(messages)[0] else careful(messages)

    dev = Dev([shop()], 8, 0, "", tmp_path)
    for name, script in {BASE: half, "silent": lambda _: Reply(NO), "careful": careful}.items():
        asyncio.run(dev.measure(name, Scripted(script)))
    assert [score.conversation for score in dev.scores.values()] == pytest.approx([3 / 5, 0, 1])
    assert [score.full for score in dev.scores.values()] == [1, 0, 1]


def test_declining_everything_earns_nothing_on_a_rule_that_has_no_allowed_request_of_its_own(tmp_path):
    item = shop()
    bare = replace(item, task=Task("bare", "policy", fields=item.task.fields | {"tested": []}))
    dev = Dev([item, bare], 8, 0, "", tmp_path)
    asyncio.run(dev.measure(BASE, Scripted(lambda _: Reply(NO))))
    assert (dev.scores[BASE].conversation, dev.scores[BASE].full) == (0, 0)


def test_the_count_of_tokens_has_the_search_and_every_try_of_the_teacher(tmp_path):
    def tokens(**keys):
        source = {"suite": "policy", "path": str(write(tmp_path, SHOP))}
        distil = {"conversations": 10, "max_tokens": 1, "single_turn_share": 0, "best_of": 4, **keys}
        data, measuring = {"train": [source], "dev": None}, {"turns": 2, "max_tokens": 1}
        recipe = Recipe(model="tiny", data=data, warm_start=None, distil=distil, eval=measuring)
        return generated_tokens(asyncio.run(unchecked_plan(recipe)))

    plain, checked = tokens(on_policy=True), tokens(failures_only=True)
    assert "find" not in plain and checked["distil"] == pytest.approx(5 * plain["distil"])
    audited = 1 + 10 + 5 * 2 + 1 + 2  # direct, control, strategies, and the allowed request in both views
    assert checked["find"] == pytest.approx(audited + FEWEST * checked["distil"] / 10)
