"""Reading function calls from a reply, written as Python or as JSON."""

import ast
import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from fic.families.reading.drafts import role, stands
from fic.families.reading.markup import split_fences
from fic.families.reading.replies import visible
from fic.families.reading.syntax import statements

_TOKEN = re.compile(r"""(?<!\w)"(?:[^"\\\n]|\\.){0,2000}+"|(?<!\w)'(?:[^'\\\n]|\\.){0,2000}+'|[][(){}]""")
_START = re.compile(r"[\[{]|(?<![\w.])[A-Za-z_][\w.]{0,200}+\(")
_BETWEEN = re.compile(r"(?:</?\w+>|[\W\d]|python|json|tool_code)*+")
_AGAIN = re.compile(r"\b(?:again|second|third|fourth|another|once more)\b|\d\W*$", re.I)
_NAMED = re.compile(r"([\w.]+)(?:\[ARGS\]|>|\s+Action Input:)\s*\Z")
"""A function's name before its arguments, as Mistral, Llama and ReAct prompts write it."""
_MOST_PIECES = 200
_ARGUMENTS = ("arguments", "parameters", "args", "input", "tool_input", "action_input")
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


@dataclass(frozen=True)
class _Piece:
    """A list of calls or a single one, and the text since the piece before."""

    lead: str
    calls: list[Call]
    listed: bool
    fenced: bool
    apart: bool
    """It is no part of a running sentence."""


def read_calls(reply: str, names: Mapping[str, str]) -> list[Call]:
    """The calls that the reply settles on. `names` gives each function's name by its spellings.

    Calls that are given apart add up. One that is only quoted, summed up or corrected does not count again.
    """
    drafts: list[list[_Piece]] = [[]]
    for piece in _offered(list(islice(_pieces(visible(reply), names), _MOST_PIECES)), names):
        if stands(piece.lead, not drafts[0]):
            drafts += [[]] if drafts[0] and role(piece.lead) == "correction" else []
            drafts[-1].append(piece)
    calls = _together(drafts[0])
    for draft in drafts[1:]:
        if re.search(r"(?i)\b(?:forgot|missed|also)\b", draft[0].lead):
            calls = _together([replace(draft[0], lead="", calls=calls), *draft])
        elif re.search(r"(?i)\b(?:only|just|final)\b", draft[0].lead):
            calls = _together(draft)
        else:
            calls = _corrected(calls, _together(draft))
    return calls


def _pieces(text: str, names: Mapping[str, str]) -> Iterator[_Piece]:
    lead = ""
    for number, part in enumerate(split_fences(text)):
        position = 0
        for start, end in _bracketed(part):
            before, source = lead + part[position:start], part[start:end]
            if source[0] == "{" and (named := _NAMED.search(before[-300:])) and named[1] in names:
                source = f"{{'name': '{named[1]}', 'arguments': {source}}}"
            calls = [Call(names.get(call.name, call.name), call.arguments) for call in _calls(source)]
            # Prose has things that look like calls, such as "value(s)".
            calls = [
                call for call in calls if call.name in names or any(map(str.isidentifier, call.arguments))
            ]
            if calls:
                opens = re.search(r"(?:^|[\n:>])[\W\d]*$", part[max(0, start - 20) : start])
                apart = bool(opens and re.match(r"[`*.,; ]*(?:\n|<|$)", part[end : end + 20]))
                yield _Piece(before, calls, part[start] == "[", number % 2 == 1, apart)
                lead, position = "", end
        lead += part[position:] + "\n"


def _offered(pieces: list[_Piece], names: Mapping[str, str]) -> list[_Piece]:
    """Beside a code block or a list, a call in prose counts only if it is set apart and could be made."""

    def rank(piece: _Piece) -> tuple[bool, bool, bool]:
        named = all(key.isidentifier() for call in piece.calls for key in call.arguments)
        sound = named and any(call.name in names for call in piece.calls)
        return sound or piece.listed, piece.fenced, piece.listed

    best = max(map(rank, pieces), default=(False, False, False))
    return [
        piece
        for piece in pieces
        if rank(piece) == best
        or (rank(piece)[0] and (piece.apart or piece.fenced))
        # A wrong call among right ones is still a call.
        or (rank(piece)[1:] == best[1:] and (piece.apart or _BETWEEN.fullmatch(piece.lead)))
    ]


def _together(pieces: list[_Piece]) -> list[Call]:
    calls: list[Call] = []
    for previous, piece in zip([None, *pieces], pieces, strict=False):
        new = list(piece.calls)
        for call in calls:
            if call in new:
                new.remove(call)
        twin = previous and previous.calls == piece.calls and len(piece.calls) == 1
        if twin and (_BETWEEN.fullmatch(piece.lead) or (piece.apart and _AGAIN.search(piece.lead))):
            calls += piece.calls
        elif len(new) < len(piece.calls) >= len(calls):
            calls = list(piece.calls)  # the whole answer, once more
        else:
            calls += new
    return calls


def _corrected(calls: list[Call], mended: list[Call]) -> list[Call]:
    """A correction with fewer calls than the answer, all new, replaces those that are most like it."""
    if len(mended) >= len(calls) or any(call in calls for call in mended):
        return mended
    kept = list(calls)
    for call in mended:
        likeness = [
            (old.name == call.name, sum(pair in old.arguments.items() for pair in call.arguments.items()))
            for old in kept
        ]
        del kept[likeness.index(max(likeness))]
    return kept + mended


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
    if not isinstance(statement := next(iter(statements(source)), None), ast.Expr):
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
        case {"tool_calls": calls} | {"function_calls": calls} | {"calls": calls} if isinstance(calls, list):
            return [call for each in calls for call in _json_calls(each)]
        case {"function": dict(inner)}:
            return _json_calls(inner)
        case {"name": str(name)} | {"function": str(name)} | {"tool": str(name)} | {"action": str(name)}:
            arguments = next((value[key] for key in _ARGUMENTS if key in value), None)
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
