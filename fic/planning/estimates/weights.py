"""A model's size, from its config, and the memory that it needs on a device."""

from dataclasses import dataclass
from typing import Any

import numpy
import torch
from transformers.quantizers.quantizers_utils import should_convert_module

from fic.config.settings import Compute, Lora, Recipe
from fic.models import hardware
from fic.models.architecture import layer_configs, read_config, skeleton, text_weights
from fic.models.hardware import CACHE_SHARE, GIB
from fic.models.quantization import is_bitsandbytes, quantization
from fic.models.roles import starts_vllm
from fic.models.source import ModelFiles
from fic.training.adapter import add_adapter
from fic.training.update import LOGITS

RUNTIME = {"cpu": 0.5 * GIB, "cuda": 2 * GIB}
"""The libraries' own memory."""
USUAL_CONTEXT = 8192
"""The longest conversation that is assumed without `chat.context`."""

FULL = {
    "one": ((16, 0), (20, 0)),
    "ddp": ((20, 0), (20, 0)),
    "zero2": ((8, 12), (8, 16)),
    "fsdp": ((0, 16), (0, 20)),
    "zero3": ((0, 20), (0, 20)),
}
"""Bytes a weight in full fine-tuning: held and in an update, each as (on every rank, shared out)."""


@dataclass(frozen=True)
class Size:
    """A model, in numbers of values."""

    weights: int
    trained: int
    embeddings: int
    """Of the input and output layers."""
    layers: int
    hidden: int
    kept: int
    """What a layer keeps of one token for the backward pass."""
    cached: int
    """One token's share of the KV cache."""
    stored_bytes: int
    """Of a weight in the model's files, or once it is widened."""
    quantized: int
    quantized_bytes: float
    """Of one of those, with its share of the scales."""
    context: int
    """The most tokens that it reads."""

    @classmethod
    def read(cls, files: ModelFiles, lora: Lora | None) -> "Size":
        return cls.of(read_config(files), lora, files)

    @classmethod
    def of(cls, config: Any, lora: Lora | None, files: ModelFiles | None = None) -> "Size":
        settings = quantization(config, (lora and lora.quantize) or (files and files.quantized_to) or None)
        model, layers = skeleton(config), layer_configs(config)
        weights, (quantized, quantized_bytes) = model.num_parameters(), _quantized(model, settings)
        ends = {model.get_input_embeddings().weight, model.get_output_embeddings().weight}
        trained = add_adapter(model, lora, files).parameters() if lora else text_weights(model).values()
        hidden = layers[0].hidden_size
        widths = [getattr(layer, "intermediate_size", None) or 4 * hidden for layer in layers]
        return cls(
            weights,
            sum(weight.numel() for weight in trained if weight.requires_grad),
            sum(weight.numel() for weight in ends),
            len(layers),
            hidden,
            10 * hidden + 4 * int(numpy.max(widths)),  # some configs list a width for each layer
            hardware.token_values(config),
            (config.dtype or torch.float32).itemsize,
            quantized,
            quantized_bytes,
            getattr(config.get_text_config(), "max_position_embeddings", None) or USUAL_CONTEXT,
        )

    def loaded(self, compute: Compute) -> float:
        """Bytes of its weights on a device."""
        return value_bytes(compute) * (self.weights - self.quantized) + self.quantized_bytes * self.quantized


def _quantized(model: Any, settings: Any) -> tuple[int, float]:
    """How many weights stay quantised, which fused experts never do, and the bytes of each."""
    if not is_bitsandbytes(settings):
        return 0, 0
    count = sum(
        layer.weight.numel()
        for name, layer in model.named_modules()
        if type(layer) is torch.nn.Linear
        and layer is not model.get_output_embeddings()
        and should_convert_module(name, settings.llm_int8_skip_modules)
    )
    scale = 1 if settings.bnb_4bit_use_double_quant else 4  # bytes, for a block of 64
    return count, 0.5 + scale / 64 if settings.load_in_4bit else 1


