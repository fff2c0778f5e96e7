"""Starting a runner, waiting for its verdict, and cleaning up after it."""

import asyncio
import json
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from fic.core.errors import Fault

MEMORY = 2**30
"""Bytes of address space allowed to a reply's code or query."""

_START_UP = 20
_ENVIRONMENT = {"LC_ALL": "C.UTF-8", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Threads belong to no event loop, and a job's clock starts only when it gets one.
_POOL = ThreadPoolExecutor(min(_CORES, 8), thread_name_prefix="fic-grade")


async def passes(command: Sequence[str], job: Mapping[str, Any], seconds: float) -> bool:
    return await asyncio.get_running_loop().run_in_executor(_POOL, run, command, job, seconds)


def run(command: Sequence[str], job: Mapping[str, Any], seconds: float) -> bool:
    """Give a runner its job. It prints `ready` before it touches the reply, then `passed` if that passes.

    So whatever goes wrong before `ready` is a `Fault`, and whatever goes wrong after it is the reply's doing.
    """
    in_all = seconds * max(1, len(job.get("cases", ())))
    request = json.dumps({**job, "seconds": seconds, "in_all": in_all, "memory": MEMORY}).encode()
    # An interpreter from a cluster's module system may need this to start.
    libraries = {key: value for key, value in os.environ.items() if key == "LD_LIBRARY_PATH"}
    environment, pipe = _ENVIRONMENT | libraries, subprocess.PIPE
    try:
        runner = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        raise Fault(f"the grader could not start: {error}") from error
    with runner:
        try:
            # The runner keeps its own time; this deadline is for one that hangs.
            out, err = runner.communicate(request, timeout=seconds + in_all + _START_UP)
        except subprocess.TimeoutExpired as late:
            out, err = late.stdout or b"", late.stderr or b""
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(runner.pid, signal.SIGKILL)
    if not out.startswith(b"ready\n"):
        lines = err.decode(errors="replace").strip().splitlines()
        raise Fault(lines[-1] if lines else "the grader ran out of time before it reached the reply")
    return out == b"ready\npassed\n"
