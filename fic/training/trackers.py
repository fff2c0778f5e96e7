"""Copies of the training metrics and the results, for TensorBoard and Weights & Biases."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fic.config.settings import Recipe
from fic.core.errors import FicError
from fic.core.seeds import digest
from fic.runs import distributed
from fic.runs.files import Journal
from fic.runs.folder import earlier
from fic.runs.ranks import rank
from fic.runs.results import Results


def check_trackers(recipe: Recipe) -> None:
    for name in recipe.trackers:
        if not find_spec(name):
            raise FicError(f"trackers: {name} is not installed. Run: pip install {name}. Or set trackers=[].")


class Trackers:
    """Does nothing but on rank 0. A tracker's step is the line of metrics.jsonl, and so spans the stages."""

    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self.recipe, self.folder = recipe, folder
        self._names = recipe.trackers if rank() == 0 else []
        self._open: dict[str, Any] = {}
        self._step = 0

    def __enter__(self) -> "Trackers":
        if self._names:
            from accelerate import PartialState
            from accelerate.utils import clear_environment

            # The trackers want this state. Seeing the ranks' variables, it would wait for the other ranks.
            with clear_environment():
                PartialState(cpu=True)
        with distributed.together():
            if "wandb" in self._names:
                self._open["wandb"] = self._wandb()
        return self

    def __exit__(self, *_: object) -> None:
        for tracker in self._open.values():
            tracker.finish()

    def _wandb(self) -> Any:
        import wandb
        from accelerate.tracking import WandBTracker

        folder = self.folder.resolve()
        tracker = WandBTracker(
            os.environ.get("WANDB_PROJECT") or "fic",
            id=digest(folder, earlier(folder)["started"])[:16],
            resume="allow",
            name=os.environ.get("WANDB_NAME") or folder.name,
            dir=str(folder),
            settings=wandb.Settings(x_disable_meta=True),  # it holds the command line, with any secrets
        )
        try:
            tracker.start()
        except wandb.Error as error:
            raise FicError(
                f"Weights & Biases did not start: {error}\nRun `wandb login`, or set WANDB_MODE=offline."
            ) from error
        # Not the set-up lines and servers' commands, which may hold secrets.
        tracker.store_init_configuration(self.recipe.model_dump(mode="json", exclude={"slurm", "servers"}))
        return tracker

    def _log(self, values: dict[str, Any], step: int) -> None:
        if "tensorboard" in self._names and "tensorboard" not in self._open:
            from accelerate.tracking import TensorBoardTracker

            # Only now is it known where this process takes over from one that was killed.
            self._open["tensorboard"] = TensorBoardTracker("tensorboard", self.folder, purge_step=step)
            self._open["tensorboard"].start()
        for name, tracker in self._open.items():
            tracker.log(values, step=step, **({"commit": True} if name == "wandb" else {}))

    def _updates(self) -> int:
        return sum(1 for _ in Journal(self.folder / "metrics.jsonl"))

    def update(self, line: dict[str, Any]) -> None:
        """`line` has just been added to metrics.jsonl."""
        if self._names:
            self._step = self._step + 1 if self._step else self._updates()
            values = {f"{line['stage']}/{key}": v for key, v in line.items() if key not in ("stage", "step")}
            self._log(values, self._step)

    def results(self, results: Results) -> None:
        if not self._names:
            return
        values = {
            f"results/{row.stage}/{row.task}/{row.view}/{row.metric}": row.value
            for row in results.rows
            if row.value is not None and not row.model_extra
        }
        self._log(values, self._updates() + 1)
        if "wandb" in self._open:  # it ignores a step that it has had, as when a run is measured anew
            self._open["wandb"].tracker.summary.update(values)
