"""What a run will take, in tokens, disk and memory, from the model's config and a sample of the items."""

import math
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

import psutil
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from fic.conversation.logs import log_episode
from fic.conversation.loop import play
from fic.conversation.views import episode, has_view
from fic.core.cluster import ranks_by_node
from fic.core.errors import Fault, FicError
from fic.core.records import LOGS, Message, Reply, Sampling, Task, Tool
from fic.core.settings import Compute, Lora, Recipe, Training, View
from fic.models import hardware
from fic.models.hardware import GIB
from fic.runs.progress import log
from fic.stages.plan import Plan
from fic.stages.roles import Local
from fic.training.adapter import add_adapter
from fic.training.loss import LOGITS
from fic.training.warm_start import QUESTION_TOKENS

SAMPLE = 48
USUAL_GPU_GIB = 80
CACHE_SHARE = 0.4
"""Of the free memory, which is what the engine takes for its cache."""
RUNTIME = {"cpu": 0.5 * GIB, "cuda": 2 * GIB}
"""The libraries' own memory."""
TEXT_BYTES, ID_BYTES, TURN_BYTES = 4, 7, 250
"""In the run folder: a token as text, a token as an id, and the rest of a turn's record."""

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
    """One token's keys and values."""
    stored_bytes: int
    """Of a weight in the model's files."""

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
        hidden, heads = text.hidden_size, getattr(text, "num_attention_heads", 1)
        keys = (getattr(text, "num_key_value_heads", None) or heads) * (
            getattr(text, "head_dim", None) or hidden // heads
        )
        return cls(
            weights,
            sum(weight.numel() for weight in adapted.parameters() if weight.requires_grad),
            sum(weight.numel() for weight in ends),
            text.num_hidden_layers,
            hidden,
            10 * hidden + 4 * getattr(text, "intermediate_size", 4 * hidden),
            2 * text.num_hidden_layers * keys,
            stored_bytes,
        )


@dataclass(frozen=True)
class Work:
    """Conversations, if every reply runs to its limit."""

    written: float = 0
    longest: int = 0
    disk: float = 0

    def __add__(self, other: "Work") -> "Work":
        return Work(self.written + other.written, max(self.longest, other.longest), self.disk + other.disk)


@dataclass(frozen=True)
class _Talk:
    """One conversation without its replies."""

    turns: int
    learnt: int
    said: int
    """Tokens of the user's side and the template."""


class _Silent:
    async def reply(
        self, messages: Sequence[Message], sampling: Sampling, seed: int, tools: Sequence[Tool] = ()
    ) -> Reply:
        return Reply("")


async def _talks(plan: Plan, model: Local, tasks: list[Task], view: View, vary: bool = False) -> list[_Talk]:
    """Of an even sample of the tasks. One that lacks the view, or waits to be sharded, has no turns."""
    talks = []
    for seed, task in enumerate(tasks[:: math.ceil(len(tasks) / SAMPLE) or 1]):
        talks.append(_Talk(0, 0, 0))
        if task.family == LOGS:
            played = log_episode(task)
        elif task.shards and has_view(brief := plan.brief(task), view):
            played = episode(brief, view, vary=vary)
        else:
            continue
        transcript = await play(played, _Silent(), Sampling(), seed)
        with suppress(Fault):
            said = len(model.renderer.prompt(transcript.messages()[:-1], played.tools))
            talks[-1] = _Talk(
                len(transcript.exchanges), sum(e.turn.learn for e in transcript.exchanges), said
            )
    return talks


def _work(count: float, rows: list[tuple[float, int, float]], context: int) -> Work:
    """`count` conversations like these, each of which is (tokens written, length, bytes stored)."""
    if not (rows and count):
        return Work()
    written, lengths, stored = zip(*rows, strict=True)
    return Work(count * fmean(written), min(context, max(lengths)), count * fmean(stored))


