"""What one call of fic costs in a process that does nothing else."""

import subprocess
import sys
import time
from pathlib import Path


def cost(verb: str, *paths: Path) -> tuple[float, float]:
    """Seconds, the start of Python included, and the peak memory in MiB."""
    code = f"import fic, sys; fic.{verb}(*sys.argv[1:]); print(open('/proc/self/status').read())"
    started = time.perf_counter()
    status = subprocess.check_output([sys.executable, "-c", code, *paths], text=True)
    return time.perf_counter() - started, int(status.partition("VmHWM:")[2].split()[0]) / 1024
