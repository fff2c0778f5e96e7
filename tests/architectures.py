"""Tiny multimodal, mixture-of-experts and hybrid models, and the check that one trains and exports."""

import shutil
from dataclasses import replace

import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

from fic.models.forward import head, reply_states
from fic.models.source import locate
from fic.training import checkpoints, export
from fic.training.method import Example
from tests import tiny as models

IDS = torch.arange(3, 30)[None]
EYES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
QWEN_EYES = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
WINDOWS = {"head_dim": 8, "sliding_window": 9, "layer_types": ["sliding_attention", "full_attention"]}
ARCHITECTURES = {
    "gemma3": (WINDOWS, EYES | {"image_size": 32, "patch_size": 2}),
    "gemma4": (
        WINDOWS
        | {"num_hidden_layers": 4, "layer_types": WINDOWS["layer_types"] * 2, "num_kv_shared_layers": 2}
        | {"global_head_dim": 16, "vocab_size_per_layer_input": 520, "hidden_size_per_layer_input": 4},
        EYES | {"num_key_value_heads": 2, "head_dim": 8, "position_embedding_size": 4},
    ),
    "qwen3_vl": (
        {"head_dim": 8, "rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}},
        QWEN_EYES | {"deepstack_visual_indexes": [0]},
    ),
    "qwen3_5": (
        {"head_dim": 32, "layer_types": ["linear_attention", "full_attention"], "linear_num_key_heads": 1}
        | {"linear_num_value_heads": 2, "linear_key_head_dim": 8, "linear_value_head_dim": 8},
        QWEN_EYES,
    ),
    "qwen3_moe": ({"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 8}, None),
    "qwen2_moe": (
        {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 8}
        | {"shared_expert_intermediate_size": 8},
        None,
    ),
    "deepseek_v3": (
        {"first_k_dense_replace": 2, "num_key_value_heads": 4, "kv_lora_rank": 8, "q_lora_rank": 8}
        | {"qk_rope_head_dim": 4, "qk_nope_head_dim": 8, "v_head_dim": 8},
        None,
    ),
    "llama4_text": ({"num_local_experts": 2, "intermediate_size_mlp": 16, "head_dim": 8}, None),
    "gpt_oss": (WINDOWS | {"num_local_experts": 2, "num_experts_per_tok": 1}, None),
    "nemotron_h": (
        {"hybrid_override_pattern": "M*", "head_dim": 8, "mamba_num_heads": 2, "mamba_head_dim": 8}
        | {"ssm_state_size": 4, "n_groups": 1, "chunk_size": 8},
        None,
    ),
}
"""By model type: the language model's config, and the vision tower's."""


def make(kind, tokenizer_of, folder):
    text, eyes = ARCHITECTURES[kind]
    text = models.SHAPE | {"vocab_size": 520} | text
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **({"text_config": text, "vision_config": eyes} if eyes else text))
    shutil.copytree(tokenizer_of, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    auto(config).from_config(config).save_pretrained(folder)
    return folder


def auto(config):
    return AutoModelForImageTextToText if hasattr(config, "vision_config") else AutoModelForCausalLM


def stock(folder, adapter=None, **options):
    """As transformers and peft alone load it."""
    model = auto(AutoConfig.from_pretrained(folder)).from_pretrained(folder, **{"dtype": "float32"} | options)
    for layer in model.modules():
        if hasattr(layer, "support_avx512bf16_for_cpu"):  # that kernel rounds to bfloat16
            layer.support_avx512bf16_for_cpu = False
    return PeftModel.from_pretrained(model, adapter, strict_adapter_check="error") if adapter else model


@torch.no_grad()
def logits(model):
    """As fic computes them."""
    return head(model)(reply_states(model, [(IDS[0, :5].tolist(), IDS[0, 5:].tolist())]))


@torch.no_grad()
def stock_logits(*folders, **options):
    return stock(*folders, **options)(input_ids=IDS).logits[0, 4:-1].float()


def same(found, expected, tolerance=1e-3):
    assert (found - expected).norm() <= tolerance * expected.norm()


def trained(source, **settings):
    student = models.student(source, **settings)
    for _ in range(2):
        student.update([Example("waiting", [3, 4, 5], [6, 7, 8, 9])], models.terms(), 0.05)
    return student


def ship(student, source, folder):
    files, checkpoint = locate(str(source)), None
    if student.whole is student.model:
        checkpoints.save(student, folder, "distil", 2, last=True)
        [checkpoint] = checkpoints.saved(folder, "distil")
    else:
        export.export_adapter(student, folder / "adapter")
        files = replace(files, adapter=folder / "adapter")
    export.export_model(files, checkpoint, folder / "model")


def changed(source, exported):
    """The names of the tensors that differ, once it is sure that both folders have the same names."""
    before, after = (load_file(folder / "model.safetensors") for folder in (source, exported))
    assert before.keys() == after.keys()
    return {name for name in before if not torch.equal(before[name], after[name])}


def trains_and_exports(source, folder, **settings):
    student, base = trained(source, **settings), stock_logits(source)
    expected = logits(student.model)
    assert (expected - base).norm() > 0.02 * base.norm()
    same(logits(student.engine().model), expected)
    same(logits(student.teacher), base)
    ship(student, source, folder)
    same(stock_logits(folder / "model"), expected)
    if student.whole is not student.model:
        same(stock_logits(source, folder / "adapter"), expected)
    assert not [name for name in changed(source, folder / "model") if "vis" in name or "modal" in name]
    assert not [name for name in student.weights if "vis" in name or "modal" in name]
    return student
