"""The sections of a recipe that say where it runs. Each key's docstring is its entry in docs/recipes.md."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from fic.config.schema import Many, Settings


def matching(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


Line = Annotated[str, matching(r"[^\x00-\x1f]+", "sbatch takes one line of text")]
OptionName = Annotated[str, matching(r"[a-z][a-z-]+", "write sbatch's long name, such as cpus-per-task")]
Time = Annotated[str, matching(r"(\d+-)?\d+(:\d+){0,2}", "write minutes, H:MM:SS or D-H:MM:SS")]
ServerName = Annotated[str, matching(r"[a-z][a-z0-9_-]*", "name a server in small letters, such as judge")]


def _seconds(time: str) -> int:
    days, _, clock = time.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))


class Parallel(Settings):
    backend: Literal["ddp", "fsdp", "zero2", "zero3"] = "ddp"
    """How several ranks share the training: `ddp`, `fsdp`, or DeepSpeed's `zero2` and `zero3`."""
    processes: PositiveInt | None = None
    """Ranks on each node. By default one, or in a Slurm job one for each GPU that no server has."""


class Slurm(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    nodes: PositiveInt = 1
    """The job's nodes."""
    gpus: PositiveInt | None = None
    """GPUs on each node."""
    time: Time | None = None
    """The limit of each attempt: minutes, `H:MM:SS` or `D-H:MM:SS`. By default, the partition's."""
    partition: Line | None = None
    """By default, the cluster's."""
    account: Line | None = None
    """By default, your own."""
    options: dict[OptionName, Line | bool | None] = {}
    """Further options of sbatch by their long names, such as `{mem: 200G, exclusive: true}`."""
    setup: Many[str] = []
    """Lines of bash that the job runs first, such as `module load cuda`."""
    save_seconds: PositiveInt = 300
    """How long before the time limit the job starts to save."""
    requeues: NonNegativeInt = 50
    """The most times that the job puts itself back in the queue."""

    @model_validator(mode="after")
    def _time_to_work(self) -> "Slurm":
        # Slurm may warn a minute early, and takes 0 for no limit.
        if self.time and 0 < _seconds(self.time) <= self.save_seconds + 60:
            raise ValueError(
                f"in a time of {self.time}, the job would stop to save as soon as it began. "
                f"Give it longer, or lower save_seconds ({self.save_seconds})"
            )
        return self


class Server(Settings):
    command: str
    """Bash that serves at `$HOST` and `$PORT`. Other keys reach it at `http://NAME/v1`."""
    model: str | None = None
    """The hub id or folder that it opens. It is fetched with the rest, and is `$MODEL` in the command."""
    gpus: NonNegativeInt = 0
    """How many of the first node's GPUs it has to itself."""
    start_seconds: PositiveFloat = 1800
    """How long it may take to answer."""


def ranks_by_node(parallel: Parallel, slurm: Slurm, servers: Mapping[str, Server]) -> list[int]:
    """The servers are on the first node, which has no rank if they take all its GPUs and others have some."""
    if not slurm.gpus:
        return [parallel.processes or 1] * slurm.nodes
    each, taken = parallel.processes or slurm.gpus, sum(server.gpus for server in servers.values())
    first = min(each, max(0, slurm.gpus - taken)) if taken else each
    return [first, *[each] * (slurm.nodes - 1)] if first or slurm.nodes > 1 else [parallel.processes or 1]
