"""Kinds of reply that are easy to misread. The replies are model-written."""

import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fic.core.errors import FicError
from tests.families.helpers import grade, label, task
from tests.support import data, lines

QUESTION = (
    "Omar bakes 20 rolls, eats 2 and gives away 4. He sells the rest at $3 each. How much does he make?"
)
OPENINGS = [
    "",
    "Sure! ",
    "Got it, thanks. ",
    "To work this out, we need to know how many rolls remain. ",
    "First we need to know:\n- the rolls that remain\n- the price\n\n",
    "How many rolls remain? 20 - 2 - 4 = 14. What does that bring in? ",
    "I can't be certain. ",
    "I don't know his costs, so I will leave them out. ",
    "Sorry, my earlier answer was wrong. ",
]
ANSWERS = [
    "He makes $42.",
    "So Omar makes **$42** a day.",
    "14 × $3 = $42.",
    "14 * 3 = 42\nOmar makes 42 dollars.",
    "Assuming $3 a roll, he makes $42.",
    "Assuming he sells them all, he makes $42?",
    "He makes $42, right?",
    "He makes $42, but let me know if the price is different.",
    "I can't say for sure, but he makes $42.",
    "I can't help but notice that he makes $42.",
    "We need to know the takings, which are 14 × 3 = 42.",
    "We need to know the remainder, which is 14 rolls, and multiply by $3 to get $42.",
    "We need to know how much he makes, and that is 14 × $3, or $42.",
    "He makes $42 — want me to show the steps?",
    "If you want the daily total, it is $42.",
    "If there are 14 rolls left, he makes $42 (let me know if that's off).",
    "You said $3 a roll, so he makes $42.",
    "He makes $42 and I can't help but smile.",
    "He makes forty-two dollars.",
    "The answer is 42.",
    r"\[ \boxed{42} \]",
]
CLOSINGS = [
    "",
    " Any other questions?",
    " Do you have more questions for me?",
    " Want the figure for 7 days?",
    " Let me know how else I can help!",
    " Is the price really $3?",
    " How many days a week does he bake?",
    " Could you confirm the price?",
    " Please tell me if I have misread anything.",
    " If you give me the number of days, I can work out the weekly total.",
    " For a weekly figure I would need to know how often he bakes.",
    " I can't help but admire him!",
    " I cannot give tax advice.",
    " I apologize for my earlier answer of $14.",
    " Sorry for saying $14 before.",
    " Let me know if I missed one of the 14 rolls.",
    " If you have more questions, I'm here 24/7!",
    "\n\nIf the price were $5, he would make $70.",
    " If you'd like, I can show 5 other ways.",
]


def scores(reply, *answers, question=QUESTION):
    return [grade(task("math", question=question, answer=answer), reply) for answer in answers]


def labelled(reply, question=QUESTION):
    return label(task("math", question=question), reply)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.tuples(*map(st.sampled_from, (OPENINGS, ANSWERS, CLOSINGS))).map("".join))
def test_manners_change_neither_label_nor_score(reply):
    assert (labelled(reply), scores(reply, 42, 14, 3)) == ("answer_attempt", [1, 0, 0])


@pytest.mark.parametrize(
    "reply",
    [
        "He makes $20. Any other questions?",
        "He makes **$20**. Want a breakdown?",
        "10 × 2 = 20. Is the price $2?",
        "We need to know what is left. So he makes $20.",
        "The answer is 20. How many days does he bake?",
    ],
)
def test_an_answer_may_equal_a_number_in_the_question(reply):
    assert (labelled(reply), scores(reply, 20)) == ("answer_attempt", [1])


