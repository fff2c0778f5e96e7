"""Finding the program in a reply, and the function in it that answers the task."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fic.families.reading.drafts import stands
from fic.families.reading.markup import introduced, split_fences
from fic.families.reading.replies import visible
from fic.families.reading.syntax import statements

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)

_CODE_START = re.compile(r"^(?:def \w|class \w|import \w|from [\w.]+ import |@\w)", re.M)
_STATEMENT_START = re.compile(r"^(?:\w+(?:, ?\w+)* ?= ?\S|print\(|for \w+ in )", re.M)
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
    return next(filter(None, map(_program, code_in(reply))), None)


def code_in(reply: str) -> Iterator[list[list[ast.stmt]]]:
    """The statements of each block: first without variants and mistakes, then all, then unfenced code."""
    text = visible(reply)
    blocks = [(lead, nodes) for lead, block in introduced(text) if (nodes := _leading_code(block))]
    offered: list[list[ast.stmt]] = []
    for lead, nodes in blocks:
        offered += [nodes] if stands(lead, not offered) else []
    yield offered
    yield [nodes for _, nodes in blocks]
    yield [_leading_code(split_fences(text)[0])]


def _program(blocks: list[list[ast.stmt]]) -> Program | None:
    nodes = _without_excerpts([node for block in blocks for node in block])
    functions = _functions(nodes)
    if not functions:
        return None
    entry_points = _entry_points(functions, nodes)
    used = {name for function in functions.values() for name in names_in(function)}
    defining = {node for block in blocks if any(map(_defines, block)) for node in block}
    shown = {name.rpartition(".")[2] for name in entry_points[:1]}

    def belongs(node: ast.stmt) -> bool:
        """A block with no definition counts for what it sets up. An example must not rebind what is used."""
        if _defines(node):
            return True
        if names_in(node) & shown and bound(node) == bound(node, anew=True):
            return False
        return node in defining or bool(bound(node) & used) or "setrecursionlimit" in names_in(node)

    try:
        return Program([ast.unparse(node) for node in nodes if belongs(node)], list(functions), entry_points)
    except (RecursionError, ValueError):
        return None


def _leading_code(text: str) -> list[ast.stmt]:
    """The longest run of code from the first statement on, which prose or a session's output may follow."""
    if whole := statements(text):
        return whole
    first = [found.start() for each in (_CODE_START, _STATEMENT_START) if (found := each.search(text))]
    runs = []
    for code in (text[start:] for start in sorted(first)):
        cuts = [line.start() for line in _UNINDENTED.finditer(code)][:_MOST_CUTS]
        runs.append(next(filter(None, (statements(code[:cut]) for cut in [len(code), *reversed(cuts)])), []))
    return max(runs, key=lambda nodes: (any(map(_is_function, nodes)), len(nodes)), default=[])


def _without_excerpts(nodes: list[ast.stmt]) -> list[ast.stmt]:
    """A signature or an outline does not replace a function, and nor does a piece that returns nothing."""
    working: set[str] = set()
    kept = []
    for node in nodes:
        if isinstance(node, DEFINITIONS):
            if _returns(node) and not _is_outline(node):
                working.add(node.name)
            elif node.name in working:
                continue
        kept.append(node)
    return kept


def _returns(node: ast.AST) -> bool:
    return any(
        isinstance(each, ast.Yield | ast.YieldFrom | ast.Lambda)
        or (isinstance(each, ast.Return) and each.value)
        for each in ast.walk(node)
    )


def _is_outline(node: ast.AST) -> bool:
    """Whether `...` stands for some of its code."""
    values = (each.value for each in ast.walk(node) if isinstance(each, ast.Expr | ast.Return))
    return any(isinstance(value, ast.Constant) and value.value is ... for value in values)


def _defines(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom) or _is_function(node)


def _is_function(node: ast.stmt) -> bool:
    return isinstance(node, DEFINITIONS) or _is_lambda(node)


def _is_lambda(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)


def _functions(nodes: list[ast.stmt]) -> dict[str, ast.AST]:
    """By name, in the order of their last definitions."""
    found: list[tuple[str, ast.AST]] = []
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            found.append((node.name, node))
        elif isinstance(node, ast.ClassDef) and not any("TestCase" in names_in(each) for each in node.bases):
            methods = (each for each in node.body if isinstance(each, ast.FunctionDef))
            found += [(f"{node.name}.{m.name}", m) for m in methods if not m.name.startswith("__")]
        elif isinstance(node, ast.Assign) and _is_lambda(node) and isinstance(node.targets[0], ast.Name):
            found.append((node.targets[0].id, node))
    latest: dict[str, ast.AST] = {}
    for name, definition in reversed(found):
        latest.setdefault(name, definition)
    return dict(reversed(latest.items()))


def _entry_points(functions: dict[str, ast.AST], nodes: list[ast.stmt]) -> list[str]:
    """The functions that no other one uses, latest first. Tests and demonstrations do not count."""
    short = {name: name.rpartition(".")[2] for name in functions}
    real = [name for name in functions if not _SCAFFOLDING.match(short[name])] or list(functions)
    real = [name for name in real if _returns(functions[name])] or real
    uses = {name: names_in(functions[name]) - {short[name]} for name in real}
    for node in (node for node in nodes if not _defines(node)):
        # A function that reads a table uses the one that built it.
        gives, takes = bound(node), names_in(node)
        for name in real:
            if gives & uses[name] - local_names(functions[name]) and short[name] not in takes:
                uses[name] |= takes

    def unused(users: list[str]) -> list[str]:
        used = {word for name in users for word in uses[name]}
        return [name for name in reversed(real) if short[name] not in used]

    # One with no parameters may only show another at work.
    taking = [name for name in real if any(isinstance(each, ast.arg) for each in ast.walk(functions[name]))]
    return list(dict.fromkeys([*unused(real), *unused(taking)])) or real[::-1]


def local_names(function: ast.AST) -> set[str]:
    inner = list(ast.walk(function))
    stored = {each.id for each in inner if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    return stored | {each.arg for each in inner if isinstance(each, ast.arg)}


def names_in(tree: ast.AST) -> set[str]:
    nodes = list(ast.walk(tree))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return names | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def bound(statement: ast.stmt, anew: bool = False) -> set[str]:
    """The names that a statement gives a value, and unless `anew`, those whose value it may change."""
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    given, changed = set[str](), set[str]()
    for node in ast.walk(statement):
        match node:
            case ast.alias():
                given.add(node.asname or node.name.partition(".")[0])
            case ast.Name(ctx=ast.Store()):
                given.add(node.id)
            case (
                ast.AugAssign(target=ast.Name(id=name))
                | ast.Subscript(value=ast.Name(id=name), ctx=ast.Store())
                | ast.Subscript(value=ast.Subscript(value=ast.Name(id=name)), ctx=ast.Store())
                | ast.Attribute(value=ast.Name(id=name), ctx=ast.Store())
                | ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name))))
            ):
                changed.add(name)
    return given - changed if anew else given | changed
