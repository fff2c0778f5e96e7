"""Which of a run's processes this is, from the variables that torchrun or fic's launcher sets."""

import os


def launched() -> bool:
    """Whether this process was started as a rank, be it the only one."""
    return "RANK" in os.environ


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


def world() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if launched() else 1


def whose() -> str:
    """What follows the title of work that is shared out."""
    return f" (rank {rank()}'s share)" if world() > 1 else ""
