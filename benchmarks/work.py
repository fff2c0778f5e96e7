"""The work that every contender is given, and how it is measured."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from fic.config.settings import Source
from fic.core.records import Task
from fic.data.parts import read_tasks
from fic.models.tiny import make_tiny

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
        "vocab_size": 512,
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
    (folder / "model.safetensors").unlink()
    with torch.device(device):
        config = LlamaConfig(bos_token_id=None, eos_token_id=0, **settings)
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)


class Meter:
    """Make it once the weights are loaded: memory is counted from there."""

    def __init__(self, device: str, spared: int = 0) -> None:
        self.spared, self.gpu = spared, device == "cuda"
        self.figures: dict[str, Any] = {}
        self._before = torch.cuda.memory_allocated() if self.gpu else psutil.Process().memory_info().rss
        if self.gpu:
            torch.cuda.reset_peak_memory_stats()
        else:
            Path("/proc/self/clear_refs").write_text("5")  # forget the peak of loading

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
        status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
        peak = torch.cuda.max_memory_allocated() if self.gpu else int(status["VmHWM"].split()[0]) * 1024
        print(json.dumps(self.figures | {"memory_gib": (peak - self._before - self.spared) / GIB}))
