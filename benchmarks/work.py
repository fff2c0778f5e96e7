"""The work that every contender is given, and how it is measured."""

import itertools
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import psutil
import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from fic.config.settings import Source
from fic.core.records import Task
from fic.data.parts import read_tasks
from fic.models.tiny import make_tiny
from fic.models.weights import without_deepspeed

GIB = 2**30
REPLY_TOKENS = 64
LEARNING_RATE = 1e-4
UPDATE_ROWS = 4

SHAPES = {
    "llama-3b": {
        "hidden_size": 3072,
        "intermediate_size": 8192,
        "num_hidden_layers": 28,
        "num_attention_heads": 24,
        "tie_word_embeddings": True,
    },
    "llama-8b": {
        "hidden_size": 4096,
        "intermediate_size": 14336,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
    },
    "llama-tiny": {
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 8,
        "vocab_size": 1024,
    },
}


@dataclass(frozen=True)
class Work:
    model: str
    data: str
    rows: int
    device: str
    dtype: str
    product: str

    def tasks(self) -> list[Task]:
        return read_tasks(Source(path=self.data, limit=self.rows))


def random_model(shape: str, folder: Path, tasks: list[Task], device: str) -> None:
    """Random weights of a real shape. They never stop early, so every reply has the full length."""
    make_tiny(folder, [shard.text for task in tasks for shard in task.shards])
    settings = {
        "vocab_size": 128256,
        "num_key_value_heads": 8,
        "max_position_embeddings": 8192,
        **SHAPES[shape],
    }
    _fill_vocabulary(folder / "tokenizer.json", settings["vocab_size"])
    (folder / "model.safetensors").unlink()
    with torch.device(device), without_deepspeed():
        config = LlamaConfig(bos_token_id=None, eos_token_id=0, **settings)
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)


def _fill_vocabulary(path: Path, size: int) -> None:
    """A word for every id, or a sampled reply would have no text and vanish from the history."""
    tokenizer = json.loads(path.read_bytes())
    vocabulary, words = tokenizer["model"]["vocab"], itertools.product(ascii_lowercase, repeat=4)
    while len(vocabulary) < size:
        vocabulary.setdefault("Ġ" + "".join(next(words)), len(vocabulary))
    tokenizer["model"]["ignore_merges"] = True  # a word that the vocabulary holds is one token
    path.write_text(json.dumps(tokenizer))


class Meter:
    """Make it once the weights are loaded: memory is counted from there."""

    def __init__(self, device: str, spared: int = 0) -> None:
        self.spared, self.gpu = spared, device == "cuda"
        self.figures: dict[str, Any] = {}
        self._before = torch.cuda.memory_allocated() if self.gpu else psutil.Process().memory_info().rss
        self._take_peak()  # forget that of loading
        self._most = 0

    def _take_peak(self) -> int:
        """The most bytes in use since the last call."""
        if self.gpu:
            peak = torch.cuda.max_memory_allocated()
            torch.cuda.reset_peak_memory_stats()
        else:
            peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
            Path("/proc/self/clear_refs").write_text("5")
        return peak

    def note_peak(self, name: str) -> None:
        """Of all the memory, weights included, since the last such note."""
        self.figures[name] = (peak := self._take_peak()) / GIB
        self._most = max(self._most, peak)

    def add(self, name: str, amount: float) -> None:
        self.figures[name] = self.figures.get(name, 0) + amount

    def _now(self) -> float:
        if self.gpu:
            torch.cuda.synchronize()
        return time.perf_counter()

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        started = self._now()
        yield
        self.add(name, self._now() - started)

    def report(self) -> None:
        peak = max(self._most, self._take_peak())
        print(json.dumps(self.figures | {"memory_gib": (peak - self._before - self.spared) / GIB}))
