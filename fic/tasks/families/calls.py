"""Reading function calls from a reply, written as Python or as JSON."""

import ast
import json
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fic.tasks.families.replies import code_blocks, visible
from fic.tasks.families.syntax import parse

_TOKEN = re.compile(r"""(?<!\w)"(?:[^"\\\n]|\\.){0,2000}+"|(?<!\w)'(?:[^'\\\n]|\\.){0,2000}+'|[][(){}]""")
_START = re.compile(r"[\[{]|(?<![\w.])[A-Za-z_][\w.]{0,200}+\(")
_CONSTANTS = {"true": True, "false": False, "null": None}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: lambda base, power: base**power if abs(power) <= 64 and abs(base) <= 1e9 else None,
}


@dataclass(frozen=True)
class Call:
    """A positional argument is kept under its position, which no parameter is named after."""

    name: str
    arguments: dict[str, Any]


def read_calls(reply: str) -> list[Call]:
    """The calls that the reply settles on.

    Prose around an answer often mentions single calls, and may offer a first draft. So code blocks outrank
    the text, and lists of calls outrank loose ones; lists that only white space separates count as one.
    """
    text = visible(reply)
    for source in ("\n".join(code_blocks(text)), text):
        listed: list[Call] = []
        loose: list[Call] = []
        last_end = 0
        for start, end in _bracketed(source):
            calls = _calls(source[start:end])
            if calls and source[start] == "[":
                listed = (listed if re.fullmatch(r"[\s,]*", source[last_end:start]) else []) + calls
                last_end = end
            else:
                loose += calls
        if listed or loose:
            return listed or loose
    return []


def _bracketed(text: str) -> Iterator[tuple[int, int]]:
    """The outermost balanced spans that could be a call, a list or an object."""
    position = 0
    while start := _START.search(text, position):
        depth = 0
        for token in _TOKEN.finditer(text, start.end() - 1):
            depth += (token[0] in "([{") - (token[0] in ")]}")
            if depth == 0:
                position = token.end()
                yield start.start(), position
                break
        else:
            return


def _calls(source: str) -> list[Call]:
    tree = parse(source)
    if not tree or not isinstance(statement := tree.body[0], ast.Expr):
        return []
    items = statement.value.elts if isinstance(statement.value, ast.List) else [statement.value]
    try:
        return [call for item in items for call in _call(item)]
    except (RecursionError, ValueError):
        return []


def _call(node: ast.expr) -> list[Call]:
    if not isinstance(node, ast.Call):
        return _json_calls(_value(node))
    # OpenAI's and Gemini's models put their tools in a namespace, and Gemini's print each call.
    name = re.sub(r"^(?:functions|default_api)\.", "", ast.unparse(node.func))
    if name == "print":
        return [call for argument in node.args if isinstance(argument, ast.Call) for call in _call(argument)]
    positional = {str(i): _value(argument) for i, argument in enumerate(node.args)}
    return [Call(name, positional | {str(k.arg): _value(k.value) for k in node.keywords})]


def _json_calls(value: Any) -> list[Call]:
    match value:
        case {"tool_calls": [*calls]}:
            return [call for each in calls for call in _json_calls(each)]
        case {"function": dict(inner)}:
            return _json_calls(inner)
        case {"name": str(name), **rest} | {"function": str(name), **rest}:
            arguments = next((rest[key] for key in ("arguments", "parameters", "args") if key in rest), None)
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
            return [Call(name, arguments)] if isinstance(arguments, dict) else []
        case dict() if len(value) == 1:
            return [
                Call(str(name), arguments) for name, arguments in value.items() if isinstance(arguments, dict)
            ]
    return []


def _value(node: ast.expr) -> Any:
    """A literal or simple arithmetic. Anything else, such as a variable's name, stands for its own text."""
    match node:
        case ast.Constant(value=value):
            return value
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {str(key and _value(key)): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.Name(id=name):
            return _CONSTANTS.get(name, name)
        case ast.UnaryOp(op=ast.USub()) if isinstance(number := _value(node.operand), int | float):
            return -number
        case ast.BinOp() if type(node.op) in _ARITHMETIC:
            operands = _value(node.left), _value(node.right)
            with suppress(ArithmeticError):
                if all(isinstance(operand, int | float) for operand in operands):
                    return _ARITHMETIC[type(node.op)](*operands)
    return ast.unparse(node)
