"""The tests of a code task, from HumanEval's, MBPP's or LiveCodeBench's kind of record."""

import ast
import base64
import json
import pickletools
import re
import zlib
from dataclasses import dataclass
from typing import Any

from fic.core.records import Task
from fic.families.base import decoded, require, unfit
from fic.families.reading.syntax import statements

# LeetCode's and LiveCodeBench's judges import these for every solution, so solutions leave them out.
_MODULES = ["typing", "collections", "itertools", "functools", "heapq", "bisect"]
_LEETCODE = [
    *(f"from {name} import *" for name in _MODULES),
    "from math import ceil, comb, floor, gcd, inf, isqrt, lcm, log, log2, sqrt",
    "import bisect, collections, functools, heapq, itertools, math, re, string, sys",
    "import copy, operator, random",
    "sys.setrecursionlimit(50_000)",
]


@dataclass(frozen=True)
class Tests:
    """`setup` runs first, then `source` with `name` bound to the reply's function.

    `given` holds the statements that the reply may take for granted. `source` may read `cases`, each of which
    has the time limit to itself.
    """

    name: str
    source: str
    setup: str = ""
    given: tuple[str, ...] = ()
    cases: tuple[Any, ...] = ()


def reads_stdin(task: Task) -> bool:
    """Whether the answer is a whole program, as for LiveCodeBench's AtCoder and Codeforces problems."""
    if not task.fields.get("public_test_cases") or task.fields.get("test") or task.fields.get("test_list"):
        return False
    cases = decoded(task, "public_test_cases")
    if not isinstance(cases, list) or not all(isinstance(case, dict) for case in cases):
        raise unfit(task, "has 'public_test_cases' that are not a list of {input, output, testtype}")
    kinds = {case["testtype"] for case in cases if case.get("testtype")}
    return kinds == {"stdin"} if kinds else not _named(task)


def function_name(task: Task) -> str:
    """The name that the tests call. Raises `FicError` if the record is of no known kind."""
    fields = task.fields
    if fields.get("test_list"):
        require(task, "code")
        return _called(task)
    if not fields.get("test") and not fields.get("public_test_cases"):
        raise unfit(task, "has no tests. Add 'test' (HumanEval), 'test_list' (MBPP) or 'public_test_cases'")
    name = "program" if reads_stdin(task) else _named(task)
    if not name:
        raise unfit(task, "names no function to call. Add 'entry_point', or 'func_name' under 'metadata'")
    return name


def _named(task: Task) -> str:
    metadata = decoded(task, "metadata") if task.fields.get("metadata") else {}
    name = task.fields.get("entry_point") or (isinstance(metadata, dict) and metadata.get("func_name"))
    return str(name or "")


def tests_of(task: Task) -> Tests:
    fields, name = task.fields, function_name(task)
    if fields.get("test_list"):
        # Some tests lean on a module that only the reference solution imports.
        borrowed = (ast.unparse(node) for node in statements(fields["code"]) if isinstance(node, ast.Import))
        imports = (*(fields.get("test_imports") or ()), *borrowed)
        return Tests(name, "\n".join(fields["test_list"]), "\n".join(imports), imports)
    if fields.get("test"):
        # The prompt may hold imports and helpers that both the tests and the reply use.
        stub = statements(fields.get("prompt") or "")
        given = tuple(ast.unparse(node) for node in stub if getattr(node, "name", "") != name)
        return Tests(name, f"{fields['test']}\ncheck({name})", "\n".join(given), given)
    if reads_stdin(task):
        cases: list[Any] = [(case["input"], case["output"]) for case in _cases(task)]
        check = f"same_output({name}(given), expected, {_tolerance(task)})"
    else:
        cases = [(_arguments(case), json.loads(case["output"])) for case in _cases(task)]
        check = f"same({name}(*given), expected)"
    return Tests(name, f"for given, expected in cases: assert {check}", "", tuple(_LEETCODE), tuple(cases))


def _tolerance(task: Task) -> float:
    """The error that the problem's statement allows in a printed number."""
    statement = str(task.fields.get("question_content") or task.fields.get("question"))
    allowed = re.search(r"(?is)(?:absolute|relative) (?:error|difference)(.{0,200})", statement)
    if not allowed:
        return 0
    power = re.search(r"(?:10\^[{( ]*|1e)[-−] ?(\d\d?)", allowed[1])
    return 10.0 ** -int(power[1] if power else 6)


def _called(task: Task) -> str:
    """The last function of the reference solution that the tests call."""
    tests = statements("\n".join(task.fields["test_list"]))
    named = {node.id for test in tests for node in ast.walk(test) if isinstance(node, ast.Name)}
    for node in reversed(statements(task.fields["code"])):
        if isinstance(node, ast.FunctionDef) and node.name in named:
            return node.name
    raise unfit(task, "has a 'test_list' that calls no function defined in its 'code'")


def _arguments(case: dict[str, str]) -> list[Any]:
    return [json.loads(line) for line in case["input"].split("\n") if line.strip()]


def _cases(task: Task) -> list[dict[str, str]]:
    private = task.fields.get("private_test_cases") or []
    if isinstance(private, str):
        private = json.loads(private if private.startswith("[") else _unpacked(private))
    cases = decoded(task, "public_test_cases") + private
    if not cases or not all(isinstance(case[key], str) for case in cases for key in ("input", "output")):
        raise ValueError("there must be some, each with an 'input' and an 'output' as text")
    return cases


def _unpacked(packed: str) -> str:
    """The one string in a compressed pickle. The opcodes are listed, never run."""
    opcodes = pickletools.genops(zlib.decompress(base64.b64decode(packed)))
    framing = {"PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "STOP"}
    content = [(opcode.name, value) for opcode, value, _ in opcodes if opcode.name not in framing]
    if len(content) != 1 or "UNICODE" not in content[0][0]:
        raise ValueError("the pickle holds more than one string")
    return str(content[0][1])