def _lora_held(recipe: Recipe, size: Size, ranks: int) -> float:
    loaded = size.loaded(recipe.compute)
    return (2 * loaded / ranks if _is_sharded(recipe, ranks) else loaded) + 16 * size.trained


def _is_sharded(recipe: Recipe, ranks: int) -> bool:
    return ranks > 1 and recipe.parallel.backend in ("fsdp", "zero3")


def beside_vllm(recipe: Recipe, size: Size, ranks: int, copies: int) -> float:
    """Bytes that a rank holds while vLLM generates. Divergences, if any, need so many unsharded `copies`."""
    compute, longest = recipe.compute, recipe.chat.context or USUAL_CONTEXT
    if not recipe.trains:
        return RUNTIME[compute.device]
    gathered = copies * size.loaded(compute) * _is_sharded(recipe, ranks)
    forward = bool(copies) * longest * size.kept * value_bytes(compute)
    return RUNTIME[compute.device] + _lora_held(recipe, size, ranks) + gathered + forward


def of_vllm(compute: Compute, size: Size) -> float:
    """Bytes of a server that is awake, less its KV cache. Its activations and graphs count as a runtime."""
    return 2 * RUNTIME[compute.device] + size.loaded(compute)


def memory_with_vllm(recipe: Recipe, size: Size, ranks: int, copies: int) -> dict[str, float]:
    """As `memory`. A server at a URL takes none, and a rank's own needs room for one whole context."""
    compute, needs = recipe.compute, memory(recipe, size, ranks, recipe.trains)
    needs["generating"] = beside_vllm(recipe, size, ranks, copies)
    if starts_vllm(recipe):
        least = (recipe.chat.context or size.context) * size.cached * value_bytes(compute)
        awake = of_vllm(compute, size) + (compute.cache_gib * GIB if compute.cache_gib else least)
        asleep = RUNTIME["cuda"] if compute.device == "cuda" else awake
        return {doing: need + (awake if doing == "generating" else asleep) for doing, need in needs.items()}
    return needs


def memory(recipe: Recipe, size: Size, ranks: int, trains: bool) -> dict[str, float]:
    """Bytes on one device, by what it is doing. `recipe.compute` names the device and the number type."""
    compute, count, longest = recipe.compute, size.weights, recipe.chat.context or USUAL_CONTEXT
    backend, width = recipe.parallel.backend if ranks > 1 else "one", value_bytes(compute)
    cache = compute.cache_gib * GIB if compute.cache_gib else longest * size.cached * width / CACHE_SHARE
    generating, loaded = RUNTIME[compute.device] + cache, size.loaded(compute)
    if not trains:
        return {"generating": generating + loaded}
    if not size.quantized:
        generating += loaded  # the merged copy
    sharded = _is_sharded(recipe, ranks)
    if recipe.lora:
        held = updating = _lora_held(recipe, size, ranks)
    else:
        held, updating = (count * (each + shared / ranks) for each, shared in FULL[backend])
        updating += 2 * count * (not compute.gradient_checkpointing and backend != "fsdp")
    micro_batch = hardware.pass_tokens(compute, torch.device(compute.device))
    inputs = max(longest, micro_batch) * (size.layers * size.hidden + 2 * size.kept)  # if recomputed
    kept = inputs * (longest > micro_batch) + micro_batch * size.layers * size.kept
    updating += width * ((inputs if compute.gradient_checkpointing else kept) + 2 * size.embeddings * sharded)
    updating += width * size.hidden * size.kept // 4 * bool(size.quantized)  # the widest layer, widened
    updating += 6 * 4 * LOGITS[compute.device]
    two_engines = bool(recipe.distil and recipe.distil.teacher_generates)
    generating += cache * two_engines
    shared_weights = size.quantized or (recipe.lora and compute.device == "cuda")
    if (two_engines or (sharded and recipe.eval.divergences)) and not shared_weights:
        generating += width * count  # the whole teacher
    return {"generating": generating + held, "updating": RUNTIME[compute.device] + updating}


def value_bytes(compute: Compute) -> int:
    return 2 if compute.dtype == "bfloat16" else 4
