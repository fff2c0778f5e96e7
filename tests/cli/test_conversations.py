"""The conversations that commands print, and the items that `fic shard` drops."""

import json

import pytest

import fic
from fic.cli.printing import print_results
from tests.evaluation.report.support import right, run_folder, talk
from tests.support import lines

MAIL = "Hello,\n\nAl has 3 pens. Bo has 4 pens. How many pens are there?\n\nThanks, Kofi"


def written(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def turns(text):
    return [tuple(line.split(maxsplit=1)) for line in text.splitlines() if line.startswith("  ")]


def test_shard_shows_three_tasks_in_which_courtesies_are_no_turns(tmp_path, cli):
    tasks = written(tmp_path / "in.jsonl", *({"question": MAIL, "answer": 7} for _ in range(5)))
    said = [text.rstrip(".") for _, text in turns(cli("shard", tasks, "--out", tmp_path / "out.jsonl").out)]
    assert said == ["hello, how many pens are there? thanks, Kofi", "Al has 3 pens", "Bo has 4 pens"] * 3


def test_each_dropped_task_is_written_with_its_reason_until_it_is_mended(tmp_path):
    good, short = {"question": MAIL, "answer": 7}, {"question": "Why?", "answer": 1, "dropped": False}
    tasks = written(tmp_path / "in.jsonl", good, short, {"question": MAIL, "answer": ""})
    out, dropped = tmp_path / "out.jsonl", tmp_path / "out.dropped.jsonl"
    assert str(dropped) in fic.shard(tasks, out)
    assert {(item["task_id"], item["question"], item["dropped"]) for item in lines(dropped)} == {
        ("1", "Why?", "cannot be cut in two"),
        ("2", MAIL, "'answer' is blank (line 3)"),
    }
    with pytest.raises(fic.FicError, match="would replace"):
        fic.shard(dropped, out)
    fic.shard(written(tasks, good), out)
    assert not dropped.exists()
    written(dropped, good)
    with pytest.raises(fic.FicError, match="fic did not write it"):
        fic.shard(tasks, out)


def test_logs_are_shown_and_dropped_as_they_were_logged(tmp_path, cli):
    said = [("user", "A gift?"), ("assistant", "For whom?"), ("user", "For Ada."), ("assistant", "A map.")]
    chat = [{"role": role, "content": text} for role, text in said]
    logs = written(tmp_path / "in.jsonl", {"messages": chat}, {"messages": chat[2:]})
    assert turns(cli("shard", logs, "--out", tmp_path / "out.jsonl").out) == said[:3]
    (item,) = lines(tmp_path / "out.dropped.jsonl")
    assert (item["dropped"], item["messages"]) == ("no second turn of the user's", chat[2:])


def printed(folder, conversations, capsys):
    print_results(fic.Results.read(run_folder(folder, conversations)), folder)
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("before", "after", "item", "scores"), [(1, 3, 1, "01"), (3, 2, 2, "10"), (2, 2, 0, "11")]
)
def test_a_run_shows_the_first_conversation_that_moved_either_way(
    tmp_path, capsys, before, after, item, scores
):
    conversations = right(4, base_sharded=before, warm_start_sharded=0, trained_sharded=after)
    first, second = (
        printed(tmp_path, conversations, capsys).split("Before training")[1].split("After training")
    )
    for text, stage, score in zip((first, second), ("base", "trained"), scores, strict=True):
        assert text.startswith(f": math {item}, score {score}.00")
        assert turns(text)[:2] == [("user", "shard 1"), ("assistant", f"{stage} says 0 of item {item}")]


def test_a_reply_cannot_steer_the_terminal_or_fill_it(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    replies = ["[bold]a[/b] \x1b[2J\x9b\u202e\r\nModel: here", *["so " * 5000 + "it is 7"] * 50]
    text = printed(
        tmp_path, [talk(s, "sharded", 0, 1.0, replies=replies) for s in ("base", "trained")], capsys
    )
    assert r"assistant  [bold]a[/b] \x1b[2J\x9b\u202e Model: here" in text and "[86 more]" in text
    assert text.replace("\n", "").isprintable() and "it is 7" in text and len(text) < 10_000
