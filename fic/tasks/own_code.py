"""A user's own Python, named as `FILE.py:NAME` or `MODULE:NAME`."""

import importlib
import runpy
import sys
from pathlib import Path
from typing import Any

from fic.core.errors import FicError


def load(spelling: str, what: str, fix: str) -> Any:
    where, _, name = spelling.rpartition(":")
    try:
        if where.endswith(".py"):
            return runpy.run_path(str(Path(where).expanduser()))[name]
        return getattr(importlib.import_module(where), name)
    except Exception as error:
        raise FicError(f"The {what} {spelling} cannot be loaded: {error!r}. {fix}") from error


def source_code(spelling: str | None) -> bytes | None:
    """The file that it was loaded from, so that editing it measures again."""
    where = (spelling or "").rpartition(":")[0]
    path = where if where.endswith(".py") else getattr(sys.modules.get(where), "__file__", None)
    return Path(path).expanduser().read_bytes() if path else None
