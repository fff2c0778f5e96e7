"""Whatever ends a run, the same command brings it to the end of an unbroken one."""

import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys

import psutil
import pytest

import fic
from tests.slow import mishaps
from tests.slow.cluster import until
from tests.support import ROOT, lines, program

pytestmark = pytest.mark.slow

KEYS = {"eval.limit": 4}
STAGES = (
    "tiny-model",
    "tasks/",
    "conversations.jsonl",
    "rollouts/.warm_start",
    "checkpoints/.warm_start",
    "rollouts/.distil",
    "metrics.jsonl",
    "checkpoints/.distil",
    ".adapter",
    ".model",
)
"""Parts of the paths that the stages write."""


def in_child(function, *arguments):
    """From a process that has imported everything, which is most of a smoke run's time."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["fic.training.trainer", "fic.models.tiny", "transformers.models.llama"])
    child = context.Process(target=function, args=arguments)
    child.start()
    child.join()
    return child.exitcode


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    assert in_child(mishaps.unbroken, folder / "run", KEYS, folder / "paths") == 0
    return folder / "run", json.loads((folder / "paths").read_text())


def assert_same(folder, expected):
    for name in ("model/model.safetensors", "adapter/adapter_model.safetensors", "metrics.jsonl"):
        assert (folder / name).read_bytes() == (expected / name).read_bytes()

    def played(run):
        keys = ("stage", "view", "task_id", "sample")
        return sorted([line[key] for key in keys] for line in lines(run / "conversations.jsonl"))

    def files(run):
        return sorted(path.relative_to(run) for path in run.rglob("*"))

    assert played(folder) == played(expected) and files(folder) == files(expected)
    for path in (expected / "rollouts").iterdir():
        assert (folder / "rollouts" / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("seed", range(20))
def test_a_kill(whole, tmp_path, seed):
    (expected, paths), rng = whole, random.Random(seed)
    stage = STAGES[seed // 2]
    moment = rng.choice([number for number, path in enumerate(paths) if stage in path])
    delay = rng.uniform(0, 0.02) if seed % 2 and stage != ".model" else 0
    assert in_child(mishaps.killed, tmp_path, KEYS, moment, delay) == -signal.SIGKILL
    assert in_child(fic.run, "smoke", tmp_path, KEYS) == 0
    assert_same(tmp_path, expected)


def test_a_full_disk(whole, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    parts = [part for part in STAGES if part != "metrics.jsonl"]  # one more line may fit in its last block
    small = [program("bwrap"), "--dev-bind", "/", "/", "--size", str(2**24), "--tmpfs", disk]
    arguments = json.dumps([str(disk), KEYS, parts, str(tmp_path / "kept")])
    subprocess.run([*small, sys.executable, "-m", "tests.slow.mishaps", arguments], cwd=ROOT, check=True)
    assert_same(tmp_path / "kept", whole[0])


def test_a_rank_or_the_launcher_is_killed(tmp_path):
    keys = ["eval.limit=4", "parallel.processes=2", "parallel.backend=fsdp"]

    def start(name):
        command = [sys.executable, "-m", "fic", "run", "smoke", *keys, "--out", tmp_path / name]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    def kill(name, victim):
        with start("broken") as launcher:
            until(lambda: list(tmp_path.glob(f"broken/checkpoints/{name}-*")), name)
            children = psutil.Process(launcher.pid).children(recursive=True)
            ranks = [child for child in children if "rank" in child.cmdline() and "-P" in child.cmdline()[:2]]
            os.kill(ranks[-1].pid if victim == "rank" else launcher.pid, signal.SIGKILL)
            said = launcher.communicate()[1]
        until(lambda: not any(r.is_running() and r.status() != "zombie" for r in ranks), "the ranks' end")
        return launcher.returncode, said

    code, said = kill("warm_start", "rank")
    assert code == 2 and "was killed" in said and "Traceback" not in said
    assert kill("distil", "launcher")[0] == -signal.SIGKILL
    for name in ("broken", "whole"):
        with start(name) as launcher:
            said = launcher.communicate()[1]
        assert launcher.returncode == 0, said
    assert_same(tmp_path / "broken", tmp_path / "whole")
