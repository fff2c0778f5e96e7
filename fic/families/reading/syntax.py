"""Parsing Python that a model wrote, without running it."""

import ast
import warnings


def statements(source: str) -> list[ast.stmt]:
    """The top-level statements. Anything that the parser will not take has none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
