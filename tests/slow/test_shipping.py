"""Whole runs that end in an export."""

import shutil

import pytest

import fic
from fic.training.student import Student
from tests.evaluation.test_preference import write_logs
from tests.shipping.conftest import QUICK
from tests.shipping.test_command import weights
from tests.support import lines

pytestmark = pytest.mark.slow


def test_a_run_that_skips_the_merge_resumes_scores_its_adapter_and_can_merge_later(
    tmp_path, monkeypatch, cli
):
    run, keys, scored = tmp_path / "run", QUICK | {"distil": None, "merge": False}, []
    monkeypatch.setattr("fic.evaluation.lm_eval.harness.check", lambda *_: None)
    monkeypatch.setattr("fic.evaluation.lm_eval.harness.score", lambda model, *_: scored.append(model) or [])
    first = fic.run("smoke", run, keys | {"retention.tasks": "any"})
    assert scored[1] == str(run / "adapter") and not (run / "model").exists()
    assert "library_name: peft" in (run / "adapter/README.md").read_text()
    with pytest.raises(fic.FicError, match="holds work done with distil"):
        fic.run("smoke", run, QUICK | {"merge": False})
    with monkeypatch.context() as patch:
        patch.setattr(Student, "__init__", lambda *_: pytest.fail("weights were loaded"))
        assert fic.run("smoke", run, keys) == first
    fic.run("smoke", run, keys | {"merge": True})
    assert weights(run / "model") == weights(fic.export(run, tmp_path / "out"))

    shutil.rmtree(run / "model")  # which lets a stage be added, and leaves the earlier one's adapter
    earlier = (run / "adapter/adapter_model.safetensors").read_bytes()
    fic.run("smoke", run, QUICK | {"merge": False})
    assert (run / "adapter/adapter_model.safetensors").read_bytes() != earlier
    assert "there is none" in cli("run", "smoke", "merge=false", "lora=null", "--dry-run").err


def test_logs_that_are_tested_on_are_not_trained_on_and_no_more_are_held_out(tmp_path):
    train, test = write_logs(tmp_path / "a.jsonl", range(6)), write_logs(tmp_path / "b.jsonl", range(4, 8))
    keys = {
        "model": "tiny",
        "data": {"train": str(train), "test": str(test), "dev": None},
        "chat.context": 1024,
        "compute.dtype": "float32",  # in bfloat16 the merged model may sample another token
    }
    keys |= {"distil": {"conversations": 2, "batch": 2, "max_tokens": 1}, "eval.max_tokens": 1}
    fic.run("logs", tmp_path / "run", keys)
    for split, numbers in {"train": range(4), "test": range(4, 8)}.items():
        openings = [task["history"][0]["content"] for task in lines(tmp_path / f"run/tasks/{split}.jsonl")]
        assert openings == [f"Where is parcel {number}?" for number in numbers]
    card = (tmp_path / "run/model/README.md").read_text()
    assert "| training | private chat logs | 4 |" in card and "| logs | multi_turn | divergence |" in card
    assert "parcel" not in card
    measuring = {"eval.max_tokens": 1, "compute.dtype": "float32"}
    fic.evaluate(tmp_path / "run/model", tmp_path / "run/tasks/test.jsonl", tmp_path / "again", measuring)
    again = fic.compare(tmp_path / "run", tmp_path / "again").find(metric="logged_agreement")
    assert (again.value, again.n) == (0, 4)