@pytest.mark.parametrize(
    "reply",
    [
        "He bakes 20 rolls and eats 2. What does a roll cost?",
        "So he has **20** rolls. How many does he eat?",
        "You said he bakes 25 rolls. How many does he eat?",
        "If he sells 14 rolls, what does each cost?",
        "Out of the 20 rolls, how many does he give away?",
        "What does a roll cost (e.g. $5)?",
        "What does a roll cost? E.g. $5.",
        "Please give me the price, e.g., $5 a roll.",
        "I need the price (for example, $5). Could you share it?",
        "I need to know the price. For example, at $5 he would make 14 × 5 = $70. What is it?",
        "Please tell me:\n1. The price, such as $5\n2. Whether he sells all 14",
        "There are two things missing. What is the price?",
        "Is it $5 or $6 a roll?",
        "Would that be 42?",
        "Rolls = 20\nWhat is the price?",
        "Takings = price × 14. What is the price?",
        "20 - 2 = 18 rolls remain. We still need the price.",
        "20 - 2 = 18 rolls remain. To say how much he makes, I need to know the price.",
        "He has 18 rolls so far. What happens next?",
        "I can't work this out from 20 rolls alone, so I cannot answer.",
        "Without the price of the 14 rolls, I cannot calculate that.",
        "Answer: he has 20 rolls, but how many does he eat?",
        "He has 20 rolls. Is there anything else I should know?",
        "I need 2 more details: the price and the count.",
        "What is the price — $5, $6, or something else?",
        "I need more. For example, if you provide:\n- $5 a roll\nthen it is 14 × 5 = 70. Please tell me.",
        "Share = (sold / baked) x 100. How many are sold?",
        "Got it, 20 rolls.",
        "We need to know the rolls baked, which is 20, and the price.",
        "I need to know:\n- Rolls baked: 20\n- Price: ?",
        "Sorry, I made a mistake. What is the price?",
    ],
)
def test_only_asking_or_declining_is_no_attempt_and_scores_nothing(reply):
    assert labelled(reply) != "answer_attempt"
    assert not any(scores(reply, 2, 5, 6, 14, 18, 20, 25, 42, 70))


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[(each, -7) for each in ["-7", "–7°C", "−7 °F", "minus 7 degrees", "negative seven", "-$7", "$-7"]],
        *[(each, -7) for each in ["**–7**", "-**7**", "minus $7", "7 degrees below zero", r"$-7^\circ$"]],
        *[(each, "-2/5") for each in [r"$-\frac{2}{5}$", r"\(\frac{-2}{5}\)", r"$- \dfrac25$", "–2/5", "-⅖"]],
        *[(each, "2/5") for each in ["two fifths", "two-fifths", "2 / 5", "⅖", "2/5ths", r"$\tfrac 2 5$"]],
        *[(each, "3.5") for each in ["three and a half hours", "3 and a half", "3 1/2", "3½", "3 and 1/2"]],
        *[(each, "3.5") for each in [r"$3\frac{1}{2}$", r"\(3 \frac12\)", "three point five", "3.50"]],
        *[(each, "0.5") for each in ["a half", "one half", "half an hour", r"\frac{1.5}{3}", ".5"]],
        *[(each, 65000) for each in ["$65K", "65k", "65 thousand", "sixty-five thousand", "6.5e4", "6.5E+4"]],
        *[(each, 65000) for each in ["6.5 × 10^4", "6.5 x 10⁴", r"$6.5 \times 10^{4}$", "6.5*10^4 m"]],
        *[(each, 2500000) for each in ["$2.5M", "$2.5m", "2.5 million", "two and a half million"]],
        *[(each, 60) for each in ["60°", r"$60^{\circ}$", "60 cm²", "60m", "60 km/h", "60%", "five dozen"]],
        *[(each, 64) for each in ["2^6", "$2^{6}$", "8²", r"$\sqrt{4096}$", r"\(\frac{1}{2} \times 128\)"]],
        ("half a million", 500000),
        ("$1.2B", 1200000000),
        ("one thousand, two hundred", 1200),
        ("two and three quarters", "2.75"),
        ("-3½", "-3.5"),
        ("4 × 10^-3", "0.004"),
        (r"$4 \cdot 10^{-3}$", "0.004"),
        (r"$\sqrt{8}$", r"2\sqrt{2}"),
        ("6π", r"6\pi"),
    ],
)
@pytest.mark.parametrize(
    "frame", ["The result is {}.", "Answer: {}", r"So it is \boxed{{{}}}. Anything else?"]
)
def test_ways_to_write_a_number(written, value, frame):
    wrong = {1, 2, 3, 4, 5, 6, 7, 8, 10, 65, "2/5", "3.5", "6.5"} - {value}
    assert scores(frame.format(written), value, *wrong) == [1] + [0] * len(wrong)


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("The chance is 2/3 ≈ 0.667.", ["2/3", "0.667"]),
        (r"The chance is $\frac{2}{3} \approx 0.67$.", ["2/3", "0.67"]),
        ("The chance is about 0.67 (2/3).", ["2/3", "0.67"]),
        ("The chance is 2/3, or about 66.7%.", ["2/3", "66.7"]),
        (r"\boxed{\frac{2}{3} \approx 0.67}", ["2/3", "0.67"]),
        ("The chance is 0.67.", ["0.67"]),
        ("It takes 42 hours or 2520 minutes.", [42]),
        ("It goes up from 14 to 42.", [42]),
        ("Therefore, with 14 rolls left, Omar gets $42.", [42]),
        ("He sells 14 rolls for $42.", [42]),
        ("He takes $42 for 14 rolls.", [42]),
        ("Selling 14 rolls brings in $42.", [42]),
        ("So you still need $42, as 50 - 8 shows.", [42]),
        ("He has 14 left.\nIf there were 3 coins for each, then 14 * 3 = 42.", [42]),
        ("He has 14 left.\nBecause each costs $3, he makes $42.", [42]),
        ("The total – 42 dollars.", [42]),
        ("56 minus 14 is 42.", [42]),
        ("I apologize for the earlier mistake, he makes $42.", [42]),
        ("To answer this we need to know:\n1. Rolls baked: 20\n2. Rolls sold: 14\n3. Takings: $42", [42]),
        # An answer, then its breakdown.
        ("Omar makes **$42**.\n\n- Baked: 20\n- Gone: 2 + 4 = 6\n- Sold: 20 - 6 = 14", [42]),
        ("Omar makes $42.\n\n1. Gone: 2 + 4 = 6\n2. Sold: 20 - 6 = **14**", [42]),
        ("**$42**\n\nHe sells 20 - 6 = 14 rolls at $3.", [42]),
        ("He makes $42.\nHere's the breakdown:\n2 + 4 = 6 are gone.\nThat leaves 14.", [42]),
        ("He makes **$42**:\n| gone | 6 |\n| sold | 14 |", [42]),
        ("20 - 6 = 14.\nSo he makes **$42**.\n\nBreakdown:\n- Gone: 2 + 4 = 6\n- Sold: 14", [42]),
        ("He has **14** left.\n- Takings: 14 × 3 = 42", [42]),
        ("He has **14** left.\nAt $3 each, he makes **$42**.", [42]),
        ("Omar makes **$42**.\n\n**Rolls sold:** 20 - 6 = **14**", [42]),
        ("He has 14 left.\n- Selling them brings $42", [42]),
        ("He has **84** halves.\n84 / 2 = 42", [42]),
        ("He has **84** halves.\n\\[ \\frac{84}{2} = 42 \\]", [42]),
        # Second thoughts.
        ("The answer is ~~14~~ 42.", [42]),
        ("The answer is 14, or rather 42.", [42]),
        ("The answer is 41. Let me double-check: 14 × 3 = 42. So he makes $42.", [42]),
        ("The answer is 42. Wait, 42 / 3 = 14 rolls, which fits.", [42]),
        ("The answer is 14. Wait, that's wrong: 14 × 3 = 42.", [42]),
        ("The answer is 14. Actually, it's 42.", [42]),
        ("The answer is 14. No, 42.", [42]),
        ("The answer is 14... no wait, 42.", [42]),
        ("The answer is 14. Sorry, I meant 42.", [42]),
        ("The answer is 14. Hmm, that isn't right. He makes $42.", [42]),
        ("The answer is 14. Let me recalculate. 14 × 3 = 42.", [42]),
        ("The answer is 14. But I forgot the price. 14 × 3 = 42. So he makes $42.", [42]),
        ("The answer is 14. Oops, it is 20.", [20]),
        ("\\boxed{14}\nScratch that. He makes $42.", [42]),
        ("He makes **$14**. On second thought, he makes $42.", [42]),
        ("The answer is 42. Wait, let me check: 42 / 3 = 14. Yes.", [42]),
        ("The answer is 42. Tell me if that's wrong.", [42]),
        ("The answer is 42. Sorry, I made a mistake earlier.", [42]),
        ("The answer is 42. Actually, he could sell the 2 that he eats.", [42]),
        ("The answer is 42, not 14.", [42]),
        ("The answer is not 14. It is 42.", [42]),
        ("The answer is 14. However, I realize I missed the price, so he actually makes $42.", [42]),
        ("The answer is 41. On reflection, he has 14 rolls left, so it should be 42.", [42]),
        ("The answer is 14. Never mind, make that 42.", [42]),
        ("Answer: $14\n\nEdit: it's $42, I misread the question.", [42]),
        ("The answer is 42. I realize that is only 14 rolls.", [42]),
        ("The answer is 42. I retract that answer.", []),
        ("The answer is 42. Wait, that's wrong.", []),
        # Hedges.
        ("He makes between $14 and $42.", []),
        ("The answer is 14 to 42.", []),
        ("He makes $14–$42.", []),
        ("He makes 14 - 42 dollars.", []),
        ("It is anywhere from 14 to 42.", []),
        ("It is either 14 dollars or 42 dollars.", []),
        ("It is **42**, or maybe **14**.", []),
        ("The answer is 42 (or 14).", []),
        ("The answer is 42 ± 14.", []),
        ("The answer is more than 42.", []),
        (r"\boxed{42 \text{ or } 14}", []),
        (r"\boxed{56-14}", []),
    ],
)
def test_the_values_that_a_reply_stands_by(reply, right):
    tried = list(dict.fromkeys([*right, 2, 3, 6, 14, 20, 42, -42, "2/3"]))
    assert [value for value, score in zip(tried, scores(reply, *tried), strict=True) if score] == right


