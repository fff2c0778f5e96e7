"""Child processes that never outlive their parent."""

import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

POLL_SECONDS = 0.1
GRACE_SECONDS = 10

# The subshell waits for the end of a pipe from the parent, which comes however the parent ends.
_GUARDED = f"""
(trap '' TERM USR1; read -r; kill -"$0" 0; sleep {GRACE_SECONDS}; kill -KILL 0) <&0 &>/dev/null &
exec "$@" </dev/null
"""


@contextmanager
def started(
    command: Sequence[str], variables: Mapping[str, str], ending: str = "KILL", log: IO[bytes] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """The command in a process group of its own. At the end the group gets the signal `ending`, then KILL."""
    process = subprocess.Popen(
        ["bash", "-c", _GUARDED, ending, *command],
        env={**os.environ, **variables},
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        start_new_session=True,
    )
    with process:
        try:
            yield process
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=GRACE_SECONDS)  # which closes the pipe
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def ending(code: int) -> str:
    if code == -signal.SIGKILL:
        return "was killed, as happens when memory runs out"
    return f"exited with {code}" if code >= 0 else f"ended on a signal ({signal.strsignal(-code)})"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return probe.getsockname()[1]
