"""`.ci/gpu` on a CPU, where it runs the same benchmark on a tiny model."""

import os
import subprocess
import sys
import venv

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow


def gpu(python):
    environment = os.environ | {"PYTHON": str(python), "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run([ROOT / ".ci/gpu"], env=environment, capture_output=True, text=True)


def test_it_prints_speed_and_memory_beside_stock_generate_and_the_estimate():
    done = gpu(sys.executable)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)
    cells = [line.strip("| ").split(" | ") for line in done.stdout.splitlines() if line.startswith("|")]
    rows = {name: list(map(float, figures)) for name, *figures in cells[2:]}
    assert [len(figures) for figures in rows.values()] == [5, 5, 4]
    assert all(figure > 0 for figures in rows.values() for figure in figures)
    assert rows["fic, rollouts"][0] == pytest.approx(rows["stock `generate`"][0], rel=0.25)


def test_it_names_the_packages_that_are_missing(tmp_path):
    venv.create(tmp_path)
    done = gpu(tmp_path / "bin/python")
    assert done.returncode == 2 and not done.stdout
    assert "'pydantic>=" in done.stderr and "openpyxl" not in done.stderr and "Traceback" not in done.stderr
