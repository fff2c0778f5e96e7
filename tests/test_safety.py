"""Nothing is lost, leaked or wrong in silence."""

import json
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

import fic
from fic.config.recipes import read_recipe
from fic.families.facts import Facts
from tests.methods.test_methods import distilled
from tests.server import Server, error
from tests.support import ROOT, lines

TASKS = "".join(
    json.dumps({"question": f"Ann has {n} pens. She buys 2 more. How many has she?", "answer": n + 2}) + "\n"
    for n in range(3, 8)
)
SMALL = {"eval.limit": 1, "eval.views": "full", "eval.max_tokens": 2, "eval.divergences": 0, "data.dev": None}
SMALL |= {"warm_start": None, "distil.conversations": 4, "distil.round": 2, "distil.batch": 2}
SMALL |= {"distil.max_tokens": 2}


@pytest.fixture
def server():
    with Server(lambda _: "It is 5.") as running:
        yield running


@pytest.fixture
def tasks(tmp_path):
    (tmp_path / "mine.jsonl").write_text(TASKS)
    return tmp_path / "mine.jsonl"


@pytest.mark.parametrize(
    "name", ["tasks/test.jsonl", "report.html", "metrics.jsonl", "findings/a-base.jsonl"]
)
def test_a_folder_with_a_file_that_a_run_would_replace_is_refused(server, tasks, tmp_path, name):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True)
    path.write_text(TASKS)
    with pytest.raises(fic.FicError, match="not from a run of fic"):
        fic.evaluate(server.spec, tasks, tmp_path / "out", {"eval.limit": 2})
    assert path.read_text() == TASKS


def test_a_run_leaves_the_file_that_it_reads_even_in_its_own_folder(server, tasks, tmp_path):
    fic.evaluate(server.spec, tasks, out := tmp_path / "out")
    (link := tmp_path / "link.jsonl").symlink_to(out / "tasks/test.jsonl")
    results = fic.evaluate(server.spec, link, out, {"eval.limit": 2})
    assert len(lines(link)) == 5 and results.rows[0].n == 2


def test_shard_and_report_replace_their_own_files_alone(server, tasks, tmp_path):
    fic.evaluate(server.spec, tasks, run := tmp_path / "run")
    writers = {"a.jsonl": lambda out: fic.shard(tasks, out)}
    writers |= dict.fromkeys(["a.html", "a.svg", "a.png", "a.pdf"], lambda out: fic.report(run, out))
    for name, write in writers.items():
        write(tmp_path / name)
        write(tmp_path / name)
        (tmp_path / name).write_text(mine := f"{TASKS}<title>Traffic report</title>")
        with pytest.raises(fic.FicError, match="fic did not write it"):
            write(tmp_path / name)
        assert (tmp_path / name).read_text() == mine


def test_shell_text_is_only_in_a_private_file(server, tasks, tmp_path):
    keys = {"slurm.setup": "export KEY=hunter2", "slurm.options": {"export": "KEY=hunter2"}}
    fic.evaluate(server.spec, tasks, out := tmp_path / "out", keys)
    assert [p.name for p in out.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()] == ["recipe.yaml"]
    assert stat.S_IMODE((out / "recipe.yaml").stat().st_mode) == 0o600


def test_the_report_of_a_released_run_shows_no_shell_text(tmp_path):
    folder = shutil.copytree(ROOT / "tests/promises/format-1", tmp_path / "run")
    provenance = json.loads((folder / "provenance.json").read_text())
    provenance["recipe"]["slurm"]["setup"] = ["export KEY=hunter2"]
    provenance["recipe"]["servers"] = {"judge": {"command": "serve --key hunter2"}}
    (folder / "provenance.json").write_text(json.dumps(provenance))
    assert "hunter2" not in fic.report(folder).read_text()


def test_a_command_that_lost_every_conversation_fails(cli, tasks, tmp_path):
    with Server(lambda _: error(400)) as broken:
        outcome = cli("eval", broken.spec, "--data", tasks, "--out", tmp_path / "out")
    assert outcome.code == 2 and "nothing was measured" in outcome.err
    assert not fic.Results.read(tmp_path / "out").finished


def test_scores_do_not_outlive_the_chat_template(tiny, tasks, tmp_path):
    model, keys = shutil.copytree(tiny(), tmp_path / "model"), {"eval.max_tokens": 1, "eval.views": "full"}
    fic.evaluate(model, tasks, tmp_path / "out", keys)
    template = model / "chat_template.jinja"
    template.write_text("Hello. " + template.read_text())
    with pytest.raises(fic.FicError, match="template"):
        fic.evaluate(model, tasks, tmp_path / "out", keys)


