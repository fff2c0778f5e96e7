"""A table cut down to what is wanted, and fitted to a terminal."""

import re
import sys
from collections import Counter

import pytest

import fic
from fic.evaluation.tables.terminal import for_terminal
from tests.evaluation.tables.support import read_table, write_run
from tests.evaluation.tables.test_formats import holding

TASKS = ("math", "code", "facts", "exact", "actions")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    scores = {
        f"base {task} {view}": [1.0] * (right + place) + [0.0] * (10 - right - place)
        for place, task in enumerate(TASKS)
        for view, right in {"full": 5, "sharded": 1}.items()
    }
    write_run(folder / "a", scores, {"model": "an-organisation/a-model-with-a-long-name-1.5B-Instruct"})
    write_run(folder / "b", {"base math full": [1.0, 0.0]}, protocol={"user": "other"})
    return folder


def test_tasks_in_columns_and_views_in_rows(runs):
    (row,) = read_table("gap", runs, "view", tasks="code", views=["sharded"], protocol="P1").values()
    assert (row["view"], row["code"]) == ("sharded", 20) and not {"math", "% of full"} & set(row)


def test_tasks_in_rows_and_views_in_columns(runs):
    rows = read_table("recovery", runs, "task", tasks=["facts", "all"], views="full")
    assert {task: row["Full"] for task, row in rows.items()} == {"facts": 70, "all": 70}
    assert "Sharded" not in rows["all"]


def test_a_protocol_keeps_its_flag_and_its_note_alone(runs, cli):
    whole = read_table("gap", runs, "model", "view")
    assert read_table("gap", runs, "model", "view", protocol="P2") == {
        "org/small | full": whole["org/small | full"]
    }
    text = cli("table", "gap", runs, "--protocol", "P2").out
    assert "user=other" in text and "scripted" not in text and "Published" not in text


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--tasks math,maths", "no task 'maths'. Did you mean 'math'?"),
        ("--protocol P9", "no protocol 'P9'"),
        ("--protocol P2 --views sharded", "has the view sharded and the protocol P2"),
    ],
)
def test_what_the_table_lacks_is_named(runs, cli, flags, cause):
    outcome = cli("table", "gap", runs, *flags.split())
    assert outcome.code == 2 and cause in outcome.err


@pytest.mark.parametrize("width", [60, 80, 200])
def test_a_terminal_gets_every_figure_within_its_width_and_a_pipe_markdown(runs, cli, monkeypatch, width):
    def figures(text):
        return Counter(re.findall(r"\[\d+\.\d, \d+\.\d\]|(?<= )\d+\.\d(?=\s)", text))

    monkeypatch.setenv("COLUMNS", str(width))
    piped = cli("table", "gap", runs).out
    assert piped == fic.table("gap", runs, "markdown") and max(map(len, piped.splitlines())) > 200
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = cli("table", "gap", runs).out
    assert max(map(len, shown.splitlines())) <= width and figures(shown) == figures(piped)


def test_a_label_is_neither_markup_nor_an_escape():
    assert r"Model: [red]a\x1b[2J\x9b :smile:" in for_terminal(holding("[red]a\x1b[2J\x9b\n:smile:"))