async def conversations(plan: Plan, model: Local) -> dict[str, Work]:
    """By the part of the run."""
    recipe, context, parts = plan.recipe, model.renderer.context, {}
    if (warm := recipe.warm_start) and (tasks := plan.warm_start_tasks):
        rows = []
        for talk in await _talks(
            plan, model, tasks, "sharded" if warm.multi_turn else "full", recipe.data.vary
        ):
            asked, answers = (talk.turns - talk.learnt) * QUESTION_TOKENS, talk.learnt * warm.max_tokens
            length = talk.said + asked + answers
            # Each turn is stored with its prompt, and once more for its first token; questions are short.
            stored = TEXT_BYTES * (talk.said + answers) + ID_BYTES * (talk.said * (talk.turns + 1) + answers)
            rows.append((asked * (warm.questions == "model") + answers * warm.best_of, length, stored))
        parts["warm start"] = _work(warm.count(len(tasks)), rows, context)
    if (distil := recipe.distil) and (tasks := plan.train_tasks):
        rows = []
        for view in distil.views:
            for talk in await _talks(plan, model, tasks, view, recipe.data.vary):
                learnt = talk.turns if distil.every_turn else talk.learnt
                besides = learnt * (not distil.on_policy) + distil.skip_teacher_failures
                besides += distil.single_turn_share * bool(distil.retention_weight)
                length = talk.said + talk.turns * distil.max_tokens
                stored = TEXT_BYTES * length + ID_BYTES * (
                    length * (learnt + 1) / 2 + talk.said * (learnt + 1)
                )
                rows += [((talk.turns + besides) * distil.max_tokens, length, stored)] * bool(talk.turns)
        parts["distil"] = _work(distil.count(len(tasks)), rows, context)
    measuring, total = recipe.eval, Work()
    graded = [task for task in plan.test_tasks if task.family != LOGS]
    passes: list[tuple[list[Task], View, int]] = [
        (graded, view, len(plan.stages)) for view in measuring.views
    ]
    passes += [(graded, name if name in get_args(View) else "sharded", 1) for name in measuring.baselines]
    passes.append(([task for task in plan.test_tasks if task.family == LOGS], "sharded", len(plan.stages)))
    for tasks, view, times in passes:
        rows = []
        for talk in await _talks(plan, model, tasks, view):
            length = talk.said + (written := talk.turns * measuring.max_tokens)
            rows.append((written, length, TEXT_BYTES * length + TURN_BYTES * (talk.turns + 1)))
        total += _work(len(tasks) * measuring.samples * times, rows, context)
    return parts | {"measuring": total}


def weights_on_disk(recipe: Recipe, size: Size, stages: Sequence[tuple[Training, int]]) -> int:
    """The most that checkpoints and the export take at once. `stages` holds each one's number of items."""
    last, keep, left, most = 4 * size.trained, recipe.checkpoints.keep, 0, 0
    for settings, items in stages:
        averages = settings is recipe.distil and recipe.distil.teacher_decay < 1
        whole = (16 if averages else 12) * size.trained
        before = (math.ceil(settings.count(items) / settings.batch) - 1) // recipe.checkpoints.every
        # A new checkpoint is written before the oldest goes.
        most = max(most, left + (whole * (keep + 1) if before > keep else whole * before + last))
        left += whole * min(keep - 1, before) + last
    return max(most, left + size.weights * size.stored_bytes + last * bool(recipe.lora))


def memory(recipe: Recipe, size: Size, ranks: int, longest: int, trains: bool) -> dict[str, float]:
    """Bytes on one device, by what it is doing. `recipe.compute` names the device and the number type."""
    compute, count = recipe.compute, size.weights
    backend, width = recipe.parallel.backend if ranks > 1 else "one", _width(compute)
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
    tokens = max(longest, hardware.pass_tokens(compute, torch.device(compute.device)))
    kept = (
        size.layers * size.hidden + 2 * size.kept
        if compute.gradient_checkpointing
        else size.layers * size.kept
    )
    updating += width * (tokens * kept + 2 * size.embeddings * sharded) + 6 * 4 * LOGITS[compute.device]
    return {"generating": generating + held, "updating": RUNTIME[compute.device] + updating}


def _width(compute: Compute) -> int:
    return 2 if compute.dtype == "bfloat16" else 4


