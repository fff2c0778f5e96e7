"""An answer column keeps its text and one family, and a request holds all its parts."""

import json
import random
import re

import pyarrow
import pytest
from pyarrow import parquet

import fic
from fic.config.settings import Grading
from fic.conversation.users import Brief
from fic.core.records import Task, system
from fic.data.readers.sources import join
from fic.families import Families
from tests.data.support import case, loaded, refusal, saved


def column(folder, answers, **keys):
    return saved(folder, [{"question": "q", "answer": answer, **keys} for answer in answers])


def read(path, **options):
    tasks = loaded(path, **options)
    [family] = {task.family for task in tasks}
    return family, [task.fields["answer"] for task in tasks]


@pytest.mark.parametrize(
    ("answers", "family", "left_out"),
    [
        (["7", "12 eggs", "3kg", "$4.50", "five", "\\frac{1}{2}"], "math", []),
        (["120", "025", "1\u00a0200", "inf"], "math", ["inf"]),
        (["007", "010", "120"], "exact", []),
        (["1969", "Oslo", "1,5"], "exact", []),
        (["yes", "N/A", "None"], "exact", []),
        (["7", "#REF!", "", None, [], "TBD", "8"], "math", ["#REF!", "", None, [], "TBD"]),
        (["Oslo", "#N/A", " "], "exact", ["#N/A", " "]),
        ([*range(9), "3 or 4"], "math", ["3 or 4"]),
        ([*range(8), "3 or 4"], "exact", []),
    ],
)
def test_a_file_has_one_family_and_names_what_it_leaves_out(tmp_path, warned, answers, family, left_out):
    assert read(column(tmp_path, answers)) == (family, [a for a in answers if a not in left_out])
    for line, answer in enumerate(answers, 1):
        assert bool(re.search(rf"line {line}\b", "".join(warned))) == (answer in left_out)


def test_the_family_does_not_depend_on_the_order_or_the_limit(tmp_path):
    draw = random.Random(0)
    for _ in range(20):
        answers = ["1", *draw.choices(["2", "3", "4 cats", "Oslo", "", "010"], k=6)]
        family, _ = read(column(tmp_path, answers))
        draw.shuffle(answers)
        assert read(column(tmp_path, answers), limit=1)[0] == family


def test_a_blank_reference_is_left_out_in_a_named_family_and_ids_stay(tmp_path, warned):
    assert [task.task_id for task in loaded(column(tmp_path, [1, "", 3], task="math"))] == ["0", "2"]
    assert len(loaded(column(tmp_path, [1, "", 3]), family="chat")) == 3
    [task] = loaded(saved(tmp_path, "question,reference_sql\nq,\nr,SELECT 1\n", "t.csv"))
    assert task.family == "database" and "'reference_sql' is blank (line 2)" in warned[-1]
    assert "No task is left" in refusal(column(tmp_path, ["#REF!"]))


def test_a_join_fills_in_a_blank_answer_and_its_family():
    joined = join([Task("1", "chat", fields={"answer": ""})], [Task("1", "math", fields={"answer": 2})])
    assert joined == [Task("1", "math", fields={"answer": 2})]


TYPED = [
    "No",
    "off",
    "010",
    "0x1F",
    "1_000",
    "+47",
    "1.10",
    "12:30",
    "1:30.5",
    "2020-01-31",
    "1,000,000",
    "=",
]


@pytest.mark.parametrize("form", ["- {question: q, answer: %s, n: 2}\n", "- question: q\n  answer: %s\n"])
def test_yaml_answers_are_as_typed(tmp_path, form):
    path = saved(tmp_path, "".join(form % text for text in TYPED), "t.yaml")
    assert read(path) == ("exact", TYPED)


def test_yamls_other_values_keep_their_kind(tmp_path):
    text = "{task_id: 1.10, question: q, margin: 0.10, n: -3, strict: true, note: , open_ended: no}"
    [task] = loaded(saved(tmp_path, text, "t.yaml"))
    fields = {"question": "q", "margin": 0.1, "n": -3, "strict": True, "note": None, "open_ended": False}
    assert (task.task_id, json.loads(json.dumps(task.fields))) == ("1.10", fields)
    assert "has a comma goes in quotes" in refusal(
        saved(tmp_path, "{question: q, answer: Oslo, Norway}", "t.yaml")
    )