def test_an_outage_stops_training_and_stores_no_empty_round(tmp_path):
    asked, down = [], True

    def user(request):
        asked.append(request)
        return error(503) if down and len(asked) > 1 else "1. Ask nicely.\n2. Ask again.\nPlease tell me."

    keys = SMALL | {"data.train": {"suite": "policy", "limit": 4}, "eval.turns": 2, "compute.retries": 0}
    with Server(user) as serving:
        keys["eval.user"] = serving.spec
        keys["data.test"] = [{"path": "facts:dev"}, {"suite": "policy", "limit": 1}]
        with pytest.raises(fic.FicError, match=r"HTTP 503.*same command goes on"):
            fic.run("smoke", tmp_path, keys)
        assert not list(tmp_path.glob("rollouts/*"))
        down = False
        assert fic.run("smoke", tmp_path, keys).finished
    assert [line["step"] for line in lines(tmp_path / "metrics.jsonl")] == [1, 2]


@pytest.mark.parametrize(("teacher", "student", "kept"), [(0.4, 0.1, True), (0.4, 0.6, False), (0, 0, False)])
def test_a_teacher_fails_where_it_scores_nothing_or_less_than_the_student(
    tiny, monkeypatch, teacher, student, kept
):
    async def grade(_, task, reply):
        return teacher if reply == "The answer." else student

    monkeypatch.setattr(Facts, "grade", grade)
    monkeypatch.setattr(Facts, "label", lambda *_: "answer_attempt")
    lesson = distilled(tiny, "It is nice.", skip_teacher_failures=True)
    assert bool(lesson.examples) == kept and lesson.notes == ["skipped, as the teacher fails"] * (not kept)


def test_a_conversation_that_overflows_is_skipped_as_that(tiny):
    lesson = distilled(tiny, "So " * 5000, skip_teacher_failures=True)
    assert lesson.notes == ["skipped, as it outgrew the context"]


def test_epochs_override_conversations(tmp_path):
    assert read_recipe("smoke", {"distil.epochs": 3}).distil.count(10) == 30
    (path := tmp_path / "mine.yaml").write_text("extends: smoke\ndistil: {epochs: 2}")
    assert read_recipe(path, {}).distil.count(10) == 20
    assert read_recipe(path, {"distil.conversations": 8}).distil.count(10) == 8


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        (["distil.beta=0.3"], "not jsd"),
        (["distil.epochs=3", "distil.conversations=8"], "conversations is set too"),
        (["data.train={suite: pivot}", "warm_start.batch=2"], "no shards"),
        (["parallel.backend=fsdp"], "one rank"),
        (["warm_start=null", "distil.waiting_weight=2"], "no warm start"),
        (["warm_start.top_p=0.9"], "temperature is 0"),
        (["retention.limit=5"], "retention.tasks is empty"),
        (["eval.budget=5"], "no suite"),
    ],
)
@pytest.mark.parametrize("command", [["run"], ["run", "--dry-run"], ["submit", "--print"]])
def test_a_key_without_effect_is_refused(cli, tmp_path, command, keys, why):
    outcome = cli(*command, "smoke", *keys, "--out", tmp_path / "out")
    assert outcome.code == 2 and "no effect" in outcome.err and why in outcome.err
    assert not (tmp_path / "out").exists()


def test_an_override_may_switch_off_what_a_file_sets(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("extends: smoke\ndistil: {divergence: jsd, beta: 0.3}")
    assert "forward_kl" in fic.dry_run(path, None, {"distil.divergence": "forward_kl"})
    path.write_text("extends: smoke\ndistil: {beta: 0.3}")
    with pytest.raises(fic.FicError, match=r"distil\.beta"):
        fic.dry_run(path)


def test_scores_do_not_outlive_the_database(tmp_path):
    (folder := tmp_path / "databases/shop").mkdir(parents=True)
    task = {
        "task": "database",
        "db_id": "shop",
        "reference_sql": "SELECT n FROM pens",
        "schema_sql": "pens(n)",
    }
    task |= {"fully_specified_question": "List the pens.", "shards": ["list them", "the pens"]}
    (tmp_path / "tasks.json").write_text(json.dumps([task]))
    keys, scores = {"grading.databases": str(folder.parent), "eval.views": "full"}, []
    with Server(lambda _: "```sql\nSELECT 1\n```") as model:
        for change in ("CREATE TABLE pens AS SELECT 1 AS n", "INSERT INTO pens VALUES (2)"):
            with closing(sqlite3.connect(folder / "shop.sqlite")) as database, database:
                database.execute(change)
            results = fic.evaluate(model.spec, tmp_path / "tasks.json", tmp_path / "out", keys)
            scores.append(results.find(task="database", view="full", metric="score").value)
    assert scores == [1, 0]


def test_a_sharder_that_is_down_costs_no_training_item(tasks, tmp_path):
    keys = SMALL | {"data.train": {"path": str(tasks)}, "compute.retries": 0}
    with Server(lambda _: error(503)) as sharder, pytest.raises(fic.FicError, match="lost 5 items"):
        fic.run("smoke", tmp_path / "run", keys | {"data.train.sharder": sharder.spec})
    assert not (tmp_path / "run/tasks/cut.jsonl").exists()
