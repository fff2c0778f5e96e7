"""`fic report` as a user meets it."""

import subprocess
import sys

import pytest

import fic
from tests.evaluation.report.support import right, run_folder
from tests.support import ROOT


@pytest.fixture
def run(tmp_path):
    return run_folder(tmp_path / "run", right(4, base_full=3, base_sharded=1))


def test_it_writes_into_the_first_folder_and_needs_no_torch(run, tmp_path):
    other = run_folder(tmp_path / "other")
    command = [sys.executable, "-X", "importtime", "-m", "fic", "report", run, other]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "matplotlib" in imported and not imported & {"torch", "transformers"}
    assert done.stdout == f"{run / 'report.html'}\n"
    assert (
        fic.report([run, other], tmp_path / "new/again.html").read_bytes()
        == (run / "report.html").read_bytes()
    )


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_a_plot_as_a_file(run, tmp_path, cli, name, start):
    assert cli("report", run, "--out", tmp_path / name).code == 0
    first = (tmp_path / name).read_bytes()
    assert first.startswith(start) and fic.report(run, tmp_path / name, "stages").read_bytes() == first
    assert fic.report(run, tmp_path / name, "tokens").read_bytes() != first


def test_a_parent_folder_stands_for_the_runs_below_it_and_gets_the_page(run, tmp_path):
    other = run_folder(tmp_path / "sweep/seed-0", right(4, base_full=2, base_sharded=2))
    assert fic.report(tmp_path) == tmp_path / "report.html" and not (run / "report.html").exists()
    both = fic.report([run, other], tmp_path / "both.html")
    assert both.read_bytes() == (tmp_path / "report.html").read_bytes()


def test_the_kept_runs_make_a_picture(tmp_path):
    folder = min(path.parent for path in ROOT.glob("eval/results/**/results.json"))
    score = next(row for row in fic.Results.read(folder).rows if row.metric == "score")
    assert f">{score.value:.2f}<" in fic.report(folder, tmp_path / "gap.svg").read_text()


def test_a_run_that_has_only_begun(tmp_path):
    (run_folder(tmp_path) / "results.json").unlink()
    with (tmp_path / "conversations.jsonl").open("a") as file:
        file.write('{"format": 1, "sta')
    assert "not finished. It has no figures yet" in fic.report(tmp_path).read_text()
    with pytest.raises(fic.FicError, match="nothing to plot"):
        fic.report(tmp_path, tmp_path / "gap.svg")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent", "no folder absent"),
        ("run/empty", "holds no provenance.json"),
        ("run --out run", "is a folder"),
        ("run --out run/results.json", "must end in .html"),
        ("run --plot stages", "--out stages.svg"),
        ("run --plot stage --out a.svg", "Did you mean 'stages'?"),
    ],
)
def test_a_mistake_is_named(run, cli, monkeypatch, arguments, cause):
    monkeypatch.chdir(run.parent)
    (run / "empty").mkdir()
    outcome = cli("report", *arguments.split())
    assert outcome.code == 2 and cause in outcome.err


@pytest.mark.parametrize("name", ["conversations.jsonl", "metrics.jsonl", "results.json", "provenance.json"])
@pytest.mark.parametrize("content", ['{"format": 1}\n', "[\n"])
def test_a_damaged_file_is_named_and_the_old_page_stays(tmp_path, cli, name, content):
    (run_folder(tmp_path) / name).write_text(content)
    (tmp_path / "report.html").write_text("old · fic report</title>")
    outcome = cli("report", tmp_path)
    assert (
        outcome.code == 2 and ("damaged" in outcome.err or "holds no" in outcome.err) and name in outcome.err
    )
    assert (tmp_path / "report.html").read_text() == "old · fic report</title>"
