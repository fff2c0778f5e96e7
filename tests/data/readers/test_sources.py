import json

import pytest

from fic.core.errors import FicError
from fic.core.records import Shard, Task
from fic.data.readers.sources import join
from tests.data.support import loaded, public, refusal, saved
from tests.support import data


@pytest.mark.parametrize(
    ("name", "family", "count"),
    [
        ("lost_in_conversation_math.json", "math", 103),
        ("lost_in_conversation_actions.json", "actions", 105),
        ("lost_in_conversation_database.json", "database", 107),
        ("sharded_code_humaneval.json", "code", 45),
        ("sharded_code_livecodebench_sample.json", "code", 1),
        ("sharded_data2text_sample.json", "data2text", 1),
        ("sharded_translation.json", "translation", 30),
    ],
)
def test_published_files_load_unchanged_with_or_without_their_family(tmp_path, name, family, count):
    published = json.loads(data(f"lic/{name}").read_text(encoding="utf-8"))
    tasks = public(f"lic/{name}")
    assert [task.family for task in tasks] == [family] * count
    for task, record in zip(tasks, published, strict=True):
        assert task.record() == record | {"shards": [s for s in record["shards"] if s["shard"].strip()]}
    unnamed = [{key: value for key, value in record.items() if key != "task"} for record in published]
    assert loaded(saved(tmp_path, unnamed)) == tasks


def test_the_revision_files_are_math_and_join_their_questions():
    added, revised = public("lic/mt_add_math_train.jsonl"), public("lic/mt_refine_math_train.jsonl")
    assert [task.family for task in added + revised] == ["math"] * 1500
    assert (added[0].shards[0].shard_id, revised[0].shards[0].shard_id) == (1, 0)
    tests = join(public("lic/mt_refine_math_eval.jsonl"), public("lic/lost_in_conversation_math.json"))
    assert all({"question", "answer", "modified_shard"} <= task.fields.keys() for task in tests)
    assert tests[0].fields["answer"].endswith("#### 3360")
    with pytest.raises(FicError, match="no task id in common"):
        join(tests, added)


def test_a_join_keeps_a_tasks_own_fields():
    joined = join([Task("1", "math", fields={"a": 1})], [Task("1", "exact", fields={"a": 2, "b": 3})])
    assert joined == [Task("1", "math", fields={"a": 1, "b": 3})]


def test_gsm8k_is_math_with_ids_from_the_position():
    tasks = public("gsm8k/test.jsonl")
    assert [(task.task_id, task.family) for task in tasks] == [(str(n), "math") for n in range(1319)]


def test_mbpp_and_humaneval_are_code_with_a_question():
    mbpp, humaneval = public("mbpp/sanitized-mbpp.json"), public("humaneval/HumanEval.jsonl.gz")
    assert [task.family for task in mbpp + humaneval] == ["code"] * (427 + 164)
    assert (mbpp[0].task_id, mbpp[0].fields["question"]) == ("2", mbpp[0].fields["prompt"])
    assert humaneval[0].fields["question"].startswith("Check if in given list")
    assert {"prompt", "test", "entry_point"} <= humaneval[0].fields.keys()


def test_bfcl_takes_the_benchmarks_keys_and_its_answers(tmp_path):
    tasks = {task.task_id: task for task in public("bfcl/BFCL_v4_parallel.json")}
    ours, theirs = tasks["parallel_129"], public("lic/lost_in_conversation_actions.json")[0]
    assert (len(tasks), ours.family) == (200, "actions")
    assert ours.fields == {
        key: theirs.fields[key] for key in ("function", "fully_specified_question", "reference_answer")
    }
    alone = saved(tmp_path, data("bfcl/BFCL_v4_parallel.json").read_bytes())
    assert "reference_answer" not in loaded(alone)[0].fields


@pytest.mark.parametrize(
    "shards",
    [
        ["a", "b"],
        '["a", "b"]',
        [{"shard_text": "a"}, {"shard_text": "b"}],
        [{"Shard ID": 1, "Shard": "a"}, {"shardId": 2, "shardText": "b"}],
        [{"shard_id": "1", "shard": "a"}, {"shard_id": 2.0, "shard": "b"}],
    ],
)
def test_every_spelling_of_shards(tmp_path, shards):
    [task] = loaded(saved(tmp_path, [{"task_id": 7, "shards": shards, "answer": 3, "note": "kept"}]))
    assert task == Task("7", "math", (Shard(1, "a"), Shard(2, "b")), {"answer": 3, "note": "kept"})