def test_an_object_is_no_answer_and_its_parts_have_names(tmp_path):
    prompt = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Half of 1?"}]
    kind = pyarrow.struct({"how": pyarrow.string(), "value": pyarrow.float32()})
    gold = pyarrow.array([{"how": "rule", "value": 0.1}], kind)
    parquet.write_table(pyarrow.table({"prompt": [prompt], "gold": gold}), path := tmp_path / "t.parquet")
    [task] = loaded(path, question="prompt", answer="gold.value")
    assert (task.family, task.fields["question"], task.fields["answer"]) == ("math", "Half of 1?", 0.1)
    assert task.fields["system_prompt"] == "Be brief."
    assert "one of COLUMN.how, COLUMN.value" in refusal(path, question="prompt", answer="gold")
    assert "Did you mean 'gold.value'?" in refusal(path, question="prompt", answer="gold.valeu")
    assert "'prompt' is not a key that fic knows" in refusal(path)


@pytest.mark.parametrize(
    ("record", "question", "answer"),
    [
        ({"instruction": "Add 5 to it.", "input": "5", "output": "10"}, "Add 5 to it.\n\n5", None),
        ({"instruction": "Sing.", "input": "<noinput>"}, "Sing.", None),
        ({"question": "Who?", "Context": "Bo ran.", "answer": "Bo"}, "Bo ran.\n\nWho?", "Bo"),
        ({"question": "Bo ran home. Who?", "context": "Bo ran home."}, "Bo ran home. Who?", None),
        ({"question": "Who?", "choices": ["Al", "Bo"], "answer": 0}, "Who?\n\n- Al\n- Bo", "Al"),
        ({"question": "Who?", "A": "Al", "B": "Bo", "answer": "B"}, "Who?\n\n(A) Al\n(B) Bo", "B"),
        ({"question": "Who?", "ans0": "Al", "ans1": "Bo", "label": 1}, "Who?\n\n- Al\n- Bo", "Bo"),
        ({"question": "a - b?", "a": 3, "b": 2, "answer": 1}, "a - b?", 1),
    ],
)
def test_the_request_holds_all_its_parts(tmp_path, record, question, answer):
    [task] = loaded(saved(tmp_path, [record]))
    assert (task.fields["question"], task.fields.get("answer")) == (question, answer)


def test_a_task_about_an_image_is_left_out(tmp_path, warned):
    [task] = loaded(saved(tmp_path, [{"question": "q", "answer": 1, "image": i} for i in ("a.png", None)]))
    assert task.task_id == "1" and "such as an image (line 1)" in warned[0]


def test_the_shared_cases(warned):
    assert read(case("mixed-answers.csv")) == ("math", ["5", "5 pens"])
    assert "line 4: '#DIV/0!'" in warned[0]
    assert read(case("typed-answers.yaml")) == ("exact", ["No", "010", "1,200"])
    nested = case("logs/answer-in-object.parquet")
    assert read(nested, question="prompt", answer="reward_model.ground_truth") == (
        "math",
        ["120", "200", "80"],
    )
    assert "is an object" in refusal(nested, question="prompt", answer="reward_model")
    for options in ({}, {"question": "instruction", "answer": "output"}):
        tasks = loaded(case("logs/alpaca-input.jsonl"), **options)
        assert [task.fields["input"] in task.fields["question"] for task in tasks] == [True] * 3


def test_a_task_that_is_left_out_is_counted_and_stops_no_command(tmp_path):
    rows = [{"question": "Bo has 3 pens. He buys 2. How many?", "answer": a} for a in ("5 pens", "")]
    path = saved(tmp_path, rows)
    assert "1 kept (1 math); 1 dropped: 'answer' is blank (line 2)" in fic.shard(path, tmp_path / "cut.jsonl")
    right, blank = fic.grade(path, saved(tmp_path, [{"task_id": n, "reply": "5"} for n in (0, 1)], "r.jsonl"))
    assert (right["score"], blank["score"]) == (1, None) and "line 2: 'answer' is blank" in blank["error"]


def test_a_tasks_system_prompt_reaches_the_model(tmp_path):
    [task] = loaded(saved(tmp_path, [{"instruction": "Sing.", "system": "Be a lark."}]))
    assert Brief(task, Families(Grading())["chat"], "Be brief.").opening() == [
        system("Be brief.\n\nBe a lark.")
    ]


def test_answers_that_repeat_are_the_labels_of_every_task(tmp_path):
    labelled = loaded(column(tmp_path, ["shipping", "billing"] * 2))
    assert [task.fields["alternatives"] for task in labelled] == [["billing", "shipping"]] * 4
    assert not any(
        "alternatives" in task.fields for task in loaded(column(tmp_path, ["Oslo", "Rome", "Oslo"]))
    )
