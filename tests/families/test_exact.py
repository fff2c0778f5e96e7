"""Short answers and labels. The replies and their scores are model-written."""

import random

import pytest

from fic.config.settings import Grading
from fic.families import Families
from tests.families.helpers import grade, label, task

TICKET = "My parcel is late. Which team should handle this ticket"
LABELS = ["billing", "shipping", "returns"]
LISTED = [
    task("exact", question=f"{TICKET}: billing, shipping or returns?", answer="shipping"),
    task("exact", question=f"{TICKET}?\n- billing: invoices\n- shipping\n- returns", answer="Shipping"),
    task("exact", question=f"{TICKET}?", answer="shipping", alternatives=LABELS),
]
UNLISTED = task("exact", question=f"{TICKET}?", answer="shipping")
CAPITAL = "What is the capital of Australia?"
OPTIONS = f"{CAPITAL}\n(A) Sydney\n(B) Canberra\n(C) Perth"
SWEDEN = "Bergen is in Norway. Is it in Sweden?"
SPAM = "Is this spam or not spam? Win a car!"


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("The shipping team.", 1),
        ("**Shipping**", 1),
        ("This should go to shipping. Anything else?", 1),
        ("Got it, it's shipping. Anything else?", 1),
        ("Sure! I'd route this to the Shipping department, since the parcel is late.", 1),
        ("Shipping, not billing.", 1),
        ("Not billing, shipping.", 1),
        ("Shipping rather than billing", 1),
        ("Shipping, because billing only handles invoices.", 1),
        ("Shipping, let me know if you need more.", 1),
        ("Hmm, shipping, obviously.", 1),
        ("Shipping. Billing would not help here.", 1),
        ("The customer never mentions billing. This is a shipping issue.", 1),
        ("It could be billing, but I'd go with shipping.", 1),
        ("It could be billing or shipping. I would choose shipping.", 1),
        ("- Billing: invoices\n- Shipping: parcels\n- Returns: refunds\n\nSo it goes to shipping.", 1),
        ("Shipping. It may go to billing later, if a refund is due.", 1),
        ("Billing. Wait, actually, shipping.", 1),
        ('```json\n{"team": "shipping", "reason": "no billing problem"}\n```', 1),
        ("## Answer\nShipping\n\n## Explanation\nThe parcel is late.", 1),
        ("Category: shipping\nPriority: high", 1),
        ("<think>billing?</think><answer>shipping</answer>", 1),
        ("Probably shipping", 1),
        ("not shipping, billing", 0),
        ("This isn't a shipping issue.", 0),
        ("I don't think it is shipping.", 0),
        ("Shipping is not the right team.", 0),
        ("Billing rather than shipping.", 0),
        ("Billing, because shipping has done its part.", 0),
        ("Billing. The shipping went well.", 0),
        ("Shipping or billing.", 0),
        ("Either the billing team or the shipping team.", 0),
        ("shipping/billing", 0),
        ("Shipping and billing", 0),
        ("Shipping, or maybe billing.", 0),
        ("Probably shipping. It could also be billing.", 0),
        ("It is shipping, though it could also be billing.", 0),
        ("shipping, billing", 0),
        ("shipping, billing, returns", 0),
        ("The options are billing, shipping and returns.", 0),
        ("shipping\nbilling\nreturns", 0),
        ("1. Shipping\n2. Billing\n3. Returns", 0),
        ("Shipping. Billing. Returns.", 0),
        ("Shipping. Actually, billing.", 0),
        ("Shipping. Wait, that's wrong.", 0),
        ("~~Shipping~~ Billing", 0),
        ("It mentions shipping. Answer: billing", 0),
        ("Dropshipping", 0),
        ("It is far from shipping.", 0),
        ("Is this about shipping?", 0),
        ("If it is about shipping, tell me more.", 0),
        ("Got it, shipping was slow. What else happened?", 0),
    ],
)
def test_a_label(reply, score):
    assert [grade(each, reply) for each in [*LISTED, UNLISTED]] == [score] * 4
    assert not score or label(UNLISTED, reply) == "answer_attempt"


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        ("This is a billing issue about shipping costs.", "billing"),
        ("It mentions billing, but **shipping** must fix it.", "shipping"),
        ("This goes to returns. The shipping team handles only parcels.", "returns"),
        ("It is a return.", "returns"),
        ("Neither billing nor returns: shipping.", "shipping"),
        ("- Shipping: parcels\n- Billing: invoices\n- Returns: refunds", None),
        ("If it is late, shipping; if it cost too much, billing.", None),
        ("shipping billing returns", None),
        ("It is shipping. It is billing.", None),
        (LISTED[0].fields["question"], None),
    ],
)
def test_of_listed_labels_one_at_most_is_meant(reply, meant):
    tasks = [task("exact", question=LISTED[0].fields["question"], answer=each) for each in LABELS]
    assert [grade(each, reply) for each in tasks] == [each == meant for each in LABELS]