def _device(recipe: Recipe) -> tuple[Compute, float, str]:
    """The arithmetic, the memory of a rank's device, and whose memory that is."""
    compute = recipe.compute
    elsewhere = compute.device == "cuda" or (compute.device == "auto" and recipe.slurm.gpus)
    if elsewhere and not torch.cuda.is_available():  # a login node
        dtype = "bfloat16" if compute.dtype == "auto" else compute.dtype
        compute = compute.model_copy(update={"device": "cuda", "dtype": dtype})
        room, whose = float(USUAL_GPU_GIB * GIB), "assumed for a GPU; set compute.device_gib"
    else:
        compute = hardware.resolve(compute.model_copy(update={"product": "plain"}))
        if compute.device == "cuda":
            room, whose = torch.cuda.get_device_properties(0).total_memory, "this machine's GPU"
        else:
            room, whose = (
                psutil.virtual_memory().total / (recipe.parallel.processes or 1),
                "a rank's share of this machine",
            )
    return (
        (compute, compute.device_gib * GIB, "compute.device_gib")
        if compute.device_gib
        else (compute, room, whose)
    )


def _size(model: Local, lora: Lora | None) -> Size:
    try:
        return Size.of(AutoConfig.from_pretrained(model.files.folder), lora)
    except ValueError as error:
        raise FicError(
            f"{model.files.name} is no causal language model: {str(error).splitlines()[0]}"
        ) from error


def _bytes(count: float) -> str:
    return f"{count / GIB:.1f} GiB" if count >= GIB else f"{count / 2**20:.1f} MiB"


def _number(count: float) -> str:
    scale, name = next(
        unit for unit in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, "")) if count >= unit[0] or not unit[1]
    )
    return f"{count / scale:.{2 if name else 0}f}{name}"


async def estimate(plan: Plan, model: Local, folder: Path) -> list[tuple[str, str]]:
    """Lines for the plan. Warns of what will not fit."""
    compute, room, whose = _device(plan.recipe)
    recipe = plan.recipe.model_copy(update={"compute": compute})
    trains = bool(recipe.warm_start or recipe.distil)
    size, parts = _size(model, recipe.lora if trains else None), await conversations(plan, model)
    total = sum(parts.values(), Work())
    lines = [("size", f"{_number(size.weights)} weights" + f", {_number(size.trained)} to train" * trains)]
    if total.written:
        shares = ", ".join(f"{name} {_number(work.written)}" for name, work in parts.items() if work.written)
        lines.append(
            (
                "tokens",
                f"up to {_number(total.written)} written ({shares}); {total.longest} in a conversation",
            )
        )

    stages = [(recipe.warm_start, len(plan.warm_start_tasks)), (recipe.distil, len(plan.train_tasks))]
    disk = total.disk + trains * weights_on_disk(
        recipe, size, [(s, items) for s, items in stages if s and items]
    )
    free = shutil.disk_usage(next(path for path in (folder, *folder.resolve().parents) if path.exists())).free
    cached = f", and {_bytes(size.weights * size.stored_bytes)} in the hub's cache" * bool(
        model.files.revision
    )
    lines.append(("disk", f"up to {_bytes(disk)} in the run folder, of {_bytes(free)} free{cached}"))
    if disk > free:
        log.warning(
            "The run may need %s of disk, and %s is free. Name another --out, or lower checkpoints.keep.",
            _bytes(disk),
            _bytes(free),
        )

    ranks = sum(ranks_by_node(recipe.parallel, recipe.slurm, recipe.servers))
    helpers = _width(compute) * sum(
        _size(other, None).weights for other in plan.roles.local() if other is not model
    )
    needs = memory(recipe, size, ranks, total.longest or model.renderer.context, trains)
    needs["generating"] += helpers
    team = f"each of {ranks} ranks under {recipe.parallel.backend}" if ranks > 1 else "one rank"
    doing = ", ".join(f"{_bytes(need)} {name}" for name, need in needs.items())
    lines.append(("memory", f"about {doing}, on {team}; of {_bytes(room)} ({whose})"))
    if (need := max(needs.values())) > room:
        log.warning(
            "The run will not fit: it needs about %s on a device, which has %s. Try %s.",
            _bytes(need),
            _bytes(room),
            "; or ".join(_remedies(recipe, needs, room)),
        )
    return lines


def _remedies(recipe: Recipe, needs: dict[str, float], room: float) -> list[str]:
    trains, compute = "updating" in needs, recipe.compute
    remedies = {
        "compute.gradient_checkpointing=true": needs.get("updating", 0) > room
        and not compute.gradient_checkpointing,
        "compute.dtype=bfloat16": compute.dtype == "float32",
        "LoRA": trains and not recipe.lora,
        "parallel.backend=fsdp on more ranks": trains,
        "a lower chat.context": True,
        "a larger device": True,
    }
    return [remedy for remedy, helps in remedies.items() if helps]