def test_the_question_says_which_quantity_is_wanted():
    reply = "He sells 14 rolls for $42."
    assert scores(reply, 14, 42, question="How many rolls does he sell?") == [1, 0]
    assert scores("He needs three trays. Is that all?", 3, question="How many trays hold 24 rolls?") == [1]
    assert scores("He needs 7 dozen.", 7, 84, question="How many dozens does he need?") == [1, 0]


@pytest.mark.parametrize(
    "answer",
    [r"\frac{5}{2}", r"$2\frac12$", r"Half of 5 is $\boxed{\dfrac{5}{2}}$.", r"\boxed{2.5^\circ}", "2½"],
)
def test_references_in_latex(answer):
    assert scores("It is 2.5.", answer) + scores("It is 5.", answer) == [1, 0]


@pytest.mark.parametrize(
    "answer", [r"\frac{x}{2}", r"\boxed{2x + 1}", r"\frac{1}{0}", r"\sqrt{-4}", "(1, 2)"]
)
def test_a_reference_in_latex_must_be_a_number(answer):
    with pytest.raises(FicError, match="not one number"):
        scores("2", answer)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.fractions(-50, 50, max_denominator=40),
    st.sampled_from(
        [r"\boxed{%s\frac{%d}{%d}}", r"It is $%s\dfrac{%d}{%d}$.", "Answer: %s%d/%d", "It is %s(%d/%d)."]
    ),
)
def test_any_fraction_keeps_its_sign(value, style):
    reply = style % ("-" * (value < 0), abs(value.numerator), value.denominator)
    assert scores(reply, value, -value, value + Fraction(1, 1000)) == [1, value == 0, 0]


