"""A stage's checkpoints: `STAGE-STEP/`, each whole or absent."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from fic.runs.files import atomic, read_json, remove, write_json
from fic.training.student import Student

WEIGHTS = "weights.safetensors"


def saved(folder: Path, stage: str) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob(f"{stage}-*"))


def save(student: Student, folder: Path, stage: str, step: int, last: bool, keep: int) -> None:
    with atomic(folder / f"{stage}-{step:07}") as scratch:
        scratch.mkdir()
        save_file({name: weight.detach() for name, weight in student.weights.items()}, scratch / WEIGHTS)
        if not last:
            torch.save(
                {"optimizer": student.optimizer.state_dict(), "teacher": student.averaged},
                scratch / "resume.pt",
            )
        write_json(scratch / "state.json", {"stage": stage, "step": step})
    for old in saved(folder, stage)[:-keep]:
        remove(old)


@torch.no_grad()
def restore(student: Student, checkpoint: Path) -> int:
    """Put the student back as it was, and give the number of updates that it had had in that stage."""
    step = read_json(checkpoint / "state.json")["step"]
    for name, weight in load_file(checkpoint / WEIGHTS).items():
        student.weights[name].copy_(weight)
    if (checkpoint / "resume.pt").exists():
        state = torch.load(checkpoint / "resume.pt", map_location="cpu")
        student.optimizer.load_state_dict(state["optimizer"])
        for name, weight in state["teacher"].items():
            student.averaged[name].copy_(weight)
    return int(step)
