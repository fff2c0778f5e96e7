"""What the shipped tables show of runs with known scores."""

import random
import re
import shutil
import subprocess
import sys

import pytest

from fic.core.errors import FicError
from fic.evaluation.tables.command import DEFINITIONS, read_definition, shipped_tables, table
from fic.runs.results import Results, Row
from tests.evaluation.tables.support import read_table, write_run
from tests.support import ROOT, data

BASE = {"base math full": [1, 1, 1, 1, 0] * 4, "base math sharded": [1, 0, 0, 0, 0] * 4}
BOTH = "warm start + distillation"


def stage(name, right):
    return {
        f"{name} math full": BASE["base math full"],
        f"{name} math sharded": [1] * right + [0] * (20 - right),
    }


TRAINED, ALONE = BASE | stage("trained", 9), {"warm_start": None}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, warm = tmp_path_factory.mktemp("study"), BASE | stage("warm_start", 8)
    longer = {"distil": None, "warm_start.conversations": 256}
    for seed in range(3):
        write_run(folder / f"main/{seed}", warm | stage("trained", 14 + seed), {"seed": seed})
        write_run(folder / f"longer/{seed}", BASE | stage("warm_start", 10 + seed), longer | {"seed": seed})
    write_run(folder / "one-turn", BASE | stage("warm_start", 5), longer | {"warm_start.multi_turn": False})
    write_run(folder / "alone", BASE | stage("trained", 9), {"warm_start": None})
    for key, value in {"divergence": "jsd", "on_policy": True, "teacher_temperature": 0.5}.items():
        write_run(folder / key, warm | stage("trained", 12), {f"distil.{key}": value, "compute.replies": 7})
    write_run(folder / "remedies", BASE | {"base math recap": [(0, 1)] * 10 + [(1, 0)] * 10})
    return folder


def test_ablation_rows_come_from_the_recipes(study):
    rows = read_table("ablations", study, "training")
    assert [(name, row["seeds"], row["Sharded"]) for name, row in rows.items()] == [
        ("base", 3, 20),
        ("warm start alone", 3, 40),
        ("distillation alone", 1, 45),
        (BOTH, 3, 75),
        (f"{BOTH} (JSD)", 1, 60),
        (f"{BOTH} (on-policy)", 1, 60),
        (f"{BOTH} (distil.teacher_temperature=0.5)", 1, 60),
        ("longer warm start (warm_start.conversations=256) (reference)", 3, 55),
        ("one-turn fine-tuning (warm_start.conversations=256)", 1, 25),
    ]
    assert [row["Less reference"] for row in rows.values()] == [-35, -15, -10, 20, 5, 5, 5, "", -30]
    assert rows[BOTH]["Recovery"] == 93.75 and rows["base"]["Less reference high"] < 0


def test_a_name_depends_neither_on_the_order_nor_on_the_number_of_seeds(tmp_path):
    for seed in range(3):
        write_run(tmp_path / f"a/{seed}", TRAINED, {"distil.divergence": "jsd", "seed": seed, **ALONE})
    write_run(tmp_path / "b", TRAINED, ALONE)
    for order in "ab", "ba":
        rows = read_table("recovery", [tmp_path / name for name in order], "training")
        assert list(rows) == ["base", "distillation alone", "distillation alone (JSD)"]
    assert "Unless a row says otherwise: forward KL." in table("recovery", tmp_path)
    assert list(read_table("recovery", tmp_path / "a", "training")) == ["base", "distillation alone"]


def test_where_no_row_has_the_default_each_names_its_value(tmp_path):
    for size in 2, 4:
        write_run(tmp_path / str(size), TRAINED, {"distil.batch": size, **ALONE})
    _, *trained = read_table("recovery", tmp_path, "training")
    assert trained == [f"distillation alone (distil.batch={size})" for size in (2, 4)]
    assert "says otherwise" not in table("recovery", tmp_path)


