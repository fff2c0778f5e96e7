"""The scripts in eval/."""

import asyncio
import gzip
import json
import runpy
import shutil

import pytest

import fic
from fic.config.recipes import read_recipe
from fic.config.settings import Source
from fic.data.parts import read_tasks
from fic.evaluation.gap import gap_rows
from fic.evaluation.tables.command import table
from fic.runs.conversations import read_conversations
from fic.runs.files import Journal
from tests.evaluation.tables.support import read_table
from tests.server import Server, error
from tests.support import ROOT, data, lines

keep = runpy.run_path(str(ROOT / "eval/keep.py"))["keep"]
SECRET = "zebra"


def answer(request):
    said = request["messages"][-1]["content"]
    if "7 hats" in said:
        return error(400, f"Refused: {said}")
    return f"<think>{SECRET}</think>The {SECRET} has 3." if "3" in said else f"Which  {SECRET.upper()}?"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    shards = [
        [f"How many has the {SECRET}?", f"It is {n} years old.", f"It has {n} hats."] for n in (3, 5, 7)
    ]
    tasks = [{"question": " ".join(each), "answer": "3", "shards": each} for each in shards]
    (folder / "data").mkdir()
    (folder / "data/tasks.json").write_text(json.dumps(tasks))
    with Server(answer) as server:
        fic.evaluate(
            server.spec, folder / "data/tasks.json", folder / "run", {"eval.views": ["full", "sharded"]}
        )
    return folder / "run"


def test_a_kept_run_holds_no_text_and_no_path(run, tmp_path):
    keep(run, tmp_path / "kept")
    files = {path.name: path.read_bytes() for path in (tmp_path / "kept").iterdir()}
    files["conversations.jsonl.gz"] = gzip.decompress(files["conversations.jsonl.gz"])
    assert len(files) == 4 and SECRET in (run / "conversations.jsonl").read_text()
    for word in (SECRET, "hats", "private"):
        assert word.encode() not in b"".join(files.values()).lower()
    assert read_recipe(tmp_path / "kept/recipe.yaml", {}).data.test[0].path == "data/tasks.json"


def test_the_models_own_words_can_be_kept_without_the_users(run, tmp_path):
    keep(run, tmp_path / "kept", replies=True)
    said = {m["content"] for c in read_conversations(tmp_path / "kept") for m in c.messages}
    assert said == {"[not kept]", f"The {SECRET} has 3.", f"Which  {SECRET.upper()}?"}


def test_a_run_can_be_kept_whole_but_for_its_token_ids(run, tmp_path):
    shutil.copytree(run, run := tmp_path / "run")
    rollout = {"item": "1", "messages": [{"role": "user", "content": "Hats?"}]}
    Journal(run / "rollouts/grpo-00000.jsonl").rewrite([rollout | {"examples": [{"reply": [7]}]}])
    keep(run, kept := tmp_path / "kept", whole=True)
    assert read_conversations(kept) == read_conversations(run)
    stored = json.loads(gzip.decompress((kept / "rollouts.jsonl.gz").read_bytes()))
    assert (stored["messages"], stored["examples"]) == (rollout["messages"], [])


def test_a_kept_run_gives_the_same_figures(run, tmp_path):
    for _ in range(2):
        keep(run, kept := tmp_path / "kept")
    results = fic.Results.read(run)
    assert results.errors and results.find(task="math", view="sharded", metric="repeat_rate").value > 0
    assert gap_rows(read_conversations(kept)) == results.rows
    assert table("baselines", kept, "csv") == table("baselines", run, "csv")
    assert fic.compare(run, kept).rows == fic.compare(run, run).rows
    assert fic.report(kept) == kept / "report.html"


def test_a_system_prompt_that_holds_an_item_is_not_kept(tmp_path):
    tasks = data("lic/lost_in_conversation_actions.json")
    with Server(lambda _: "No.") as server:
        fic.evaluate(server.spec, tasks, tmp_path / "run", {"eval.limit": 2, "eval.views": "full"})
    keep(tmp_path / "run", tmp_path / "kept")
    name = json.loads(tasks.read_text())[0]["function"][0]["name"]
    assert [name in (tmp_path / each / "provenance.json").read_text() for each in ("run", "kept")] == [
        True,
        False,
    ]


def test_keeping_replaces_nothing_but_a_kept_run(run, tmp_path):
    with pytest.raises(fic.FicError, match="other than a kept run"):
        keep(run, run)
    with pytest.raises(fic.FicError, match="holds no run"):
        keep(tmp_path, tmp_path / "kept")


def test_the_authors_conversations_show_a_loss_under_either_grader(tmp_path, monkeypatch):
    logs = data("lic-logs")
    monkeypatch.syspath_prepend(ROOT / "eval")
    script = runpy.run_path(str(ROOT / "eval/lic_logs.py"))
    for grading in ("authors", "fic-rules"):
        by_model = asyncio.run(script["conversations"](logs.parent, grading))
        script["write"](tmp_path / grading, "all", grading, [c for each in by_model.values() for c in each])
        assert read_table("gap", tmp_path / grading, "model", "view")["all | sharded"]["% of full"] < 70
    published = read_table("gap", tmp_path / "authors", "model", "view")
    assert len(by_model) == 15 and "Phi-4 | full" in published
    rows = read_table("recovery", tmp_path / "authors", "task")
    for family in ("math", "actions"):
        for view in ("full", "sharded"):
            own = [log for log in lines(logs / f"{family}.jsonl") if log["conv_type"] == view]
            right = sum(bool(log["is_correct"]) or log["score"] == 1 for log in own)
            assert rows[family][view.capitalize()] == pytest.approx(100 * right / len(own))


def test_e2e_is_split_by_record_and_without_its_texts(tmp_path):
    runpy.run_path(str(ROOT / "eval/e2e_split.py"))["split"](data("e2e/devset.csv"), tmp_path)
    parts = [read_tasks(Source(path=str(tmp_path / f"{name}.csv"))) for name in ("test", "dev", "train")]
    assert [len(part) for part in parts] == [100, 48, 399]
    tasks = [task for part in parts for task in part]
    assert len({frozenset(task.fields["facts"].items()) for task in tasks}) == 547
    assert not any(task.fields.get("refs") for task in tasks)