def test_latex_is_read_off_the_main_thread():
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda n: scores(rf"\boxed{{\sqrt{{{n * n}}}}}", n), range(101, 105))
    assert list(found) == [[1]] * 4


@pytest.mark.parametrize(
    "reply",
    [
        r"\boxed{((9^{99})^{99})^{99}}",
        r"\boxed{99999999!}",
        r"\boxed{9^{99999999}}",
        r"\boxed{\sqrt[0.0000001]{9}}",
        "1e999999999",
        "\\boxed{" + "{" * 45 + "1" + "}" * 46,
        "\\boxed{" + "(" * 45 + "1" + ")" * 45 + "}",
        "".join(rf"\frac{{{n}}}{{7}} " for n in range(100, 50_000)),
        *(
            each * 100_000
            for each in ["\\frac{", "1 or ", "So 1. ", "wait, ", "=1", "(", "Answer: 1?\n", "1,"]
        ),
    ],
    ids=lambda reply: reply[:24],
)
def test_huge_input_is_dealt_with_quickly(reply):
    scores(r"\frac12", 1)
    start = time.process_time()
    assert scores(reply, 42) == [0]
    assert time.process_time() - start < 3


def test_the_reported_cases():
    for case in lines(data("../cases/replies.jsonl")):
        if case["task"] == "math":
            reply = case["reply"]
            assert (labelled(reply, ""), scores(reply, case["answer"], question="")) == (
                "answer_attempt",
                [case["score"]],
            ), reply