@pytest.mark.parametrize(
    "key",
    [
        "distil.loss",
        "distil.user",
        "distil.method",
        "data.train.0.sharder",
        "data.test.0.sharder",
        "eval.user",
    ],
)
def test_runs_are_pooled_only_if_their_own_code_has_the_same_content(tmp_path, key):
    files = [("here", "a"), ("moved", "a"), ("here", "b"), None]
    for seed, file in enumerate(files):
        keys = {"seed": seed, "data.train": "items", **ALONE}
        keys |= {key.replace(".0.", "."): f"{file[0]}/own.py:f"} if file else {}
        write_run(tmp_path / str(seed), TRAINED, keys, code=file and {key: file[1] * 64})
    rows = read_table("recovery", tmp_path, "training", "protocol")
    seeds = {
        tuple(re.findall(r"own\.py:f@(\w+)", name)): row["seeds"]
        for name, row in rows.items()
        if row["training"] != "base"
    }
    assert seeds == {("aaaaaaaa",): 2, ("bbbbbbbb",): 1, (): 1}


@pytest.mark.parametrize("key", ["distil.user", "data.train.sharder"])
def test_a_model_that_training_used_is_told_by_its_name_and_not_its_address(tmp_path, key):
    for seed, model in enumerate(["big@http://one/v1", "big@http://two/v1", "small@http://one/v1"]):
        write_run(tmp_path / str(seed), TRAINED, {"seed": seed, "data.train": "items", key: model, **ALONE})
    _, *trained = read_table("recovery", tmp_path, "training").values()
    assert [(row["training"].split("=")[1], row["seeds"]) for row in trained] == [("big)", 2), ("small)", 1)]


def test_a_run_of_format_1_has_a_row_for_each_stage():
    rows = read_table("recovery", ROOT / "tests/promises/format-1", "task", "training").values()
    assert {row["training"] for row in rows} == {"base", "warm start alone", BOTH}


def test_every_kept_run_has_a_row(tmp_path):
    folders = sorted(path.parent for path in ROOT.glob("eval/results/**/results.json"))
    (own := tmp_path / "own.yaml").write_text(
        "{title: T, rows: [model, training, task, view], columns: [{title: Score, metric: score}]}"
    )
    rows = read_table(own, folders, "model", "training", "task", "view", "protocol").values()
    stored = {row.task for folder in folders for row in Results.read(folder).rows if row.metric == "score"}
    assert {row["task"].removesuffix(" (transfer)") for row in rows} >= stored - {"all"} > {"math"}


def test_the_reference_can_be_named(study):
    folders = [study / "alone", study / "divergence"]
    rows = read_table("ablations", folders, "training", reference=study / "main")
    assert rows["distillation alone"]["Less reference"] == -30 and f"{BOTH} (reference)" in rows
    with pytest.raises(FicError, match="several kinds of training"):
        table("ablations", folders, reference=study)


def test_remedies_stand_beside_training_with_their_cost(study):
    rows = read_table("baselines", [study / "remedies", study / "alone"], "training", "view")
    shown = {
        name: [row[c] for c in ("Score", "Gain", "Tokens read", "Tokens written")]
        for name, row in rows.items()
    }
    assert shown == {
        "base | full": [80, 60, 20, 3],
        "base | sharded": [20, "", 20, 3],
        "base | recap": [50, 30, 40, 6],
        "distillation alone | full": [80, 60, 20, 3],
        "distillation alone | sharded": [45, 25, 20, 3],
    }


def test_one_run_shows_its_own_results(study):
    row = read_table("recovery", study / "alone", "training")["distillation alone"]
    stored = Results.read(study / "alone").find(
        stage="trained", task="math", view="sharded", metric="recovery"
    )
    shown = [row[f"Recovery{part}"] / 100 for part in ("", " low", " high")]
    assert shown == pytest.approx([stored.value, stored.low, stored.high])


