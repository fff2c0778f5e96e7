"""Multimodal, mixture-of-experts and hybrid models, against stock transformers and peft."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig

from fic.models.forward import is_packed
from tests.architectures import changed, make, ship, trained, trains_and_exports

EXPERTS = {"targets": ["q_proj", "gate_proj", "up_proj", "down_proj"]}


@pytest.mark.parametrize(
    ("kind", "lora", "fast"),
    [
        ("gemma3", {"targets": ["q_proj"]}, True),
        ("gemma4", {}, True),
        ("qwen3_vl", None, True),
        ("qwen3_5", {}, False),
        ("qwen3_moe", EXPERTS, True),
        ("qwen2_moe", {}, True),
        ("nemotron_h", {}, False),
        ("deepseek_v3", {}, False),
        ("llama4_text", {}, False),
    ],
)
def test_it_trains_and_exports(tiny, tmp_path, kind, lora, fast):
    source = make(kind, tiny(), tmp_path / "source")
    student = trains_and_exports(source, tmp_path, lora=lora, compute={"gradient_checkpointing": True})
    assert is_packed(student.model) == fast
    assert any(".experts." in name for name in changed(source, tmp_path / "model")) == (lora is EXPERTS)


def test_an_export_keeps_what_transformers_would_drop_rename_or_round(tiny, tmp_path):
    source = shutil.copytree(tiny(stored="bfloat16", tie_word_embeddings=True), tmp_path / "source")
    tensors = {name: t.clone() for name, t in load_file(source / "model.safetensors").items()}
    tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"].clone()
    tensors["mtp.fc.weight"], tensors["model.norm.weight"] = torch.rand(3, 3), 1 + torch.rand(32)
    save_file(tensors, source / "model.safetensors", {"format": "pt"})
    ship(trained(source, lora={"targets": "o_proj"}), source, tmp_path / "lora")
    assert {name.split(".")[-2] for name in changed(source, tmp_path / "lora/model")} == {"o_proj"}
    ship(trained(source, lora=None), source, tmp_path / "full")
    assert tensors.keys() - changed(source, tmp_path / "full/model") == {"mtp.fc.weight"}


@pytest.mark.parametrize(
    ("config", "keys", "cause"),
    [
        ("t5", "", "no causal language model"),
        ("gemma3", "lora.targets=[q_proj,fc1]", "no layer 'fc1'"),
        ("nemotron_h", "lora.targets=out_proj", "incompatible with Mamba"),
        ("qwen3_moe", "lora.targets=down_proj compute.vllm=http://127.0.0.1:1/v1", "fused experts"),
        ({"quant_method": "gptq", "bits": 4}, "", "quantised by gptq"),
        ({"quant_method": "fp8"}, "lora.quantize=nf4", "already quantised"),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, "lora=null", "only LoRA"),
        (None, "lora.quantize=nf4 parallel.processes=2 parallel.backend=fsdp", "parallel.backend=ddp"),
    ],
)
def test_a_dry_run_refuses_what_cannot_work(cli, tiny, tmp_path, config, keys, cause):
    model = shutil.copytree(tiny(), tmp_path / "model")
    if isinstance(config, str):
        AutoConfig.for_model(config).save_pretrained(model)
    elif config:
        stored = json.loads((model / "config.json").read_text())
        (model / "config.json").write_text(json.dumps(stored | {"quantization_config": config}))
    outcome = cli("run", "smoke", f"model={model}", *keys.split(), "--dry-run")
    assert outcome.code == 2 and cause in outcome.err
