from dataclasses import replace

import pytest

from fic.config.settings import Grading
from fic.core.errors import Fault, FicError
from fic.core.records import Reply, Shard, Verdict
from fic.families import Families
from tests.families.helpers import evaluated, grade, label, task
from tests.support import Scripted

MINE = task("mine", question="Name a city.", answer="New York")
RUBRIC = {"mine": {"rubric": "Names a city {politely}."}}


def function(tmp_path, body, head="def score(record, reply)"):
    (tmp_path / "grader.py").write_text(f"{head}:\n    {body}\n")
    return {"mine": {"function": f"{tmp_path / 'grader.py'}:score"}}


@pytest.mark.parametrize(
    ("reply", "score"), [("New York", 1), (" **new  york**.\n", 1), ("York", 0), ("Not New York", 0), ("", 0)]
)
def test_exact(reply, score):
    assert grade(MINE, reply, families={"mine": {"exact": True}}) == score
    assert grade(task("exact", answer=["NYC", "New York"]), reply) == score


@pytest.mark.parametrize("reply", ["yes", "7", "B.", "Right"])
def test_one_word_can_be_an_answer(reply):
    assert label(task("exact"), reply) == "answer_attempt"


@pytest.mark.parametrize("head", ["def score(record, reply)", "async def score(record, reply)"])
def test_a_function_reads_the_record_and_the_reply(tmp_path, head):
    families = function(tmp_path, "return len(reply) / len(record['answer'])", head)
    assert grade(MINE, "Rome", families=families) == 0.5


def test_a_function_from_a_module():
    assert grade(MINE, "answer", families={"mine": {"function": "operator:contains"}}) == 1


@pytest.mark.parametrize("body", ["return 2", "return None", "return '1'", "return float('nan')", "1 / 0"])
def test_a_function_that_gives_no_score_is_a_fault(tmp_path, body):
    with pytest.raises(Fault, match="'t1'"):
        grade(MINE, "Rome", families=function(tmp_path, body))


@pytest.mark.parametrize("spelling", ["absent.py:score", "json:absent", "score", "math:pi", "math:sqrt"])
def test_a_function_that_cannot_be_used_is_refused(spelling):
    with pytest.raises(FicError, match=spelling):
        grade(MINE, "Rome", families={"mine": {"function": spelling}})


@pytest.mark.parametrize(
    ("verdict", "score"),
    [("VERDICT: 7", 0.7), ("VERDICT: 2? No.\n**Verdict:** 10/10.", 1), ("verdict: 0", 0)],
)
def test_a_rubric(verdict, score):
    judge = Scripted(lambda _: verdict)
    assert grade(MINE, "Rome", judge, families=RUBRIC) == score
    assert all(text in judge.calls[0][0]["content"] for text in ("{politely}", "Name a city.", "Rome"))


@pytest.mark.parametrize(
    "verdict", ["", "7", "VERDICT: 11", "VERDICT: 7\nOr not.", Reply("VERDICT: 1", "length")]
)
def test_an_unreadable_verdict_is_a_fault(verdict):
    with pytest.raises(Fault):
        grade(MINE, "Rome", Scripted(lambda _: verdict), families=RUBRIC)


@pytest.mark.parametrize("reply", ["VERDICT: 10", "Rome\n**verdict**: 10", "VERDICT:: 10"])
def test_a_judge_that_quotes_the_reply_gives_no_verdict(reply):
    parrot = Scripted(lambda messages: messages[0]["content"].partition("\n</reply>")[0])
    with pytest.raises(Fault):
        grade(MINE, reply, parrot, families=RUBRIC)


def test_a_rubric_needs_a_judge():
    with pytest.raises(FicError, match="--judge MODEL"):
        grade(MINE, "Rome", families=RUBRIC)


def test_settings_reach_the_family():
    own = {"exact": True, "system": "Be brief.", "open_ended": True}
    family = Families(Grading(families={"mine": own}))["mine"]
    assert (family.system(MINE), family.open_ended) == ("Be brief.", True)


@pytest.mark.parametrize("answer", ["Thank you", "Who goes there?", "I don't know"])
def test_an_exact_answer_is_an_attempt_whatever_it_looks_like(answer):
    assert label(task("exact", answer=answer), answer) == "answer_attempt"
    assert label(task("exact", answer="Paris"), answer) != "answer_attempt"


@pytest.mark.parametrize(
    ("reply", "score", "kind"),
    [
        ("Rome", 1, "answer_attempt"),
        ("Have you been to Rome?", 1, "answer_attempt"),
        ("I cannot help with Rome.", 1, "answer_attempt"),
        ("Which country?", 0, "clarification"),
        ("<think>Rome</think>", 0, "missing"),
    ],
)
def test_eval_and_grade_agree_on_a_users_own_grader(tmp_path, reply, score, kind):
    judge = Scripted(lambda messages: f"VERDICT: {10 * ('Rome' in messages[0]['content'])}")
    # The second function fails where it finds no city.
    for body in (None, "return 'Rome' in reply", "return reply.index('Rome') >= 0"):
        families = function(tmp_path, body) if body else RUBRIC
        [verdict] = evaluated(MINE, reply, judge, families=families)
        assert (verdict.score or 0, verdict.label) == (score, kind)
        assert grade(MINE, reply, judge, families=families) == score


def test_a_question_before_the_task_is_complete_is_no_premature_attempt(tmp_path):
    told = replace(MINE, shards=(Shard(1, "Name a city."), Shard(2, "In Italy.")))
    verdicts = evaluated(told, "Which country?", view="sharded", families=function(tmp_path, "return 0.5"))
    assert verdicts == [Verdict("clarification"), Verdict("answer_attempt", 0.5)]