def test_neither_order_nor_a_copy_changes_a_figure(study, tmp_path):
    folders = [*study.glob("main/*"), study / "alone"]
    expected = read_table("recovery", folders, "training")
    folders += [shutil.copytree(study / "main/0", tmp_path / "copy"), study / "main"]
    for seed in range(3):
        random.Random(seed).shuffle(folders)
        assert read_table("recovery", folders, "training") == expected
    assert "is no further seed" in table("recovery", folders)


def test_the_gap_counts_as_the_published_figures_beside_it_do(tmp_path):
    scores = {f"base {task} full": [1] * 4 for task in ("math", "data2text")}
    scores |= {f"base {task} sharded": [(1, 0), (0, 1), (0, 0), (1, 0)] for task in ("math", "data2text")}
    rows = read_table("gap", write_run(tmp_path, scores, {"model": "microsoft/phi-4"}), "training", "view")
    ours, theirs = rows["base | sharded"], rows["published | sharded"]
    assert [ours[c] for c in ("math", "data2text", "% of full", "code")] == [75, 25, 50, ""]
    assert [theirs[c] for c in ("math", "data2text", "% of full", "summary")] == [52.5, 23.2, 61.7, ""]
    assert len(rows) == 5 and ours["protocol"][:2] != theirs["protocol"][:2]


@pytest.mark.parametrize("file", sorted(p.name for p in DEFINITIONS.glob("*.csv") if p.stem != "reliability"))
def test_the_published_figures_are_the_sources(file):
    assert (DEFINITIONS / file).read_bytes() == data(f"../published/{file}").read_bytes()


def test_the_published_reliability_figures_are_those_of_the_suites_description():
    pairs = re.findall(r"\| (\d+) → (\d+) \|", data("../suites.md").read_text(encoding="utf-8"))
    rows = [line.split(",")[2:] for line in (DEFINITIONS / "reliability.csv").read_text().splitlines()[1:]]
    assert list(zip(*rows, strict=True)) == pairs and len(pairs) == 3


def test_runs_under_different_protocols_are_flagged_and_never_pooled(tmp_path):
    write_run(tmp_path / "a", BASE)
    assert "P1" not in table("recovery", tmp_path)
    write_run(tmp_path / "b", BASE, {"seed": 1}, {"user": "big@http://127.0.0.1:1/v1"})
    assert [row["seeds"] for row in read_table("recovery", tmp_path, "protocol").values()] == [1, 1]
    assert "Protocol P2: as P1, but user=big.\n" in table("recovery", tmp_path)


def test_families_that_were_not_trained_on_are_transfer(tmp_path):
    scores = BASE | stage("trained", 9)
    scores |= {cell.replace("math", "code"): each for cell, each in scores.items()}
    rows = read_table("retention", write_run(tmp_path, scores, {"warm_start": None}), "task", "training")
    trained = [row["task"] for row in rows.values() if row["training"] != "base"]
    assert trained == ["math", "code (transfer)", "all"]


def test_faults_undefined_ratios_and_unfinished_runs_show(tmp_path):
    write_run(tmp_path / "a", {"base math full": [0, 0, 0], "base math sharded": [1, 0, None]})
    (write_run(tmp_path / "b", BASE, {"seed": 1}) / "results.json").unlink()
    (row,) = read_table("recovery", tmp_path, "training").values()
    assert [row[c] for c in ("Sharded", "Sharded errors", "Recovery", "Gain")] == [50, 1, "undefined", ""]
    text = table("recovery", tmp_path)
    assert "50.0†" in text and "Faults lost 1 " in text and "b is not finished" in text


def test_without_conversations_only_the_paired_cells_are_empty(study, tmp_path):
    (shutil.copytree(study / "alone", tmp_path / "run") / "conversations.jsonl").unlink()
    row = read_table("ablations", tmp_path, "training")["distillation alone"]
    assert (row["Sharded"], row["Less reference"]) == (45, "")
    assert "holds no conversations" in table("ablations", tmp_path)


