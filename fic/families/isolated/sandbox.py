"""The command that starts the Python runner, under bubblewrap or bare."""

import shutil
import site
import sys
from functools import cache
from pathlib import Path

from fic.core.errors import Fault, FicError
from fic.families.isolated.process import run

_RUNNER = Path(__file__).with_name("python_runner.py")
_SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache"]
_PROBE = {
    "given": ["import os"],
    "statements": ["def confined():\n try: os.fork() or os._exit(0)\n except OSError: return True"],
    "script": False,
    "cases": [],
    "candidates": ["confined"],
    "name": "confined",
    "setup": "",
    "tests": "assert confined()",
}


def command(sandbox: str) -> list[str]:
    """Raises `FicError` where the sandbox is wanted and does not work."""
    if sandbox == "none":
        return [sys.executable, "-I", "-B", str(_RUNNER)]
    bwrap = shutil.which("bwrap")
    problem = _problem(bwrap) if bwrap else "it is not installed"
    if problem or not bwrap:
        raise FicError(
            f"Code tasks run a model's Python under bubblewrap, which does not work here: {problem}. Install "
            "bubblewrap and allow user namespaces, or run that code with your own rights: "
            "grading.sandbox=none in a recipe, --no-sandbox on the command line."
        )
    return _confined(bwrap)


@cache
def _problem(bwrap: str) -> str | None:
    try:
        return None if run(_confined(bwrap), _PROBE, 10) else "it cannot limit processes"
    except Fault as fault:
        return str(fault).rstrip(".")


@cache
def _confined(bwrap: str) -> list[str]:
    """Nothing is mounted but the system's programs and Python's own folders: no home, /proc or /tmp."""
    # Folders inside the prefixes are named one by one, since a prefix can be the user's home.
    python = [
        Path(prefix, part)
        for prefix in (sys.base_prefix, sys.prefix)
        for part in ("bin", "lib", "lib64", "pyvenv.cfg")
    ]
    executable = Path(sys.executable).resolve()
    packages = site.getsitepackages()
    visible = dict.fromkeys(map(str, [*_SYSTEM, *python, executable, *packages]))
    return [
        bwrap,
        *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
        *(word for path in visible for word in ("--ro-bind-try", path, path)),
        *("--ro-bind", str(_RUNNER), "/runner.py", "--dev", "/dev"),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"),
        *(str(executable), "-I", "-S", "-B", "/runner.py", *packages),
    ]
