"""The sections of a recipe that say where it runs. Each key's docstring is its entry in docs/recipes.md."""

from typing import Literal

from pydantic import PositiveInt

from fic.core.schema import Settings


class Parallel(Settings):
    backend: Literal["ddp", "fsdp", "zero2", "zero3"] = "ddp"
    """How several ranks share the training: `ddp`, `fsdp`, or DeepSpeed's `zero2` and `zero3`."""
    processes: PositiveInt | None = None
    """Ranks on each node. By default one for each of `slurm.gpus` that no server has, or else one."""


class Slurm(Settings):
    nodes: PositiveInt = 1
    """The job's nodes."""
    gpus: PositiveInt | None = None
    """GPUs on each node."""


class Server(Settings):
    pass
