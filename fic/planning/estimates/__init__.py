"""What a run will take in tokens, disk and memory, as `--dry-run` tells it."""

import shutil
from pathlib import Path

import psutil
import torch
from transformers import AutoConfig

from fic.config.cluster import ranks_by_node
from fic.config.settings import Compute, Lora, Recipe
from fic.core.errors import FicError
from fic.models import hardware
from fic.models.hardware import GIB
from fic.models.local import Local
from fic.planning.estimates.tokens import Work, conversations
from fic.planning.estimates.weights import Size, memory, value_bytes, weights_on_disk
from fic.planning.plan import Plan
from fic.runs.progress import log

USUAL_GPU_GIB = 80
REPORT_BYTES = 2**18
"""The plots of report.html, and results.json. Only in a very small run do they count."""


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
    for scale, name in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= scale:
            return f"{count / scale:.2f}{name}"
    return f"{count:.0f}"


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
    trained = [(settings, items) for settings, items in stages if settings and items]
    weights = trains * weights_on_disk(recipe, size, trained, bool(plan.data.dev))
    disk = total.disk + REPORT_BYTES + weights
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
    helpers = value_bytes(compute) * sum(
        _size(other, None).weights for other in plan.roles.local if other is not model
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
        "eval.divergences=0": trains
        and needs["generating"] > room
        and recipe.parallel.backend in ("fsdp", "zero3")
        and recipe.eval.divergences > 0,
        "compute.dtype=bfloat16": compute.dtype == "float32",
        "LoRA": trains and not recipe.lora,
        "parallel.backend=fsdp on more ranks": trains,
        "a lower chat.context": True,
        "a larger device": True,
    }
    return [remedy for remedy, helps in remedies.items() if helps]
