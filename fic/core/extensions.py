"""The one loader of a user's own family, sharder, user, suite, loss or method."""

import hashlib
import importlib
import inspect
import re
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from fic.core.errors import FicError

T = TypeVar("T")


def is_code(spelling: str | None) -> bool:
    """Whether it is `FILE.py:NAME` or `MODULE:NAME`, and not a built-in name or a model."""
    return bool(re.fullmatch(r"(.+\.py|[\w.]+):(?!\d)\w+", spelling or ""))


def load(spelling: str, what: str, fix: str = "Write it as FILE.py:NAME.") -> Any:
    where, _, name = spelling.rpartition(":")
    try:
        if where.endswith(".py"):
            return runpy.run_path(str(Path(where).expanduser()))[name]
        return getattr(importlib.import_module(where), name)
    except Exception as error:
        raise FicError(f"The {what} {spelling} cannot be loaded: {error!r}. {fix}") from error


def load_function(spelling: str, what: str, *arguments: str) -> Callable[..., Any]:
    function = load(spelling, what)
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError as error:
        raise FicError(f"The {what} {spelling} must take ({', '.join(arguments)}): {error}.") from None
    return function


def load_subclass(spelling: str, what: str, base: type[T]) -> type[T]:
    found = load(spelling, what, "Give your own as FILE.py:CLASS.")
    if not (inspect.isclass(found) and issubclass(found, base)):
        public = ".".join([*base.__module__.split(".")[:2], base.__name__])
        raise FicError(f"{spelling} is no subclass of {public}. Derive it from that.")
    return found


def source_code(spelling: str | None) -> bytes | None:
    """The file that it is loaded from, or None for a name that is no code."""
    where = spelling.rpartition(":")[0] if spelling and is_code(spelling) else ""
    path = where if where.endswith(".py") else where and importlib.import_module(where).__file__
    return Path(path).expanduser().read_bytes() if path else None


def sha256(spelling: str) -> str:
    return hashlib.sha256(source_code(spelling) or b"").hexdigest()
