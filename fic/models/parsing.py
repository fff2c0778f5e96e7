"""Telling reasoning and tool calls from the text of a reply."""

import json
from typing import Any


def split_reasoning(text: str) -> tuple[str, str]:
    """(reasoning, answer). Reasoning that was cut short leaves no answer."""
    if not text.lstrip().startswith("<think>"):
        return "", text
    reasoning, _, answer = text.lstrip().removeprefix("<think>").partition("</think>")
    return reasoning.strip(), answer.lstrip()


def split_tool_calls(text: str) -> tuple[str, list[dict[str, Any]]]:
    """(text, calls), for JSON in `<tool_call>` tags or as the whole reply. A broken call stays text."""
    before, *tagged = text.split("<tool_call>")
    parts = [part.partition("</tool_call>") for part in tagged] or [(text, "", "")]
    try:
        parsed = [json.loads(body) for body, _, _ in parts]
        found = [call for one in parsed for call in (one if isinstance(one, list) else [one])]
        functions = [
            {
                "name": str(c["name"]),
                "arguments": json.dumps(c["arguments" if "arguments" in c else "parameters"]),
            }
            for c in found
        ]
    except (ValueError, KeyError, TypeError, RecursionError):
        functions = []
    if not functions:
        return text, []
    said = before + "".join(after for _, _, after in parts) if tagged else ""
    return said.strip(), [
        {"id": f"call{i:05}", "type": "function", "function": f} for i, f in enumerate(functions)
    ]
