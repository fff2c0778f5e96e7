"""A speed-up that raises or gives other results gives way, and the run computes what transformers does."""

import logging
import re
from pathlib import Path

import pytest
import torch
from peft import PeftModel

from fic.config.settings import Compute
from fic.models import hardware
from fic.models.cpu import check, lookup, lora, matmul, shortcuts
from tests import tiny as models
from tests.models.engine.test_engine import assert_stock, talk
from tests.training.test_update import adapted, examples, reference


@pytest.fixture(autouse=True)
def _unchecked(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("fic"), "propagate", True)
    caplog.set_level(logging.INFO, "fic")
    verdicts = (check._say_once, lookup.lookup_works)
    for verdict in verdicts:
        verdict.cache_clear()
    yield
    for verdict in verdicts:
        verdict.cache_clear()


def gone(_):
    def missing(*_, **__):
        raise AttributeError("this torch has no such thing")

    return missing


def doubled(function):
    def wrong(*inputs, **options):
        out = function(*inputs, **options)
        if callable(out):
            return doubled(out)
        return tuple(2 * part for part in out) if isinstance(out, tuple) else 2 * out

    return wrong


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_none_gives_way_on_the_pinned_torch(tiny, dtype, caplog):
    student = adapted(tiny(stored="bfloat16"), dtype=dtype, product=matmul.available("cpu", dtype)[-1])
    student.losses(examples(), models.terms())
    talk(student.engine(), 1)
    assert "failed its check" not in caplog.text
    assert type(student.model.model.layers[0].mlp.up_proj) is lora.FusedLora
    assert type(student.engine().model.lm_head) is matmul.Direct


@pytest.mark.parametrize("broken", [gone, doubled])
@pytest.mark.parametrize("kernel", ["transposed", "half", "blocked"])
def test_a_broken_matmul_kernel(tiny, kernel, broken, monkeypatch, caplog):
    monkeypatch.setitem(matmul.KERNELS, kernel, broken(matmul.plain))
    monkeypatch.setattr(matmul, "available", lambda *_: list(matmul.KERNELS))
    folder = tiny("qwen2", stored="bfloat16")
    engine = models.engine(folder, product=kernel)
    assert_stock(folder, talk(engine, 1))
    assert not any(type(layer) is matmul.Direct for layer in engine.model.modules())
    assert caplog.text.count(f"{kernel} matmul failed its check") == 1


def test_auto_chooses_no_broken_kernel(monkeypatch, tmp_path):
    monkeypatch.setenv("FIC_CACHE", str(tmp_path))
    for kernel in ("transposed", "half", "blocked"):
        monkeypatch.setitem(matmul.KERNELS, kernel, gone(None))
    monkeypatch.setattr("timeit.repeat", lambda *_, **__: [1])
    assert matmul.fastest("cpu", "float32") == "plain"


def test_a_resumed_run_leaves_a_kernel_that_is_no_longer_there(monkeypatch):
    earlier = hardware.describe(models.COMPUTE) | {"product": "half"}
    monkeypatch.setattr(matmul, "available", lambda *_: ["plain"])
    assert hardware.resolve(Compute(device="cpu"), earlier).product == "plain"


@pytest.mark.parametrize("broken", [gone, doubled])
@pytest.mark.parametrize(("owner", "name"), [(lookup, "_sums"), (shortcuts, "_norm"), (shortcuts, "_rotary")])
def test_generation_with_a_broken_piece(tiny, owner, name, broken, monkeypatch, caplog):
    monkeypatch.setattr(owner, name, broken(getattr(owner, name)))
    assert_stock(tiny(), talk(models.engine(tiny()), 1))
    assert "failed its check" in caplog.text


def test_a_model_that_fails_as_a_whole_gets_its_own_code_back(tiny, monkeypatch):
    shorten = shortcuts._shorten_rotary
    monkeypatch.setattr(shortcuts, "_shorten_rotary", lambda layer, _: shorten(layer, gone(None)))
    model = models.stock(tiny())
    classes = [type(layer) for layer in model.modules()]
    monkeypatch.setitem(globals(), shortcuts.ROTARY, None)
    shortcuts.take_shortcuts(model)
    assert [type(layer) for layer in model.modules()] == classes
    assert not any("forward" in vars(layer) for layer in model.modules())


@pytest.mark.parametrize("broken", [gone, doubled])
@pytest.mark.parametrize(
    ("owner", "name"),
    [(lora.FusedLora, "forward"), (shortcuts, "_factors"), (matmul, "onednn")],
)
def test_training_with_a_broken_piece(tiny, tmp_path, owner, name, broken, monkeypatch, caplog):
    if name == "onednn":
        monkeypatch.setattr(matmul, "has_onednn", lambda *_: True)
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": "AMD"})
    monkeypatch.setattr(owner, name, broken(getattr(owner, name)))
    student = adapted(tiny())
    student.whole.save_pretrained(tmp_path)
    plain = PeftModel.from_pretrained(models.stock(tiny()), tmp_path, is_trainable=True)
    expected = reference(plain, models.stock(tiny()), examples())
    assert student.losses(examples(), models.terms()) == pytest.approx(expected, rel=1e-4)
    for key, weight in student.weights.items():
        torch.testing.assert_close(weight.grad, plain.get_parameter(key).grad, atol=1e-4, rtol=1e-3)
    assert "failed its check" in caplog.text


def test_only_this_folder_names_a_private_part_of_torch():
    package = Path(check.__file__).parents[2]
    private = re.compile(r"torch(\.\w+)*\._[a-zA-Z]|torch\.ops|\._saved_|\._modules|(?<!self)\._base\b")
    users = {path.parent for path in package.rglob("*.py") if private.search(path.read_text("utf-8"))}
    assert users == {package / "models" / "cpu"}