def test_a_summarys_shards_are_empty_and_keep_their_documents(tmp_path):
    record = {"task": "summary", "shards": [{"shard_id": 0, "shard": "", "doc_idxs": [1, 4]}]}
    assert loaded(saved(tmp_path, [record]))[0].shards == (Shard(0, "", {"doc_idxs": [1, 4]}),)


@pytest.mark.parametrize(
    ("keys", "family"),
    [
        *[
            ({"answer": a}, "math")
            for a in (0, -2.5, "18", " $1,250.50", "3/4", "40%", "So 9.\n#### 1,000", "4 cats")
        ],
        *[
            ({"answer": a}, "exact")
            for a in ("Paris", "1,2,3", "10.0.0.1", "5 pm", "3 Musketeers", "010", True)
        ],
        ({}, "chat"),
        ({"answer": " "}, "chat"),
        ({"task": "python"}, "code"),
        ({"task": "apis"}, "actions"),
        ({"task": "mine", "answer": 1}, "mine"),
        ({"facts": ["a list is no record"], "answer": "yes"}, "exact"),
    ],
)
def test_the_family_of_a_record(tmp_path, keys, family):
    assert loaded(saved(tmp_path, [{"question": "q", **keys}]))[0].family == family


def test_named_columns_become_question_answer_and_id(tmp_path):
    path = saved(tmp_path, "Ref No;Task;Gold;Level\n007;Add 2, then 3.;5;easy\n", "t.csv")
    assert loaded(path, question="Task", answer="gold", id="Ref No") == [
        Task("007", "math", fields={"question": "Add 2, then 3.", "answer": "5", "level": "easy"})
    ]
    assert "no column 'golde'. Did you mean 'gold'?" in refusal(path, question="task", answer="golde")


def test_limit_counts_each_family_and_family_selects_and_fills_in(tmp_path):
    path = saved(tmp_path, [{"question": "q", "task": t} for t in ("a", "a", "b", "a", "b", "b", None)])
    assert [task.task_id for task in loaded(path, limit=2)] == ["0", "1", "2", "4", "6"]
    assert [task.task_id for task in loaded(path, family="b")] == ["2", "4", "5", "6"]
    only = saved(tmp_path, [{"question": "q", "task": "math"}])
    assert "no 'maths' tasks. Did you mean 'math'?" in refusal(only, family="maths")


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"task_id": 1, "question": "q"}, "the task id '1' repeats that of line 1"),
        ({"task_id": [1], "question": "q"}, "the id is a list"),
        ({"problem": "q"}, "no 'question' and no 'shards'; it has problem"),
        ({"question": " "}, "the question is empty"),
        ({"question": "q", "task": 3}, "'task' is not text"),
        ({"task_id": 2, "question": "q", "answer": "1,5"}, "'1,5' can be read in more than one way"),
        ({"task_id": 2, "question": "q", "answer": "1.234,5"}, "more than one way"),
        ({"task_id": 2, "question": "q", "answer": "(5)"}, "more than one way"),
        ({"shards": []}, "'shards' is empty"),
        ({"shards": "a, b"}, "is not a list"),
        ({"shards": ["a", " "]}, "shard 2 has no text"),
        ({"shards": ["a", ["b"]]}, "shard 2 is not text"),
        ({"shards": [{"shard_id": "x", "shard": "a"}]}, "not a whole number"),
        ({"shards": [{"shard_id": 1, "shard": "a"}] * 2}, "shard_id 1 appears twice"),
        ({"shards": ["a"] * 1001}, "limit of 1000"),
    ],
)
def test_a_bad_task_is_refused_with_its_line_even_past_the_limit(tmp_path, record, message):
    said = refusal(saved(tmp_path, [{"task_id": "1", "question": "q"}, record]), limit=1)
    assert "tasks.jsonl, line 2" in said
    assert message in said


def test_built_in_tasks_by_name():
    assert loaded("facts", limit=3) == loaded("facts:test")[:3] != loaded("facts:dev", limit=3)
    assert "Did you mean 'facts:train'?" in refusal("facts:trian")
