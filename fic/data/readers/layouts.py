"""Public training sets whose request or answer is not under `question` and `answer`."""

import ast
import inspect
import re
from pathlib import Path
from typing import Any

from fic.data.readers.records import Located, read_records, unpacked
from fic.data.readers.schema import blank
from fic.families.reading.syntax import statements

NESTED = ("test_list", "test_imports", "function", "reference_answer")
"""Keys that hold a list, which a table stores as JSON text."""


def as_published(records: list[Located], path: Path) -> list[Located]:
    """MBPP and HumanEval with a `question`, and BFCL with Lost in Conversation's keys."""
    answers = path.parent / "possible_answer" / path.name
    calls = (
        {r.get("id"): r.get("ground_truth") for _, r in read_records(answers)} if answers.is_file() else {}
    )
    return [(where, _adapted(where, record, calls)) for where, record in records]


def _adapted(where: str, record: dict[str, Any], calls: dict[Any, Any]) -> dict[str, Any]:
    if "test_list" in record or "function" in record:
        record = record | {key: unpacked(where, key, record[key]) for key in NESTED if key in record}
    if isinstance(record.get("function"), list) and isinstance(record.get("question"), list):
        return _bfcl(record, calls)
    if not blank(record.get("question")) or not blank(record.get("shards")):
        return record
    if "test_list" in record:
        return record | {"question": record.get("prompt") or record.get("text")}
    if "entry_point" in record and isinstance(record.get("prompt"), str):
        prompt, name = record["prompt"], str(record["entry_point"])
        return record | {"question": _nameless(_docstring(prompt, name) or prompt, name)}
    return record


def _bfcl(record: dict[str, Any], calls: dict[Any, Any]) -> dict[str, Any]:
    task = {"task_id": record.get("id"), "fully_specified_question": record["question"]}
    if answer := calls.get(str(record.get("id"))) or record.get("ground_truth"):
        task["reference_answer"] = answer
    return task | {
        key: value for key, value in record.items() if key not in ("id", "question", "ground_truth")
    }


def _docstring(prompt: str, name: str) -> str | None:
    functions = (
        node for node in statements(prompt) if isinstance(node, ast.FunctionDef) and node.name == name
    )
    # Unlike ast.get_docstring, this also finds one that follows an import.
    values = (node.value for function in functions for node in function.body if isinstance(node, ast.Expr))
    return next((inspect.cleandoc(str(v.value)) for v in values if isinstance(v, ast.Constant)), None)


def _nameless(text: str, name: str) -> str:
    """The text without the function's name. A name that is a plain word stays where it is used as one."""
    word = rf"\b{re.escape(name)}\b"
    text = re.sub(rf"{word}(?=\()", "func", text, flags=re.IGNORECASE)
    text = re.sub(rf"(?<=function) (?:called |named )?[`'\"]?{word}[`'\"]?", "", text)
    if "_" not in name and name.islower():
        return text
    text = re.sub(rf"(?m)(?:^|(?<=\. )){word}", "The function", text)
    return re.sub(word, "the function", text)
