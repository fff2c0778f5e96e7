"""Calling functions, graded by the rules of the Berkeley Function Calling Leaderboard."""

import json
import re
from typing import Any

from fic.core.records import Label, Task
from fic.families.base import Family, decoded, prompt, require, unfit
from fic.families.reading.calls import Call, read_calls
from fic.families.reading.markup import code_blocks
from fic.families.reading.replies import non_answer, visible

Schema = dict[str, Any]

_OPTIONAL = ""
"""Among an argument's accepted values, this means that it may be left out."""


class Actions(Family):
    def system(self, task: Task) -> str:
        listing = "\n".join(json.dumps(each, ensure_ascii=False) for each in _functions(task).values())
        return prompt("actions", functions=listing)

    def full(self, task: Task) -> str | None:
        question = task.fields.get("fully_specified_question")
        if isinstance(question, list):
            turns = (turn if isinstance(turn, list) else [turn] for turn in question)
            return "\n\n".join(message["content"] for turn in turns for message in turn)
        return question or super().full(task)

    def check(self, task: Task) -> None:
        require(task, "function", "reference_answer")
        try:
            functions, expected = _functions(task), _expected(task)
            sound = all(isinstance(values, list) for call in expected for values in call.arguments.values())
        except (AttributeError, KeyError, TypeError):
            sound = False
        if not sound or not all(call.name in functions for call in expected):
            raise unfit(
                task,
                "needs a list of named definitions under 'function', and under 'reference_answer' a list of "
                "{function: {argument: [accepted values]}} that calls only those",
            )

    def label(self, task: Task, reply: str) -> Label:
        text = "".join(code_blocks(visible(reply))).strip() or visible(reply)
        malformed = text.startswith(("[", "{")) and any(name in text for name in _functions(task))
        return "answer_attempt" if malformed or _calls(task, reply) else non_answer(reply)

    async def grade(self, task: Task, reply: str) -> float:
        from scipy.optimize import linear_sum_assignment

        calls, expected, functions = _calls(task, reply), _expected(task), _functions(task)
        if len(calls) != len(expected):
            return 0.0
        fits = [[_fits(call, wanted, functions[wanted.name]) for call in calls] for wanted in expected]
        # Each expected call needs a call of its own, and a greedy choice can miss such a pairing.
        pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True) if fits else ()
        return float(all(fits[wanted][call] for wanted, call in pairs))


def _functions(task: Task) -> dict[str, Schema]:
    functions = decoded(task, "function")
    return {each["name"]: each for each in (functions if isinstance(functions, list) else [functions])}


def _expected(task: Task) -> list[Call]:
    return [Call(name, values) for call in decoded(task, "reference_answer") for name, values in call.items()]


def _calls(task: Task, reply: str) -> list[Call]:
    # Servers allow no dots in a tool's name, so models write underscores.
    names = {spelling: name for name in _functions(task) for spelling in (name.replace(".", "_"), name)}
    return read_calls(reply, names)


def _fits(call: Call, wanted: Call, function: Schema) -> bool:
    parameters = function.get("parameters", {})
    return (
        call.name == wanted.name
        and call.arguments.keys() >= set(parameters.get("required", []))
        and call.arguments.keys() <= parameters.get("properties", {}).keys()
        and _accepted(call.arguments, wanted.arguments, parameters)
    )


def _accepted(given: dict[str, Any], accepted: dict[str, Any], schema: Schema) -> bool:
    """Whether every key has one of its accepted values, and no key that is needed is left out."""
    options = {key: values if isinstance(values, list) else [values] for key, values in accepted.items()}
    properties = schema.get("properties", {})
    return all(key in given or _OPTIONAL in values for key, values in options.items()) and all(
        any(_equal(value, option, properties.get(key, {})) for option in options.get(key, []))
        for key, value in given.items()
    )


def _equal(value: Any, option: Any, schema: Schema) -> bool:
    match value, option:
        case str(), str():
            return _standard(value) == _standard(option)
        case dict(), dict():
            return _accepted(value, option, schema)
        case list(), list():
            items = schema.get("items", {})
            return len(value) == len(option) and all(map(_equal, value, option, [items] * len(value)))
        case [], "":
            return True
        case float(), int() if schema.get("type") == "integer":
            return False
    return value == option and isinstance(value, bool) == isinstance(option, bool)


def _standard(text: str) -> str:
    return re.sub(r"[ ,./_*^-]", "", text).lower().replace("'", '"')
