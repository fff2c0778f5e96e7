"""Parsing Python that a model wrote, without running it."""

import ast
import warnings


def parse(source: str) -> ast.Module | None:
    """The syntax tree, or None for anything that the parser will not take."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
