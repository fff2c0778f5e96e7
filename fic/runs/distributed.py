"""How a run's ranks agree: on values, on errors and on stopping. For a lone process these are plain calls.

All ranks call these functions in the same order. They talk over a group of their own that has no time limit,
so a rank may wait here for hours, which it must never do in one of training's collectives.
"""

import asyncio
import atexit
import errno
import itertools
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar, cast

from fic.core.errors import FicError, Stopped
from fic.runs.files import is_full_disk
from fic.runs.progress import log
from fic.runs.ranks import launched, local_rank, rank, world

T = TypeVar("T")

STOP = "STOP"
SECONDS_BETWEEN_LOOKS = 0.2
_EXPECTED = (FicError, Stopped, OSError)

_group: Any = None
_store: Any = None
_phases = itertools.count()


@contextmanager
def joined(device: str) -> Iterator[None]:
    """Meet the other ranks, if this process is one. `device` is the recipe's `compute.device`."""
    if not launched():
        yield
        return
    import torch.distributed as dist

    if _group is None:
        _join(device)
    if rank():
        log.setLevel(logging.ERROR)
    atexit.unregister(dist.destroy_process_group)
    try:
        yield
    except _EXPECTED:
        atexit.register(dist.destroy_process_group)
        raise
    atexit.register(dist.destroy_process_group)  # not after a crash, where it could wait for the others


def _join(device: str) -> None:
    global _group, _store
    import torch
    import torch.distributed as dist

    gpus = torch.cuda.device_count() if device != "cpu" else 0
    _store, *_ = next(dist.rendezvous("env://"))
    dist.init_process_group("nccl" if gpus else "gloo", store=_store, rank=rank(), world_size=world())
    _group = dist.new_group(backend="gloo", timeout=timedelta(days=365))
    with together():
        if local_rank() >= gpus > 0:
            raise FicError(f"A node has more ranks than its {gpus} GPUs. Lower parallel.processes.")
        if gpus:
            torch.cuda.set_device(local_rank())


@contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise FicError(
            f"Rank {rank()} has lost another rank. The same command goes on from what is stored."
        ) from error


def share(value: T) -> list[T]:
    """Each rank's value, in the order of the ranks."""
    if world() == 1:
        return [value]
    import torch.distributed as dist

    values: list[Any] = [None] * world()
    with _talking():
        dist.all_gather_object(values, value, _group)
    return values


def from_first(value: T) -> T:
    """Rank 0's value. Rank 0 gets the very object back."""
    if world() == 1:
        return value
    import torch.distributed as dist

    box = [value]
    with _talking():
        dist.broadcast_object_list(box, 0, _group)
    return box[0] if rank() else value


@contextmanager
def together() -> Iterator[None]:
    """A block without collectives that all ranks leave at once. One rank's error is raised on all."""
    mine = None
    try:
        yield
    except _EXPECTED as error:
        mine = error
    except Exception as error:
        if not is_full_disk(error):
            raise
        mine = OSError(errno.ENOSPC, str(error))
    if errors := [error for error in share(mine) if error]:
        raise min(errors, key=lambda error: isinstance(error, Stopped))


def first(work: Callable[[], T]) -> T:
    """Rank 0 does the work, and all get its result."""
    with together():
        result = cast(T, None) if rank() else work()
    return from_first(result)


def heed_stop(folder: Path) -> None:
    if (folder / STOP).exists():
        raise Stopped(f"The run in {folder} has stopped, as its {STOP} file asked. The same command goes on.")


async def each_rank(work: Callable[[], Awaitable[T]], folder: Path) -> T:
    """This rank's work, which is broken off on all ranks once one of them fails or is asked to stop."""
    failed = f"failed-{next(_phases)}"
    with together():
        task = asyncio.ensure_future(work())
        try:
            while not task.done():
                heed_stop(folder)
                with _talking():
                    if world() > 1 and _store.check([failed]):
                        return cast(T, None)  # `together` raises that rank's error instead
                await asyncio.wait([task], timeout=SECONDS_BETWEEN_LOOKS)
            return task.result()
        except Exception:
            if world() > 1:
                with _talking():
                    _store.set(failed, "")
            raise
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
