import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fic.config.settings import Source
from fic.core.errors import FicError
from fic.data.readers.multiple_choice import read_questions
from fic.suites.loading import load_items
from fic.suites.stick_or_switch import StickOrSwitch
from tests.support import data, lines

CITIES = ["Oslo", "Rome", "Lima"]
ROME = {"question": "Where?", "right": "Rome", "wrong": ["Oslo", "Lima"]}


def load(path, **keys):
    return load_items(StickOrSwitch(), Source(path=str(path), **keys), "test")


def read(*records):
    return list(
        read_questions([(f"line {n}", {"question": "Where?", **r}) for n, r in enumerate(records, 1)])
    )


@pytest.mark.parametrize(
    "record",
    [
        {"options": dict(zip("ABC", CITIES, strict=True)), "answer": "Rome", "answer_idx": "B"},
        {"options": CITIES, "answer": "Rome"},
        {"choices": CITIES, "answer": "(b)"},
        {"choices": json.dumps(CITIES), "Correct Answer": "B"},
        {"choices": {"label": ["1", "2", "3"], "text": CITIES}, "answerKey": "2"},
        {"opa": "Oslo", "opb": "Rome", "opc": "Lima", "cop": 2},
        {"B": "Rome", "A": "Oslo", "C": "Lima", "D": "", "answer": "B"},
        {"Option 1": "Oslo", "Option 2": "Rome", "Option 3": "Lima", "answer": 2.0},
        {"ans0": "Oslo", "ans1": "Rome", "ans2": "Lima", "label": 1},
    ],
)
def test_the_usual_layouts(record):
    assert read(record) == [{"task_id": "0", **ROME}]


def test_a_table_with_columns_of_its_own(tmp_path):
    (path := tmp_path / "q.csv").write_bytes("\ufeffStem;A;B;C;Key\r\nWhere?;Oslo;Rome;Lima;b\r\n".encode())
    assert load(path, question="Stem", answer="Key")[0][0].fields == ROME


def test_the_whole_file_settles_where_numbers_start():
    def rights(key, *answers):
        return [item["right"] for item in read(*({"choices": CITIES, key: answer} for answer in answers))]

    assert rights("answer", 1, 0) == rights("cop", 1, 0) == ["Rome", "Oslo"]
    assert rights("answer", 1, 3) == ["Oslo", "Lima"]
    with pytest.raises(FicError, match="line 1: the answer '1' may be a number from 1 or a number from 0"):
        rights("answer", 1, 2)
    with pytest.raises(FicError, match="line 2: the answer '3' names none of the options"):
        rights("answer", 0, 3)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"question": " ", "options": CITIES, "answer": "A"}, "no text under 'question'"),
        ({"answer": "A"}, "too few options"),
        ({"options": list(map(str, range(100, 140))), "answer": "A"}, "too many options"),
        ({"options": "Oslo, Rome", "answer": "A"}, "'options' is no list"),
        ({"options": ["Oslo", None], "answer": "A"}, "is empty"),
        ({"A": "Oslo", "B": "", "C": "Lima", "answer": "A"}, "A, C, which leave a gap"),
        ({"options": CITIES}, "has no answer"),
        ({"options": CITIES, "answer": "D"}, "names none of the options"),
        ({"options": CITIES, "answer": ["A", "B"]}, "not one text"),
        ({"options": CITIES, "answer": "Lima", "answer_idx": "A"}, "disagree"),
        ({"options": ["3", "1", "2"], "answer": 1}, "may be a text or a number"),
    ],
)
def test_a_bad_question_is_named(record, message):
    with pytest.raises(FicError, match=f"line 1.*{message}"):
        read(record)


@pytest.mark.parametrize(
    "text", ["All of the above.", "none of these", "Both", "Both (a) & (c)", "A and B", "rome"]
)
def test_options_that_cannot_stand_in_a_pair_drop_their_question(text):
    [dropped] = read({"options": [*CITIES, text], "answer": "A"})
    assert isinstance(dropped, str)
    assert read({"options": [*CITIES, "Both lungs, above the heart"], "answer": "A"})[0]["right"] == "Oslo"


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.from_regex(r"z[a-z]{2,6}", fullmatch=True), min_size=2, max_size=25, unique=True), st.data()
)
def test_a_letter_and_a_text_name_the_same_option(options, draws):
    place = draws.draw(st.integers(0, len(options) - 1))
    [by_letter], [by_text] = (
        read({"options": options, "answer": a}) for a in (chr(65 + place), options[place])
    )
    assert by_letter == by_text and by_text["right"] == options[place]
    assert Counter([by_text["right"], *by_text["wrong"]]) == Counter(options)


def test_medqa_and_medmcqa_load_unchanged():
    tasks, dropped = load(path := data("medqa/phrases_no_exclude_test.jsonl"))
    assert not dropped and [t.fields["right"] for t in tasks] == [
        " ".join(r["answer"].split()) for r in lines(path)
    ]

    tasks, dropped = load(path := data("medmcqa/dev.json"))
    rights = {r["id"]: " ".join(r[f"op{'abcd'[r['cop'] - 1]}"].split()) for r in lines(path)}
    assert len(tasks) + dropped.total() == 4183 and len(tasks) > 3800
    assert all(
        task.fields["right"] == rights[task.task_id] and len(task.fields["wrong"]) == 3 for task in tasks
    )
