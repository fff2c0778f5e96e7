"""Talking to Slurm: its commands, the allocation that this process is in, and its signals."""

import math
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fic.core.errors import FicError
from fic.runs.distributed import STOP

NARROWING = (
    *("SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK"),
    *("SLURM_MEM_PER_CPU", "SLURM_MEM_PER_GPU", "SLURM_MEM_PER_NODE"),
)
"""Variables under which srun ignores --whole, and gives a step one task's share of the job's node."""


def in_job() -> bool:
    return "SLURM_JOB_ID" in os.environ


def this_node() -> str | None:
    """None also in the shell that `salloc` opens on a login node."""
    return os.environ.get("SLURMD_NODENAME")


def ask(*command: str, script: str = "", folder: Path | None = None) -> str:
    """What one of Slurm's commands prints. A job's output inherits the umask, and bash may quote in it."""
    try:
        done = subprocess.run(command, input=os.fsencode(script), cwd=folder, capture_output=True, umask=0o77)
    except FileNotFoundError:
        raise FicError(
            f"Slurm's {command[0]} is not on this machine. Go to a cluster's login node, or use `fic run`."
        ) from None
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise FicError(f"Slurm refused: {said}. Check the `slurm` keys of the recipe and the site file.")
    return done.stdout.decode()


def largest_node(partition: object) -> tuple[float, float]:
    """The most CPUs and MiB that a node of these partitions has, or of the default. Infinite if unknown."""
    nodes = []
    with suppress(FicError):  # a script can be printed anywhere
        listing = ask("sinfo", "--noheader", "--exact", "--all", "--format=%P %c %m")
        for name, default, cpus, mib in re.findall(r"^(\S+?)(\*?) (\d+) (\d+)", listing, re.M):
            if name in str(partition).split(",") if partition else default:
                nodes.append((int(cpus), int(mib)))
    return max((n[0] for n in nodes), default=math.inf), max((n[1] for n in nodes), default=math.inf)


def node_count() -> int:
    return int(os.environ.get("SLURM_JOB_NUM_NODES", 1))


def fewest_cpus() -> int | None:
    """Of the allocation's nodes. Slurm writes them as in `72(x2),36`."""
    counts = re.findall(r"(?:^|,)(\d+)", os.environ.get("SLURM_JOB_CPUS_PER_NODE", ""))
    return min(map(int, counts), default=None)


def nodes(count: int) -> list[str]:
    """The names of so many of the allocation's nodes, this one first."""
    names = ask("scontrol", "show", "hostnames", os.environ["SLURM_JOB_NODELIST"]).split()
    if len(names) < count:
        raise FicError(f"slurm.nodes is {count}, and this allocation has {len(names)}. Lower it.")
    return sorted(names, key=lambda name: name != this_node())[:count]


def address(node: str) -> str:
    """A node's name need not be one that the network knows."""
    return re.findall(r"\bNodeAddr=(\S+)", ask("scontrol", "show", "node", node))[0]


def srun(names: list[str]) -> list[str]:
    """What to put before a command, to have it run once on each node with all that the job has there."""
    size = [f"--nodes={len(names)}", f"--ntasks={len(names)}", "--ntasks-per-node=1"]
    whole = ["--overlap", "--whole", "--cpu-bind=none", "--export=ALL"]
    # By default some sites end a step soon after its first task, and a node may have no rank.
    ending = ["--kill-on-bad-exit", "--wait=0"]
    unset = [word for name in NARROWING for word in ("-u", name)]
    return ["env", *unset, "srun", f"--nodelist={','.join(names)}", *size, *whole, *ending, "--quiet"]


@contextmanager
def saving_on_signals(folder: Path) -> Iterator[None]:
    """In a job, Slurm's warnings ask the run to save. Which processes get them depends on the site."""

    def stop(*_: object) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / STOP).touch()

    warnings = (signal.SIGTERM, signal.SIGUSR1) if in_job() else ()
    before = {number: signal.signal(number, stop) for number in warnings}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
