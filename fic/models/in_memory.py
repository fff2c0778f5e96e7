"""A caller's own transformers model. Nothing here leaves it, or its tokenizer, changed."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from peft import PeftModel
from peft.tuners.tuners_utils import BaseTunerLayer
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from fic.config.settings import Chat
from fic.core.errors import FicError
from fic.core.records import Sampling
from fic.models.adapters import merged
from fic.models.renderer import Renderer
from fic.models.source import ModelFiles
from fic.models.weights import rebuilt, twin, without_deepspeed


def _check(given: Any) -> None:
    parts = given if isinstance(given, tuple | list) else [given]
    kinds = ((PreTrainedModel, PeftModel), PreTrainedTokenizerBase)
    if len(parts) != 2 or not all(map(isinstance, parts, kinds)):
        found = ", ".join(type(part).__name__ for part in parts[:3])
        raise FicError(f"A model is a name, a folder or transformers' (model, tokenizer), and not ({found}).")
    model = parts[0]
    if getattr(model, "is_quantized", False) or any(weight.is_meta for weight in model.parameters()):
        raise FicError("The model is quantised or offloaded. Load it whole, or name its hub id or folder.")
    if not model.can_generate():
        raise FicError(f"A {type(model).__name__} generates no text. Load it with AutoModelForCausalLM.")
    if isinstance(model, PeftModel):
        if not hasattr(model, "merge_and_unload"):
            raise FicError("Only an adapter that merges into the weights, such as LoRA, can be run.")
    elif any(isinstance(module, BaseTunerLayer) for module in model.modules()):
        raise FicError("The model has an adapter's layers in it. Give the PeftModel that wraps it.")


def save_pair(given: Any, folder: Path) -> None:
    """`(model, tokenizer)` as a model folder, with any adapter merged in."""
    _check(given)
    model, tokenizer = given[0], copy.deepcopy(given[1])
    if isinstance(model, PeftModel):
        model = merged(rebuilt(model, lambda _, weight: weight.detach().to("cpu", copy=True)))
    else:
        model = twin(model)  # saving writes to the config
    if backend := getattr(tokenizer, "backend_tokenizer", None):  # it keeps the options of its last call
        backend.no_padding()
        backend.no_truncation()
    try:
        with without_deepspeed():
            model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    except ValueError as error:
        raise FicError(f"The model cannot be saved: {error}") from error


def unwrapped(model: Any) -> Any:
    """Without the wrapper of DistributedDataParallel or the like."""
    return model if hasattr(model, "generate") else model.module


def renderer_of(model: Any, tokenizer: Any, chat: Chat) -> Renderer:
    configs = model.config.to_json_string(use_diff=False), model.generation_config.to_json_string()
    return _renderer(
        tokenizer, repr([tokenizer.chat_template, len(tokenizer)]), *configs, chat.model_dump_json()
    )


@lru_cache(maxsize=1)
def _renderer(tokenizer: Any, _state: str, config: str, generation_config: str, chat: str) -> Renderer:
    """Cached, as a trainer asks at every step. `_state` tells when the tokenizer has changed."""
    with TemporaryDirectory() as scratch:
        tokenizer.save_pretrained(folder := Path(scratch))
        (folder / "config.json").write_text(config, encoding="utf-8")
        (folder / "generation_config.json").write_text(generation_config, encoding="utf-8")
        return Renderer(ModelFiles(tokenizer.name_or_path, folder), Chat.model_validate_json(chat))


@contextmanager
def inference(model: Any) -> Iterator[None]:
    """With no dropout and no gradient."""
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def _padded(rows: Sequence[list[int]], side: str, device: torch.device) -> dict[str, Tensor]:
    def pad(tensors: list[Tensor]) -> Tensor:
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_side=side).to(device)

    ids = [torch.tensor(row) for row in rows]
    return {"input_ids": pad(ids), "attention_mask": pad([torch.ones_like(row) for row in ids])}


def sample(
    model: Any, prompts: Sequence[list[int]], sampling: Sampling, stop_ids: frozenset[int]
) -> list[list[int]]:
    """Each reply's ids, with its stop token. A checkpoint's own top-k and penalties would bias them."""
    inputs, stops = _padded(prompts, "left", model.device), sorted(stop_ids)
    drawn = {"temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": 0, "min_p": 0.0}
    with inference(model):
        out = model.generate(
            **inputs,
            **(drawn if sampling.temperature else {}),
            do_sample=bool(sampling.temperature),
            num_beams=1,
            repetition_penalty=1.0,
            no_repeat_ngram_size=0,
            max_new_tokens=sampling.max_tokens,
            eos_token_id=stops,
            pad_token_id=stops[0],
            use_cache=True,
            return_dict_in_generate=True,
        )
    replies = out.sequences[:, inputs["input_ids"].shape[1] :].tolist()
    return [
        ids[: next((at for at, token in enumerate(ids, 1) if token in stop_ids), None)] for ids in replies
    ]


def reply_logits(model: Any, prompts: Sequence[list[int]], replies: Sequence[list[int]]) -> Tensor:
    """[tokens of all the replies, vocabulary], from one forward pass."""
    reads = [prompt + reply[:-1] for prompt, reply in zip(prompts, replies, strict=True)]
    first = min(map(len, prompts)) - 1
    kept = max(map(len, reads)) - first
    inputs = _padded(reads, "right", unwrapped(model).device)
    logits = model(**inputs, use_cache=False, logits_to_keep=kept).logits[:, -kept:]
    return torch.cat(
        [
            row[len(prompt) - 1 - first :][: len(reply)]
            for row, prompt, reply in zip(logits, prompts, replies, strict=True)
        ]
    )
