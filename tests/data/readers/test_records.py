import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fic.core.errors import FicError
from fic.data.readers import records
from fic.data.readers.records import read_records
from tests.data.support import saved

ROWS = [
    {"task_id": "a", "question": "Zoë has 2, or 3; how many?"},
    {"task_id": "b", "question": 'Say "hi"\nnow'},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
BODY = 'a{0}"Zoë has 2, or 3; how many?"\nb{0}"Say ""hi""\nnow"\n'
CSV = "task_id,question\n" + BODY.format(",")
quick = settings(derandomize=True, deadline=None, max_examples=80, database=None)


def read(path):
    return [record for _, record in read_records(path)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", LINES),
        ("t.json", LINES),
        ("t.jsonl", json.dumps(ROWS)),
        ("t.json", "\n" + json.dumps(ROWS, indent=2)),
        ("t.jsonl", "\ufeff\n" + LINES.replace("\n", "\r\n\r\n")),
        ("t.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("t.csv", CSV),
        ("T.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("t.csv.gz", gzip.compress(CSV.encode(), mtime=0)),
        ("t.csv", " Task ID ; QUESTION\n" + BODY.format(";")),
        ("t.tsv", "taskId\tQuestion\n" + BODY.format("\t")),
        ("t.csv", "My tasks\n\n" + CSV + ",\n\n"),
        ("t.csv", "My tasks,\n,\n" + CSV),
        ("t.csv", "sep=;\ntask_id;question\n" + BODY.format(";")),
        ("t.csv", ',task_id,question\n0,a,"Zoë has 2, or 3; how many?"\n1,b,"Say ""hi""\nnow"\n'),
    ],
    ids=range(15),
)
def test_files_as_people_save_them_give_the_same_records(tmp_path, name, content):
    assert read(saved(tmp_path, content, name)) == ROWS


def test_a_record_knows_its_place(tmp_path):
    def places(name, content):
        return [
            where.removeprefix(f"{tmp_path}/") for where, _ in read_records(saved(tmp_path, content, name))
        ]

    assert places("t.jsonl", "{}\n\n{}") == ["t.jsonl, line 1", "t.jsonl, line 3"]
    assert places("t.json", "[{}, {}]") == ["t.json, item 1", "t.json, item 2"]
    assert places("t.csv", 'a,b\n1,"x\ny"\n2,z') == ["t.csv, line 2", "t.csv, line 4"]


def test_a_single_column_is_not_cut_at_the_punctuation_of_its_prose(tmp_path):
    path = saved(tmp_path, "question\nAdd 2; double it\nAdd 3; halve it\n", "t.csv")
    assert read(path) == [{"question": "Add 2; double it"}, {"question": "Add 3; halve it"}]


def test_parquet_gives_the_records_without_its_padding(tmp_path):
    import pyarrow
    from pyarrow import parquet

    table = pyarrow.table({"q": ["x", None], "n": [float("nan"), 2.5], "facts": [{"a": "1"}, {"b": "2"}]})
    parquet.write_table(table, tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet") == [{"q": "x", "facts": {"a": "1"}}, {"n": 2.5, "facts": {"b": "2"}}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", " \n", "is empty"),
        ("t.json", "[]", "is empty"),
        ("t.csv", "question,answer\n", "is empty"),
        ("t.jsonl", LINES[:-9], "line 2 is not valid JSON"),
        ("t.json", '\n[\n{"a": 1},\n{"a": ', "line 4 is not valid JSON"),
        ("t.jsonl", '{"a": 1, "a": 2}', "line 1: the key 'a' appears twice"),
        ("t.json", '[{}, "x"]', "item 2 is not a record"),
        ("t.jsonl", LINES.encode("latin-1"), "not UTF-8"),
        ("t.csv", CSV.encode("utf-16"), "not UTF-8"),
        ("t.csv", "a,b\n1,2".encode("utf-16-le"), "UTF-8"),
        ("t.jsonl", '{"a": "\\ud83d"}', "half a character"),
        ("t.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)[:-12], "cut short"),
        ("t.parquet", b"PAR1 and no more", "not Parquet"),
        ("t.csv", CSV[:-4], "line 3 is not valid CSV"),
        ("t.csv", "q,a\nx,1\ny,2\nz, w,3\n", "line 4 has 3 cells, and the header has 2"),
        ("t.csv", "q,a\nx,1\ny,2\nz", "line 4 has 1 cells"),
        ("t.csv", "question,answer\nx, y,1\nz, w,2\n", "line 2 has 3 cells, and the header has 2"),
        ("t.csv", "q,Q\n1,2\n", "'q' twice"),
        ("t.jsonl", '{"a":' + "[" * 70 + "]" * 70 + "}", "64 levels"),
        ("t.jsonl", '{"a":' * 100_000, "64 levels"),
    ],
    ids=range(20),
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(FicError, match=f"{name}.*{message}"):
        read(saved(tmp_path, content, name))


def test_the_size_limit_is_for_a_record_and_not_for_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD", 100)
    assert len(read(saved(tmp_path, json.dumps([{"a": "x" * 50}] * 9)))) == 9
    for content in (json.dumps({"a": "x" * 200}), json.dumps([{"a": "x" * 200}])):
        with pytest.raises(FicError, match="1 is over the limit"):
            read(saved(tmp_path, content))


CELL = st.text("ab1 ,;|\t\"'\né", min_size=1, max_size=12).map(lambda text: f"x{text}x")


@quick
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("question", "answer"), *rows])
    path = saved(tmp_path_factory.getbasetemp(), text.getvalue(), "property.csv")
    assert [(record["question"], record["answer"]) for record in read(path)] == rows


@quick
@given(
    st.binary(max_size=30) | st.text('{}[]":,;a1\n\\ ', max_size=30), st.sampled_from(["json", "csv", "gz"])
)
def test_any_bytes_give_records_or_a_message(tmp_path_factory, content, suffix):
    path = saved(tmp_path_factory.getbasetemp(), content, f"noise.{suffix}")
    try:
        assert read(path)
    except FicError as error:
        assert str(path) in str(error)
