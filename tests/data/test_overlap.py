import pytest

from fic.core.records import Task
from fic.data.overlap import overlap
from tests.data.support import public


@pytest.mark.parametrize(
    ("train", "test", "count"),
    [
        ("gsm8k/test.jsonl", "lost_in_conversation_math.json", 103),
        ("gsm8k/train.jsonl", "lost_in_conversation_math.json", 0),
        ("lic/mt_add_math_train.jsonl", "lost_in_conversation_math.json", 0),
        ("lic/mt_refine_math_eval.jsonl", "lost_in_conversation_math.json", 103),
        ("humaneval/HumanEval.jsonl.gz", "sharded_code_humaneval.json", 45),
        ("mbpp/sanitized-mbpp.json", "sharded_code_humaneval.json", 0),
        ("bfcl/BFCL_v4_parallel.json", "lost_in_conversation_actions.json", 105),
    ],
)
def test_the_known_overlaps_with_the_benchmark(train, test, count):
    pairs = overlap(public(train), public(f"lic/{test}"))
    assert len(pairs) == count
    # The benchmark's ids end in those of the original items, and overlap reads no ids.
    assert all(theirs.task_id.endswith(ours.task_id) for ours, theirs in pairs)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"question": "What's 1,000  + 2?"}, {"question": "what’s 1000+2"}, True),
        ({"question": "Double 1.5"}, {"question": "Double 15"}, False),
        ({"question": "2+3"}, {"question": "2*3"}, False),
        ({"question": "5 - 3"}, {"question": "53"}, False),
        ({"question": "a", "prompt": "Solve."}, {"question": "b", "prompt": "Solve."}, False),
        (
            {"question": "a", "facts": {"x": "1", "y": "Z"}},
            {"question": "b", "facts": {"Y": "z", "x": 1}},
            True,
        ),
        ({"facts": {"x": "1", "y": "2"}}, {"facts": {"x": "2", "y": "1"}}, False),
        ({}, {}, False),
    ],
)
def test_overlap_is_by_content(one, other, same):
    assert bool(overlap([Task("1", "math", fields=one)], [Task("1", "math", fields=other)])) == same
