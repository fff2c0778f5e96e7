"""A model's size, from its config, and the memory that it needs on a device."""

from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from fic.config.settings import Compute, Lora, Recipe
from fic.core.errors import FicError
from fic.models import hardware
from fic.models.hardware import CACHE_SHARE, GIB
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
    """Of a weight in the model's files."""

    @classmethod
    def read(cls, files: ModelFiles, lora: Lora | None) -> "Size":
        try:
            return cls.of(AutoConfig.from_pretrained(files.folder), lora)
        except ValueError as error:
            cause = str(error).splitlines()[0]
            raise FicError(f"{files.name} is no causal language model: {cause}") from error

    @classmethod
    def of(cls, config: Any, lora: Lora | None) -> "Size":
        stored_bytes = (config.dtype or torch.float32).itemsize
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(config)
            weights, ends = (
                model.num_parameters(),
                {model.get_input_embeddings().weight, model.get_output_embeddings().weight},
            )
            adapted = add_adapter(model, lora) if lora else model
        text = config.get_text_config()
        hidden = text.hidden_size
        return cls(
            weights,
            sum(weight.numel() for weight in adapted.parameters() if weight.requires_grad),
            sum(weight.numel() for weight in ends),
            text.num_hidden_layers,
            hidden,
            10 * hidden + 4 * getattr(text, "intermediate_size", 4 * hidden),
            hardware.token_values(text),
            stored_bytes,
        )


def memory(recipe: Recipe, size: Size, ranks: int, trains: bool) -> dict[str, float]:
    """Bytes on one device, by what it is doing. `recipe.compute` names the device and the number type."""
    compute, count, longest = recipe.compute, size.weights, recipe.chat.context or USUAL_CONTEXT
    backend, width = recipe.parallel.backend if ranks > 1 else "one", value_bytes(compute)
    cache = compute.cache_gib * GIB if compute.cache_gib else longest * size.cached * width / CACHE_SHARE
    generating = RUNTIME[compute.device] + width * count + cache
    if not trains:
        return {"generating": generating}
    sharded = backend in ("fsdp", "zero3")
    if recipe.lora:
        held = updating = (2 * width * count / ranks if sharded else width * count) + 16 * size.trained
    else:
        held, updating = (count * (each + shared / ranks) for each, shared in FULL[backend])
        updating += 2 * count * (not compute.gradient_checkpointing and backend != "fsdp")
    micro_batch = hardware.pass_tokens(compute, torch.device(compute.device))
    inputs = max(longest, micro_batch) * (size.layers * size.hidden + 2 * size.kept)  # if recomputed
    kept = inputs * (longest > micro_batch) + micro_batch * size.layers * size.kept
    updating += width * ((inputs if compute.gradient_checkpointing else kept) + 2 * size.embeddings * sharded)
    updating += 6 * 4 * LOGITS[compute.device]
    if sharded and recipe.eval.divergences and not (recipe.lora and compute.device == "cuda"):
        generating += width * count  # the whole teacher
    return {"generating": generating + held, "updating": RUNTIME[compute.device] + updating}


def value_bytes(compute: Compute) -> int:
    return 2 if compute.dtype == "bfloat16" else 4
