"""A stage's checkpoints: `STAGE-STEP/`, each whole or absent.

They hold every tensor in its full shape and under its own name, so any back end on any number of ranks can
read them. Each rank writes some of the tensors, as `KIND-RANK.safetensors`.
An adapter's config is beside them.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor

from fic.models.checkpoint import read
from fic.runs import distributed
from fic.runs.files import atomic, discard, flush, read_json, write_json
from fic.runs.ranks import rank, world
from fic.training.adapter import lora_weights
from fic.training.backends.plain import MOMENTS
from fic.training.student import Student


def saved(folder: Path, stage: str) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob(f"{stage}-*"))


def named(stage: str, step: int) -> str:
    return f"{stage}-{step:07}"


def prune(folder: Path, stage: str, keep: int, spared: set[str | None]) -> None:
    for old in saved(folder, stage)[:-keep]:
        if old.name not in spared:
            discard(old)


def save(student: Student, folder: Path, stage: str, step: int, last: bool) -> None:
    """The `last` of a stage holds the trained weights alone."""
    backend = student.backend
    with ExitStack() as stack:
        scratch = distributed.first(lambda: stack.enter_context(atomic(folder / named(stage, step))))
        _write(scratch, "weights", student.weights | lora_weights(student.whole), backend.whole)
        if not last:
            _write(scratch, "teacher", student.averaged, backend.whole)
            for kind in MOMENTS:
                _write(scratch, kind, student.weights, partial(backend.moment, kind=kind))

        def finish() -> None:
            state = {"stage": stage, "step": step, "optimizer_steps": None if last else student.steps}
            write_json(scratch / "state.json", state)
            if student.whole is not student.model:
                student.whole.peft_config["default"].save_pretrained(scratch)
            stack.close()

        distributed.first(finish)


def _write(folder: Path, kind: str, weights: Mapping[str, Tensor], whole: Callable[[Tensor], Tensor]) -> None:
    mine = {}
    for place, (name, weight) in enumerate(weights.items()):
        tensor = whole(weight)
        if place % world() == rank():
            mine[name] = tensor.cpu().contiguous()
    with distributed.together():
        if mine:
            folder.mkdir(exist_ok=True)
            save_file(mine, path := folder / f"{kind}-{rank()}.safetensors")
            flush(path)


def load_weights(student: Student, checkpoint: Path) -> None:
    with distributed.together():
        for weight, stored in read(checkpoint, "weights", student.weights):
            student.backend.put(weight, stored)


def restore(student: Student, checkpoint: Path) -> int:
    """Put the student back as it was, and give the number of updates that it had had in that stage."""
    state, backend = distributed.first(lambda: read_json(checkpoint / "state.json")), student.backend
    if unfinished := state["optimizer_steps"] is not None:
        student.resume_stage(state["optimizer_steps"])
    load_weights(student, checkpoint)
    if unfinished:
        with distributed.together():
            for weight, stored in read(checkpoint, "teacher", student.averaged):
                backend.put(weight, stored)
            for kind in MOMENTS:
                for weight, stored in read(checkpoint, kind, student.weights):
                    backend.put_moment(weight, kind, stored)
    return int(state["step"])
