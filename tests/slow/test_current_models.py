"""A whole run, broken off and resumed, on tiny copies of current models with their real chat templates."""

import runpy

import pytest

import fic
from fic.training.student import Student
from tests.architectures import changed, same, stock_logits
from tests.support import DATA, absent, data

pytestmark = pytest.mark.slow

SCRIPT = DATA.parent / "tiny_models.py"
STAGE = {"conversations": 4, "round": 4, "batch": 2, "max_tokens": 4}
KEYS = {
    "warm_start": STAGE,
    "distil": STAGE,
    "data.dev": None,
    "eval": {"limit": 1, "views": "sharded", "max_tokens": 4},
    "compute.dtype": "float32",
}


class Killed(BaseException):
    pass


def script():
    return runpy.run_path(str(SCRIPT)) if SCRIPT.exists() else {}


@pytest.mark.parametrize("name", script().get("MODELS", [None]))
def test_it_trains_resumes_and_exports(name, tmp_path, monkeypatch):
    made = script() or absent(f"{SCRIPT} is absent")
    source, run, update = tmp_path / name, tmp_path / "run", Student.update
    made["make"](source, *made["MODELS"][name], templates=data("templates"))

    def killed_in_distillation(student, examples, *others):
        if student.steps == 1 and any(example.teacher_prompt for example in examples):
            raise Killed
        return update(student, examples, *others)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Student, "update", killed_in_distillation)
        fic.run("smoke", run, KEYS | {"model": str(source)})
    fic.run("smoke", run, KEYS | {"model": str(source)})
    same(stock_logits(run / "model"), stock_logits(source, run / "adapter"))
    trained = changed(source, run / "model")
    assert trained and not [key for key in trained if "vis" in key or "modal" in key]
