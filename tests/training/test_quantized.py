"""Training on quantised weights, against stock transformers, peft and bitsandbytes."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, BitsAndBytesConfig

from fic.config.settings import Lora
from fic.planning.estimates.weights import Size
from tests import tiny as models
from tests.architectures import changed, logits, make, same, ship, stock, stock_logits, trained

NF4 = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"}


@pytest.mark.parametrize("kind", ["llama", "gemma3"])
def test_every_form_of_a_model_trained_in_nf4_is_the_trained_one(tiny, tmp_path, kind):
    source = tiny() if kind == "llama" else make(kind, tiny(), tmp_path / "source")
    student = trained(source, lora={"quantize": "nf4"})
    expected = logits(student.model)
    ship(student, source, tmp_path)
    noted = BitsAndBytesConfig.from_dict(
        json.loads((tmp_path / "adapter/quantization_config.json").read_text())
    )
    settings = BitsAndBytesConfig(**NF4) if kind == "llama" else noted
    same(logits(student.teacher), stock_logits(source, quantization_config=settings))
    same(stock_logits(source, tmp_path / "adapter", quantization_config=settings), expected)
    same(stock_logits(tmp_path / "model"), expected)
    for engine in (student.engine(), models.engine(tmp_path / "adapter")):
        same(logits(engine.model), expected)
    assert (stock_logits(source, tmp_path / "adapter") - expected).norm() > 0.01 * expected.norm()
    assert all("vision" not in name and "proj" in name for name in changed(source, tmp_path / "model"))
    copies = [student.model, student.teacher, student.engine().model]
    packed = [{w.data_ptr() for w in model.parameters() if w.dtype == torch.uint8} for model in copies]
    assert len(packed[0]) == 14 and packed[0] == packed[1] == packed[2]


def test_the_gradient_through_nf4_is_that_through_the_widened_weights(tiny, tmp_path):
    widened = shutil.copytree(tiny(), tmp_path / "widened")
    stock(tiny(), quantization_config=BitsAndBytesConfig(**NF4)).dequantize().save_pretrained(widened)
    same(logits(trained(tiny(), lora={"quantize": "nf4"}).model), logits(trained(widened).model), 1e-2)


@pytest.mark.filterwarnings("ignore:MatMul8bitLt")
@pytest.mark.parametrize(
    ("settings", "tolerance"),
    [
        (NF4 | {"bnb_4bit_use_double_quant": True}, 1e-3),
        ({"load_in_8bit": True}, 0.1),
    ],  # it rounds inputs too
)
def test_a_quantised_checkpoint_is_exported_widened(tiny, tmp_path, settings, tolerance):
    source = shutil.copytree(tiny(), tmp_path / "source")
    stock(tiny(), quantization_config=BitsAndBytesConfig(**settings)).save_pretrained(source)
    student = trained(source)
    expected = logits(student.model)
    assert (expected - stock_logits(source)).norm() > 0.5 * expected.norm()
    ship(student, source, tmp_path)
    same(logits(student.engine().model), expected)
    same(stock_logits(source, tmp_path / "adapter"), expected)
    same(stock_logits(tmp_path / "model"), expected, tolerance)
    assert changed(tiny(), tmp_path / "model")
    assert "quantization_config" not in (tmp_path / "model/config.json").read_text()


def _fp8(name, tensor):
    if not name.endswith("proj.weight"):
        return {name: tensor}
    return {name: (4 * tensor).to(torch.float8_e4m3fn), f"{name}_scale_inv": torch.full((1, 1), 0.25)}


def _mxfp4(name, tensor):
    if not name.endswith("_proj"):
        return {name: tensor}
    experts, inputs, outputs = tensor.shape
    blocks = torch.randint(256, (experts, outputs, inputs // 32, 16), dtype=torch.uint8)
    return {f"{name}_blocks": blocks, f"{name}_scales": torch.full(blocks.shape[:-1], 123, dtype=torch.uint8)}


@pytest.mark.parametrize(("method", "packed"), [("fp8", _fp8), ("mxfp4", _mxfp4)])
def test_other_quantised_checkpoints_are_widened_as_they_load(tiny, tmp_path, method, packed):
    plain = tiny() if method == "fp8" else make("gpt_oss", tiny(), tmp_path / "plain")
    source, tensors = shutil.copytree(plain, tmp_path / "source"), load_file(plain / "model.safetensors")
    stored = {key: part for name, tensor in tensors.items() for key, part in packed(name, tensor).items()}
    save_file(stored, source / "model.safetensors", {"format": "pt"})
    config = json.loads((source / "config.json").read_text())
    (source / "config.json").write_text(
        json.dumps(config | {"quantization_config": {"quant_method": method}})
    )
    student = trained(source)
    ship(student, source, tmp_path)
    same(stock_logits(tmp_path / "model"), logits(student.model))
    assert changed(plain, tmp_path / "model")


def test_the_estimate_counts_the_bytes_that_are_held(tiny):
    model = stock(tiny(), quantization_config=BitsAndBytesConfig(**NF4))
    scales = sum(w.quant_state.absmax.nbytes for w in model.parameters() if w.dtype == torch.uint8)
    size = Size.of(AutoConfig.from_pretrained(tiny()), Lora(quantize="nf4"))
    assert size.loaded(models.COMPUTE) == scales + sum(w.nbytes for w in model.parameters())
