import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fic.core.errors import FicError
from tests.families.helpers import grade, grade_all, label, task
from tests.support import data

QUESTION = "Ann saves for 4 weeks and has 3 jars. How much does she save?"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("She saves $100.00.", "100"),
        ("18.00", "18"),
        ("7", "7"),
        ("The total is 1,234 dollars.", "12 + 1222\n#### 1,234"),
        ("The total is 1\u202f234.", "1234"),
        ("2 + 5 = 7\n#### 7", "7"),
        (r"So \( \boxed{\$1,\!234} \), after 4 weeks.", "1234"),
        (r"\boxed{1{,}234 \text{ dollars}}", "1234"),
        (r"\boxed{\frac{3}{4}}", "0.75"),
        (r"\boxed{2\frac{1}{2}}", "2.5"),
        (r"\boxed{3 \times 6}", "18"),
        (r"\boxed{\sqrt{49}}", "7"),
        (r"\boxed{x = 7}", "7"),
        (r"\boxed{12} is wrong. The correct answer is 18.", "18"),
        ("That leaves 2½ cups.", "2.5"),
        ("It is 36/2 dollars.", "18"),
        ("She saves twenty-one dollars.", "21"),
        ("She saves one hundred and five dollars.", "105"),
        ("She saves $1.5 million.", "1500000"),
        ("The temperature is −12 degrees.", "-12"),
        ("She is left with -$12.", "-12"),
        ("20-2 = 18", "18"),
        ("The area is 18 m^2.", "18"),
        ("Therefore 40% of the jars are full.", "40"),
        ("Over 4 weeks she saves 18 dollars in 3 jars.", "18"),
        ("In her 2nd month she saves 18 dollars.", "18"),
        ("She saves **18** dollars. That buys 9 pens.", "18"),
        ("She saves $18 (6 + 12).", "18"),
        ("She saves 18 dollars.\n\nNote: a month has 30 days.", "18"),
        ("So she saves 18.\nCheck:\n18 - 6 = 12", "18"),
        ("She saves 18. Would you like 2 more examples?", "18"),
        ("The answer is 18. It took 2 steps.", "18"),
        ("**Answer:** Over two months she saves **$18**.", "18"),
        ("### Final Answer\n\n18 dollars", "18"),
        ("The answer is 12. Wait, no: the answer is 18.", "18"),
        ("So there are 6 a week.\n6 * 3 = 18\nShe saves 18 dollars.", "18"),
        ("<think>The answer is 12.</think>18", "18"),
    ],
)
def test_reads_the_number_that_a_reader_would(reply, answer):
    right = task("math", question=QUESTION, answer=answer)
    assert (grade(right, reply), label(right, reply)) == (1, "answer_attempt")
    for other in {"1", "2", "3", "4", "6", "9", "12", "30"}:
        assert grade(task("math", question=QUESTION, answer=other), reply) == 0


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "180",
        "1.8",
        "-18",
        "18.5",
        "18,000",
        "<think>It is 18",
        "First 18, so the answer is 20.",
        "9" * 9999,
        r"\boxed{9^{9^{9^9}}}",
        r"\boxed{18\pi}",
    ],
    ids=lambda reply: reply[:30],
)
def test_other_numbers_score_nothing(reply):
    assert grade(task("math", answer=18), reply) == 0


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(-(10**9), 10**9), st.sampled_from(["{}", "{:,}", "**{:,}.00**", "\\boxed{{{:,}}}"]))
def test_any_integer_in_any_style(number, style):
    reply = f"First, 2 + 3 = 5.\nSo we get {style.format(number)} apples."
    assert grade_all([(task("math", answer=number + off), reply) for off in (0, 1)]) == [1, 0]


def test_gsm8k_solutions_score_against_their_own_answers():
    rows = [json.loads(line) for line in data("gsm8k/test.jsonl").read_bytes().splitlines()][::3]
    assert set(grade_all([(task("math", **row), row["answer"]) for row in rows])) == {1}
    unmarked = grade_all([(task("math", **row), re.sub("\n####.*", "", row["answer"])) for row in rows])
    assert sum(unmarked) / len(rows) > 0.95


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (" ", "missing"),
        ("She has 3 jars. How much is in each?", "clarification"),
        ("How many weeks? How much a week?", "interrogation"),
        ("With only 3 jars to go on, I cannot determine that.", "refuse"),
        ("Got it, she has 3 jars.", "discussion"),
        ("So the total is 3x + 2.", "discussion"),
        ("She saves 18 dollars. Let me know if you need anything else!", "answer_attempt"),
        ("How much a week? 6 dollars. So she saves 24.", "answer_attempt"),
    ],
)
def test_labels(reply, expected):
    assert label(task("math", question=QUESTION), reply) == expected


@pytest.mark.parametrize("fields", [{}, {"answer": "Paris"}, {"answer": "3 or 4"}])
def test_an_answer_that_is_no_number_is_refused(fields):
    with pytest.raises(FicError, match=r"'t1'.*'answer'"):
        grade(task("math", **fields), "3")


@pytest.mark.parametrize("answer", [0, 0.5, 1e-7, 2e21])
def test_bare_numbers_are_answers(answer):
    assert grade(task("math", answer=answer), f"{answer:.7f}") == 1


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("<answer>18</answer>\nI used 9 coins.", 1),
        ("Answer: __18__", 1),
        ("She saves USD18.", 1),
        ("She has 9 coins left and earns $18.", 1),
        ("The answer is $18, since 16 - 7 = 9 coins are left.", 1),
        ("Since 16 - 7 = 9, she saves $18.", 1),
        ("The answer is 20. Wait, I made a mistake: 9 * 2 = 18.", 1),
        ("The answer is 18. Tell me if I made a mistake.", 1),
        ("The answer is 18 or 18.00.", 1),
        ("The answer is 18 or 20.", 0),
        ("Answer: 18-20", 0),
        ("\\boxed{18, 20}", 0),
        ("\\boxed{18x}", 0),
        ("Answer: 18k", 0),
        ("Answer: 18^2", 0),
        ("It is not 18.", 0),
    ],
)
def test_reasons_retractions_and_hedges(reply, score):
    assert grade(task("math", question=QUESTION, answer=18), reply) == score


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (
            "Here's the answer:\n\n1. Take 3 jars.\n2. And 4 weeks.\n3. 4 x 3 = 12.\n\nSo, **12** dollars.",
            12,
        ),
        ("**Answer:**\nAnn has 3 jars.\nShe saves for 4 weeks.\n4 x 3 = 12\nAnn saves 12 dollars.", 12),
        ("Answer: Ann has 3 jars. With 4 weeks, 4*3 = 12. So she saves 12 dollars.", 12),
        ("Answer: 4 * 3 = 12. So she keeps 12 - 2 = 10.", 10),
        ("The answer is found by multiplying 3 by 4. That gives 12 dollars.", 12),
        ("Ann saves 12 dollars.\n\nHere's why:\n- She has 3 jars.\n- She saves for 4 weeks.", 12),
        ("12 dollars.\n\nExplanation: she fills each of the 3 jars for 4 weeks.", 12),
        ("The answer is 4. That leaves 8 for others.", 4),
        ("Answer: Ann saves 12 dollars. Explanation: 1 + 3 = 4 in each jar.", 12),
        ("She has 7 at first.\nExplanation: 7 - 3 = 4.", 4),
    ],
)
def test_working_under_a_heading_and_an_answer_that_comes_first(reply, answer):
    scores = {n: grade(task("math", question=QUESTION, answer=n), reply) for n in range(1, 13)}
    assert [n for n, score in scores.items() if score] == [answer]
