"""What TensorBoard and Weights & Biases are given, read back from their own files."""

import subprocess
import sys

import pytest

import fic
from fic.training.student import Student
from tests.support import lines

SMALL = {"eval": {"limit": 2, "views": "full", "max_tokens": 2}, "checkpoints.every": 2}


def test_tensorboard_shows_each_update_once_across_a_resume(tmp_path, monkeypatch):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    keys, update, calls = SMALL | {"trackers": "tensorboard"}, Student.update, []

    def breaking(*arguments):
        calls.append(1)
        if len(calls) == 8:  # one update after a checkpoint
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setattr(Student, "update", breaking)
    with pytest.raises(KeyboardInterrupt):
        fic.run("smoke", tmp_path, keys)
    fic.run("smoke", tmp_path, keys)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    shown = events.Scalars("warm_start/gradient_norm") + events.Scalars("distil/gradient_norm")
    assert [event.step for event in shown] == list(range(1, 9))
    norms = [line["gradient_norm"] for line in lines(tmp_path / "metrics.jsonl")]
    assert [event.value for event in shown] == pytest.approx(norms)
    assert [event.value for event in events.Scalars("results/trained/all/full/reply_tokens")] == [2]


@pytest.mark.slow
def test_weights_and_biases_offline(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    keys = ["trackers=wandb", "eval.limit=2", "slurm.setup=export TOKEN=hush"]
    subprocess.run([sys.executable, "-m", "fic", "run", "smoke", *keys, "--out", tmp_path], check=True)
    (path,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    stored = path.read_bytes()
    assert b"hush" not in stored and b"results/trained/all/sharded/score" in stored
    for line in lines(tmp_path / "metrics.jsonl"):
        assert repr(line["gradient_norm"]).encode() in stored


def test_a_tracker_that_is_not_installed_is_named(monkeypatch, cli):
    monkeypatch.setattr("fic.training.trackers.find_spec", lambda _: None)
    outcome = cli("run", "smoke", "trackers=wandb", "--dry-run")
    assert outcome.code == 2 and "pip install wandb" in outcome.err
