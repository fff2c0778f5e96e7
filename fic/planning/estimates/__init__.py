"""What a model's weights take on disk and on a device, as `--dry-run` tells it."""

import shutil
from pathlib import Path

import psutil
import torch

from fic.config.cluster import ranks_by_node
from fic.config.settings import Compute, Recipe
from fic.models import hardware
from fic.models.architecture import read_config
from fic.models.hardware import GIB
from fic.models.quantization import check_libraries, quantization
from fic.models.source import ModelFiles
from fic.planning.estimates.weights import USUAL_CONTEXT, Size, memory
from fic.planning.plan import Plan
from fic.planning.workload import short
from fic.runs.progress import log

USUAL_GPU_GIB = 80


def _device(recipe: Recipe) -> tuple[Compute, float, str]:
    """`compute` resolved, the memory of a rank's device, and whose memory that is."""
    compute = recipe.compute
    on_gpu = compute.device == "cuda" or (compute.device == "auto" and recipe.slurm.gpus)
    if on_gpu and not torch.cuda.is_available():  # a login node
        dtype = "bfloat16" if compute.dtype == "auto" else compute.dtype
        compute = compute.model_copy(update={"device": "cuda", "dtype": dtype})
        return compute, USUAL_GPU_GIB * GIB, "assumed for a GPU; set compute.device_gib"
    compute = hardware.resolve(compute.model_copy(update={"product": "plain"}))
    if compute.device == "cuda":
        return compute, torch.cuda.get_device_properties(0).total_memory, "this machine's GPU"
    share = psutil.virtual_memory().total / (recipe.parallel.processes or 1)
    return compute, share, "a rank's share of this machine"


def _bytes(count: float) -> str:
    return f"{count / GIB:.1f} GiB" if count >= GIB else f"{count / 2**20:.1f} MiB"


def estimate(plan: Plan, files: ModelFiles, folder: Path) -> list[tuple[str, str]]:
    """Lines for the plan. Warns of what will not fit."""
    trains = plan.recipe.trains
    check_libraries(files, quantization(read_config(files), files.quantized_to))
    size = Size.read(files, plan.recipe.lora if trains else None)
    counts = {"weights": size.weights, "quantised": size.quantized, "to train": size.trained * trains}
    lines = [("size", ", ".join(f"{short(count)} {what}" for what, count in counts.items() if count))]
    if trains:
        lines.append(("disk", _disk(plan, size, folder)))
    return [*lines, ("memory", _memory(plan, size))]


def _disk(plan: Plan, size: Size, folder: Path) -> str:
    recipe, kept = plan.recipe, 0
    for stage, tasks in ((recipe.warm_start, plan.warm_start_tasks), (recipe.distil, plan.train_tasks)):
        if stage:  # the latest, and the best
            kept += min(recipe.checkpoints.keep + 1, stage.checkpoints(len(tasks), recipe.checkpoints.every))
    need = kept * 12 * size.trained  # float32, with AdamW's two moments
    need += size.weights * size.stored_bytes if recipe.merge else 4 * size.trained
    free = shutil.disk_usage(next(path for path in (folder, *folder.resolve().parents) if path.exists())).free
    if need > free:
        log.warning("The run may fill the disk. Name another --out, or lower checkpoints.keep.")
    return f"about {_bytes(need)} for checkpoints and the exported model, of {_bytes(free)} free"


def _memory(plan: Plan, size: Size) -> str:
    compute, room, whose = _device(plan.recipe)
    if compute.device_gib:
        room, whose = compute.device_gib * GIB, "compute.device_gib"
    recipe = plan.recipe.model_copy(update={"compute": compute})
    ranks = sum(ranks_by_node(recipe.parallel, recipe.slurm, recipe.servers))
    needs = memory(recipe, size, ranks, recipe.trains)
    for model in plan.roles.models.values():
        if model is not plan.model and (files := model.weight_files()):
            needs["generating"] += Size.read(files, None).loaded(compute)
    if max(needs.values()) > room:
        unquantized = recipe.trains and not size.quantized
        remedies = {
            "compute.gradient_checkpointing=true": recipe.trains and not compute.gradient_checkpointing,
            "compute.dtype=bfloat16": compute.dtype == "float32",
            "LoRA": recipe.trains and not recipe.lora,
            "lora.quantize=nf4": unquantized,
            "parallel.backend=fsdp on more ranks, with eval.divergences=0": unquantized,
            "a lower chat.context": True,
        }
        helpful = "; or ".join(remedy for remedy, helps in remedies.items() if helps)
        log.warning("The run will not fit in a device's %s. Try %s.", _bytes(room), helpful)
    doing = ", ".join(f"{_bytes(need)} {name}" for name, need in needs.items())
    where = f"each of {ranks} ranks under {recipe.parallel.backend}" if ranks > 1 else "one rank"
    length = recipe.chat.context or USUAL_CONTEXT
    return f"about {doing}, on {where}, with {length} tokens in a conversation; of {_bytes(room)} ({whose})"
