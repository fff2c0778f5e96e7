"""fic as a stranger gets it: from a wheel or a git URL, in a new environment, away from the checkout."""

import os
import shlex
import subprocess
import sys

import pytest

from tests.support import ROOT, program

pytestmark = pytest.mark.slow


def run(*command, cwd, code=0):
    names = set(os.environ) - {"PYTHONPATH", "VIRTUAL_ENV"}
    environment = {name: os.environ[name] for name in names}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == code, done.stderr[-3000:]
    return done


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("fic-*.whl"))


def git_url(_):
    program("git")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_commands_work_with_what_the_package_holds(source, tmp_path):
    programs = tmp_path / "environment/bin"
    run(sys.executable, "-m", "venv", programs.parent, cwd=tmp_path)
    pins = ["--constraint", ROOT / "constraints.txt"]
    run(programs / "pip", "install", "--no-compile", *pins, source(tmp_path), cwd=tmp_path)

    def fic(line, code=0):
        return run(programs / "fic", *shlex.split(line), cwd=tmp_path, code=code)

    [package] = programs.parent.glob("lib/*/site-packages/fic")
    shipped = run("git", "ls-files", "fic", "recipes", "slurm", "eval/tables", cwd=ROOT).stdout.splitlines()
    assert [name for name in shipped if not (package / name.removeprefix("fic/")).exists()] == []

    fic("run smoke --out run")
    assert (tmp_path / "run/model/config.json").exists()
    assert "#SBATCH" in fic("submit qwen2.5-7b --out job --print").stdout
    assert "warm start + distillation" in fic("table recovery run").stdout
    fic("report run --out page.html")
    assert "data:image/svg+xml" in (tmp_path / "page.html").read_text()

    for key, package in [
        ("retention.tasks=[gsm8k]", "'.[lm-eval]'"),
        ("parallel.backend=zero2 parallel.processes=2", "'.[deepspeed]'"),
        ("trackers=[wandb]", "wandb"),
        ("trackers=[tensorboard]", "tensorboard"),
    ]:
        assert f"pip install {package}" in fic(f"run smoke {key} --dry-run", code=2).stderr
    run(programs / "pip", "install", "--no-compile", *pins, "fic[tensorboard]", cwd=tmp_path)
    fic("run smoke trackers=[tensorboard] --dry-run")
