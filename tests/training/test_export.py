"""What a run ships, against the student's own forward pass."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from fic import FicError
from fic.training import export
from fic.training.backends.plain import Backend
from tests import tiny as models
from tests.architectures import logits, ship, trained


@pytest.mark.filterwarnings("error:.*tie_word_embeddings")
@pytest.mark.parametrize(
    ("architecture", "targets", "tied"),
    [
        ("llama", ["q_proj", "lm_head"], False),
        ("llama", ["embed_tokens"], False),
        ("gemma2-capped", ["embed_tokens", "lm_head"], False),
        ("llama", [], True),
        ("llama", None, True),
    ],
)
def test_every_form_of_a_model_with_tied_embeddings_is_the_trained_one(
    tiny, tmp_path, monkeypatch, architecture, targets, tied
):
    name, config = models.FAST[architecture]
    source = tiny(name, tie_word_embeddings=True, **config)
    monkeypatch.setattr(Backend, "shards", True)  # for the copy that FSDP and ZeRO-3 generate from
    student = trained(source, lora=None if targets is None else {"targets": targets})
    expected, base = logits(student.model), logits(models.stock(source))
    assert (expected - base).abs().max() > 0.1
    ship(student, source, tmp_path)
    forms = [student.engine().model, models.stock(tmp_path / "model")]
    monkeypatch.setattr(Backend, "shards", False)
    forms.append(student.engine().model)
    if targets is not None:
        forms.append(models.engine(tmp_path / "adapter").model)
        torch.testing.assert_close(logits(student.teacher), base, atol=1e-3, rtol=0)
    for form in forms:
        torch.testing.assert_close(logits(form), expected, atol=1e-3, rtol=0)
    config = json.loads((source / "config.json").read_text())
    assert json.loads((tmp_path / "model/config.json").read_text()) == config | {"tie_word_embeddings": tied}


@pytest.mark.parametrize("stored", ["bfloat16", "float16"])
@pytest.mark.parametrize("lora", [None, {"targets": ["q_proj", "lm_head"]}])
def test_rounding_passes_and_a_wrong_weight_never_becomes_the_model(
    tiny, tmp_path, monkeypatch, stored, lora
):
    source = tiny(stored=stored, tie_word_embeddings=True)
    student, copy = trained(source, lora=lora), export._copy_descriptions
    ship(student, source, tmp_path / "right")

    def spoil(source, target):
        copy(source, target)
        weights = {name: w.clone() for name, w in load_file(target / "model.safetensors").items()}
        weights["model.layers.1.self_attn.q_proj.weight"][3, 5] += 0.02
        save_file(weights, target / "model.safetensors", {"format": "pt"})

    monkeypatch.setattr(export, "_copy_descriptions", spoil)
    with pytest.raises(FicError, match=r"layers\.1\.self_attn\.q_proj\.weight would not be the trained"):
        ship(student, source, tmp_path / "wrong")
    assert (tmp_path / "right/model").exists() and not list((tmp_path / "wrong").glob("*model*"))


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
def test_the_check_catches_a_merge_into_tied_embeddings(tiny, tmp_path, monkeypatch):
    source = tiny(tie_word_embeddings=True)
    monkeypatch.setattr("fic.training.export.merged", lambda whole: whole.merge_and_unload())
    with pytest.raises(FicError, match="embed_tokens"):
        ship(trained(source, lora={"targets": "lm_head"}), source, tmp_path)


def test_a_target_that_names_no_layer_is_refused_beside_one_that_does(tiny):
    with pytest.raises(FicError, match=r"no layer 'lm_haed'\. Did you mean 'lm_head'"):
        models.student(tiny(), lora={"targets": ["q_proj", "lm_haed"]})