def stored(task, view, metric, value, **more):
    return Row(stage="base", task=task, view=view, metric=metric, value=value, low=0, high=1, n=5, **more)


def test_lm_eval_rows_keep_their_filters_apart(tmp_path):
    values = {"strict": 0.202, "flexible": 0.785}
    rows = [stored("gsm8k", "lm_eval", "exact_match", v, filter=f, fewshot=5) for f, v in values.items()]
    found = read_table("benchmarks", write_run(tmp_path, BASE, rows=rows), "filter")
    assert {name: row["Value"] for name, row in found.items()} == values


def test_a_table_of_a_breakdown_is_only_a_definition(tmp_path):
    rows = [stored("own", "multi_turn", "survival", 1 / turn, turn=turn, kind="positive") for turn in (1, 2)]
    rows += [
        stored("own", "multi_turn", "survival", 0.9),
        stored("own", "multi_turn", "survival", 0.1, length=2),
    ]
    (definition := tmp_path / "own.yaml").write_text(
        "{title: Own, rows: [model, training, kind], where: {task: own, view: multi_turn},"
        " columns: [{title: 'Turn {}', each: turn, metric: survival}, {title: Overall, metric: survival}]}"
    )
    found = read_table(definition, write_run(tmp_path / "run", {}, rows=rows), "kind")
    shown = {kind: [row["Turn 1"], row["Turn 2"], row["Overall"]] for kind, row in found.items()}
    assert shown == {"positive": [100, 50, ""], "": ["", "", 90]}


@pytest.mark.parametrize(
    ("name", "metric", "title", "figure"),
    [
        ("conviction", "positive_conviction", "Positive conviction", 80.0),
        ("abstention", "negative_conviction", "Negative conviction", 41.0),
        ("switching", "incorrect_switch", "Incorrect switch", 15.4),
    ],
)
def test_an_audit_stands_beside_its_paper(tmp_path, name, metric, title, figure):
    rows = [stored("stick-or-switch", "multi_turn", metric, 0.5)]
    found = read_table(name, write_run(tmp_path, {}, {"model": "gpt-4o@http://own/v1"}, rows=rows), "data")
    assert (found["items"][title], found["MedQA"][title], len(found)) == (50, figure, 4)


@pytest.mark.parametrize("name", shipped_tables())
def test_every_table_is_documented(name):
    assert (
        read_definition(name).caption
        and f"| `{name}` |" in (DEFINITIONS.parents[1] / "docs/tables.md").read_text()
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ablation run", "Did you mean 'ablations'"),
        ("gap absent", "no folder absent"),
        ("gap empty", "holds no run"),
        ("gap damaged", "provenance.json is damaged: it has no 'data'"),
        ("gap run --format tex", "Did you mean 'latex'"),
        ("gap run --reference run", "no reference row"),
        ("benchmarks run", "None of these runs"),
        ("own.yaml run", "does not say which view"),
    ],
)
def test_a_mistake_is_named(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "run", {"base math full": [1]})
    for name in ("empty", "damaged"):
        (tmp_path / name).mkdir()
    (tmp_path / "damaged/provenance.json").write_text('{"format": 1}')
    (tmp_path / "own.yaml").write_text(
        "{title: T, rows: [model, training, task], columns: [{metric: score}]}"
    )
    outcome = cli("table", *arguments.split())
    assert outcome.code == 2 and cause in outcome.err and not outcome.out


def test_the_command_imports_no_torch(study):
    script = (
        "import sys, atexit, fic.cli; atexit.register(lambda: print('torch' in sys.modules)); fic.cli.main()"
    )
    command = [sys.executable, "-c", script, "table", "ablations", study / "main"]
    assert subprocess.check_output(command, text=True).endswith(".\nFalse\n")