@pytest.mark.parametrize(
    ("question", "answer", "right", "wrong"),
    [
        (
            CAPITAL,
            "Canberra",
            [
                "The capital of Australia is Canberra.",
                "Canberra, Australia",
                "Canberra is the capital. The largest city is Sydney.",
                "Many people think it is Sydney, but it's Canberra.",
                "Great question! Australia's capital is Canberra, which lies between Sydney and Melbourne.",
                "Canberra is the capital and home to the Parliament.",
                "It's not Sydney. It's Canberra.",
            ],
            [
                "Sydney. Canberra is smaller.",
                "The capital is Sydney, although Canberra has the parliament.",
                "Sydney is the capital. Canberra lies to the south.",
                "Canberra and Sydney",
                "Canberra, Sydney, Perth",
                "It is Canberra. Sorry, I meant Sydney.",
                "The capital isn't Canberra.",
            ],
        ),
        (
            OPTIONS,
            "B",
            [
                "(B)",
                "b) Canberra",
                "The answer is B.",
                "It is Canberra.",
                "Option B, because A is a port.",
                "A city was built for it, so I choose B.",
                "A. Sydney is wrong.\nB. Canberra is correct.\nC. Perth is wrong.",
                "**B. Canberra**\n\n- A) Sydney: the largest\n- C) Perth: in the west",
                "\\boxed{\\text{B}}",
            ],
            ["A", "A or B", "B) Sydney", "Not B.", "A) Sydney\nB) Canberra\nC) Perth", "It has a plan B."],
        ),
        (OPTIONS, "A", ["A", "A. Sydney", "The answer is A because it is big."], ["A city in the south."]),
        (OPTIONS, "Canberra", ["B", "B. Canberra"], ["C", "B or C"]),
        (
            SWEDEN,
            "No",
            [
                "No, it is in Norway.",
                "Nope.",
                "False",
                "It isn't.",
                "Bergen is not in Sweden.",
                "That's not true.",
            ],
            ["Yes, no doubt.", "Yes and no.", "I have no idea.", "It is in Sweden.", "No problem! Yes."],
        ),
        (SWEDEN, True, ["Yes, it is.", "It is in Sweden."], ["No.", "It may be in Sweden."]),
        (SPAM, "spam", ["This is spam."], ["Not spam", "This isn't spam.", "non-spam"]),
        (SPAM, "not spam", ["This isn't spam.", "It is not a spam message.", "not_spam"], ["It is spam."]),
        ("Rate it: positive, very positive or negative?", "positive", ["It's positive."], ["Very positive."]),
        ("Which city?", "York", ["It is York."], ["New York", "Yorkshire"]),
        ("Which city?", ["NYC", "New York"], ["New York (NYC)", "New York, or NYC"], ["York"]),
        ("Which city?", "St. Gallen", ["It is St Gallen."], ["St. Moritz"]),
        ("Which city?", "São Paulo", ["Sao Paulo, Brazil."], []),
        ("Who wrote it?", "Austen", ["It was written by Jane Austen."], ["It was not written by Austen."]),
        ("Which language?", "C++", ["It is written in C++."], ["It is C.", "C#"]),
        ("Which language?", "C", ["It is written in C."], ["It is C++.", "C#"]),
        ("Which country?", "US", ["The U.S.", "It is the US."], ["It is hard for us."]),
        ("Which code?", "010", ["The code is 010."], ["10", "The code is 0100.", "010 or 011"]),
        ("Which version?", "1.10", ["Version 1.10."], ["1.1", "1.10.2"]),
        ("How cold?", "5", ["It is five degrees."], ["-5", "5.5", "3-5"]),
        (
            "Ida is taller than Bo. Who is shorter?",
            "Bo",
            ["Bo is shorter than Ida."],
            ["Ida is shorter than Bo."],
        ),
        ("Who won?", "cannot be determined", ["It can't be determined from the text."], ["Ida won."]),
        ("Which intent?", "card_arrival", ["The intent is card arrival."], ["card_arrival_late"]),
        (
            "Which ocean is the largest?",
            "Pacific",
            ["The Pacific is the largest. The Atlantic is the second largest."],
            ["The Atlantic is the largest, followed by the Pacific.", "Pacific, Atlantic"],
        ),
        ("Which sign?", "*", ["*"], ["", "+", "`"]),
    ],
)
def test_other_kinds_of_answer(question, answer, right, wrong):
    each = task("exact", question=question, answer=answer)
    assert [
        reply for reply in right if (grade(each, reply), label(each, reply)) != (1, "answer_attempt")
    ] == []
    assert [reply for reply in wrong if grade(each, reply)] == []


def test_swapping_the_labels_swaps_the_scores():
    rng, forms = random.Random(0), ["It is {}.", "Not {}.", "{} or {}.", "Actually, {}.", "Answer: {}", "{}"]
    for _ in range(25):
        picks = [(rng.choice(forms), rng.sample(range(3), 2)) for _ in range(rng.randint(1, 3))]
        readings = []
        for labels in (LABELS, ["red", "green", "blue"][::-1]):
            reply = "\n".join(form.format(*(labels[i] for i in which)) for form, which in picks)
            tasks = [task("exact", question="Which?", answer=each, alternatives=labels) for each in labels]
            readings.append([(grade(each, reply), label(each, reply)) for each in tasks])
        assert readings[0] == readings[1]
        assert sum(score for score, _ in readings[0]) <= 1 and len({kind for _, kind in readings[0]}) == 1


def test_a_family_of_ones_own_stays_strict():
    assert grade(UNLISTED, "The shipping team.", families={"exact": {"exact": True}}) == 0


@pytest.mark.parametrize(
    ("question", "teachers", "same", "other"),
    [
        (
            LISTED[0].fields["question"],
            "This late parcel is one for shipping.",
            "Shipping",
            "It is for billing.",
        ),
        (TICKET, "The shipping team.", "I'd send it to shipping.", "The billing team."),
        (CAPITAL, "The capital of Australia is Canberra.", "Canberra", "The capital of Australia is Perth."),
        (OPTIONS, "The answer is B.", "Canberra", "The answer is C."),
        (SWEDEN, "No, it is in Norway.", "It isn't.", "Yes, it is in Sweden."),
    ],
)
def test_agreement_compares_answers_and_not_wording(question, teachers, same, other):
    family, each = Families(Grading())["exact"], task("exact", question=question)
    assert [family.agreement(each, reply, teachers) for reply in (teachers, same, other)] == [1, 1, 0]
