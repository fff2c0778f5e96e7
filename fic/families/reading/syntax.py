"""Parsing Python that a model wrote, without running it."""

import ast
import threading
import warnings

# Threads share the warning filters, and in Python 3.11 the parser's count of its depth too.
_ONE_AT_A_TIME = threading.Lock()


def statements(source: str) -> list[ast.stmt]:
    """The top-level statements. Anything that the parser will not take has none."""
    try:
        with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
            return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
