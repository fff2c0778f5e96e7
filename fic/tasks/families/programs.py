"""Finding the program in a reply, and the function in it that answers the task."""

import ast
import re
from dataclasses import dataclass

from fic.tasks.families.replies import code_blocks, visible
from fic.tasks.families.syntax import parse

_CODE_START = re.compile(r"^(?:def \w|class \w|import \w|from [\w.]+ import |@\w)", re.M)
_UNINDENTED = re.compile(r"^[^\s#)\]}]", re.M)
_SCAFFOLDING = re.compile(r"(?:main|demo|check)$|_?tests?(?:_|$)|run_tests?|example", re.I)
_MOST_CUTS = 40


@dataclass(frozen=True)
class Program:
    """Top-level statements, all functions (or `Class.method`s), and those that look like the solution."""

    statements: list[str]
    functions: list[str]
    entry_points: list[str]

    def candidates(self, name: str) -> list[str]:
        """The function of the task's own name where there is one; else those that the model named."""
        return [each for each in self.functions if each.rpartition(".")[2] == name] or self.entry_points


def read_program(reply: str) -> Program | None:
    text = visible(reply)
    return _program(code_blocks(text)) or _program([text.partition("```")[0]])


def _program(sources: list[str]) -> Program | None:
    trees = map(_leading_code, sources)
    nodes = [node for tree in trees if tree and any(map(_defines, tree.body)) for node in tree.body]
    functions = _functions(nodes)
    if not functions:
        return None
    try:
        statements = [ast.unparse(node) for node in nodes]
    except (RecursionError, ValueError):
        return None
    return Program(statements, list(functions), _entry_points(functions))


def _leading_code(text: str) -> ast.Module | None:
    """The longest run of code from the first definition on, which prose or a session's output may follow."""
    if whole := parse(text):
        return whole
    start = _CODE_START.search(text)
    code = text[start.start() :] if start else ""
    cuts = [line.start() for line in _UNINDENTED.finditer(code)][:_MOST_CUTS]
    return next(filter(None, (parse(code[:cut]) for cut in [len(code), *reversed(cuts)])), None)


def _defines(node: ast.stmt) -> bool:
    """A block with no such statement only shows the function in use."""
    return isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom) or _is_lambda(node)


def _is_lambda(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)


def _functions(nodes: list[ast.stmt]) -> dict[str, ast.AST]:
    """By name, in the order of their last definitions."""
    found: list[tuple[str, ast.AST]] = []
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            found.append((node.name, node))
        elif isinstance(node, ast.ClassDef):
            methods = (each for each in node.body if isinstance(each, ast.FunctionDef))
            found += [(f"{node.name}.{m.name}", m) for m in methods if not m.name.startswith("__")]
        elif isinstance(node, ast.Assign) and _is_lambda(node) and isinstance(node.targets[0], ast.Name):
            found.append((node.targets[0].id, node))
    latest: dict[str, ast.AST] = {}
    for name, definition in reversed(found):
        latest.setdefault(name, definition)
    return dict(reversed(latest.items()))


def _entry_points(functions: dict[str, ast.AST]) -> list[str]:
    """The functions that no other one uses, latest first. Tests and demonstrations do not count."""
    short = {name: name.rpartition(".")[2] for name in functions}
    real = [name for name in functions if not _SCAFFOLDING.match(short[name])] or list(functions)
    used = {word for name in real for word in _names_in(functions[name]) - {short[name]}}
    return list(reversed([name for name in real if short[name] not in used] or real))


def _names_in(tree: ast.AST) -> set[str]:
    nodes = list(ast.walk(tree))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return names | {node.attr for node in nodes if isinstance(node, ast.Attribute)}
