import subprocess
import sys
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fic.config.settings import Grading
from fic.core.errors import FicError
from fic.core.records import Label
from fic.families import BUILT_IN, Families
from tests.families.helpers import grade, label, published, task

PIECES = ["\\boxed{", "}", "{", "[", "]", "(", ")", "f(", "a=", "**", "```", "\n", " ", "Answer:", "So", "1"]
PIECES += ["0", "/", ".", ",", "-", "'", '"', "?", "one", "٣", "²", "\0", "\ud800", "def f():", "SELECT"]
TASKS = [
    task("math", answer=1),
    task("facts", facts={"a": "one"}),
    task("exact", answer="1"),
    task("actions", function=[{"name": "f"}], reference_answer=[{"f": {"a": [1]}}]),
]


def test_families_are_cached_and_misspellings_are_met_with_a_suggestion():
    families = Families(Grading(families={"haiku": {"exact": True}}))
    assert families["math"] is families["math"]
    for wrong, right in [("maths", "math"), ("hiaku", "haiku")]:
        with pytest.raises(FicError, match=f"Did you mean '{right}'"):
            families[wrong]


def test_importing_loads_no_heavy_library():
    check = "import sys, fic.families; assert not {'torch', 'sympy', 'sacrebleu'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    ("name", "in_system", "in_full"),
    [
        ("lost_in_conversation_math", None, "question"),
        ("lost_in_conversation_actions", None, None),
        ("lost_in_conversation_database", "schema_sql", "fully_specified_question"),
        ("sharded_code_humaneval", None, "prompt"),
        ("sharded_code_livecodebench_sample", None, "question_content"),
        ("sharded_data2text_sample", None, "table_highlighted_html"),
        ("sharded_translation", None, "document_de"),
    ],
)
def test_published_tasks_have_every_view(name, in_system, in_full):
    for each in published(name):
        family = Families(Grading())[each.family]
        system, full, concat = family.system(each), family.full(each), family.concat(each, each.shards)
        assert isinstance(full, str) and each.fields.get(in_full, "").strip() in full
        assert each.fields.get(in_system, "") in system
        assert all(function["name"] in system for function in each.fields.get("function", []))
        assert all(shard.text in family.say(each, shard) and shard.text in concat for shard in each.shards)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_reply_breaks_a_labeller_or_a_grader(reply):
    assert all(0 <= grade(each, reply) <= 1 for each in TASKS)
    assert {label(task(name, **TASKS[-1].fields), reply) for name in BUILT_IN} <= set(get_args(Label))
