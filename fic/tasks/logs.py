"""Logged conversations, in the `messages` and ShareGPT forms, as messages in the OpenAI shape."""

import json
from collections import deque
from typing import Any

from fic.core.errors import FicError, suggest
from fic.core.records import ChatLog, Message, Tool, system
from fic.tasks.records import Located, unpacked
from fic.tasks.schema import blank, identifier, respelt

ROLES = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "gpt", "chatgpt", "bard", "bing", "model", "function_call"], "assistant"),
    **dict.fromkeys(["tool", "function", "observation", "function_response"], "tool"),
}
MEDIA = ("image", "image_url", "input_image", "audio", "input_audio", "video", "video_url")
ATTACHMENTS = ("image", "images", "audio", "audios", "video", "videos")
"""Keys under which a conversation or a message holds its media apart from the text."""
NOT_TEXT = "holds something other than text, such as an image"


def is_log(record: dict[str, Any]) -> bool:
    return ("messages" in record or "conversations" in record) and blank(record.get("shards"))


def to_logs(records: list[Located]) -> list[ChatLog]:
    logs: dict[str, ChatLog] = {}
    for position, (where, given) in enumerate(records):
        log_id = identifier(where, given.get("task_id", given.get("id")), position)
        record = respelt(given)
        # Exports often log one conversation several times as it grows, so a repeated id is no mistake.
        while log_id in logs:
            log_id += f"#{position}"
        key = "conversations" if record.get("conversations") and not record.get("messages") else "messages"
        items = list(map(respelt, _objects(where, key, record.get(key))))
        messages = _messages(where, items, record.get("system"))
        unusable = NOT_TEXT if any(map(_has_media, [record, *items])) else None
        logs[log_id] = ChatLog(log_id, messages, _tools(where, record), unusable)
    return list(logs.values())


def _objects(where: str, key: str, value: Any) -> list[dict[str, Any]]:
    value = [] if blank(value) else unpacked(where, key, value)
    items = [value] if isinstance(value, dict) else value
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise FicError(f"{where}: '{key}' is not a list of objects. Write it as [{{...}}, ...].")
    return items


def _messages(where: str, items: list[dict[str, Any]], instructions: Any) -> list[Message]:
    messages: list[Message] = []
    for number, item in enumerate(items, 1):
        message = _message(f"{where}, message {number}", item)
        if (
            "tool_calls" in message
            and not message["content"]
            and messages
            and messages[-1]["role"] == "assistant"
        ):
            # ShareGPT logs a reply's text and each of its calls as turns of their own.
            messages[-1].setdefault("tool_calls", []).extend(message["tool_calls"])
        else:
            messages.append(message)
    if not messages:
        raise FicError(f"{where} has no messages. Remove it; a file holds chat logs or tasks, never both.")
    if not blank(instructions) and messages[0]["role"] != "system":
        messages.insert(0, system(_text(instructions)))
    _link_results(messages)
    return messages


def _speaker(item: dict[str, Any]) -> str:
    return str(item.get("role") or item.get("from") or "").strip().lower()


def _content(item: dict[str, Any]) -> Any:
    return item.get("value") if item.get("content") is None else item["content"]


def _has_media(item: dict[str, Any]) -> bool:
    if any(map(item.get, ATTACHMENTS)):
        return True
    content, role = _content(item), ROLES.get(_speaker(item))
    if role == "tool":  # a result may be any JSON
        parts = content if isinstance(content, list) else []
        return any(isinstance(part, dict) and part.get("type") in MEDIA for part in parts)
    return role is not None and _speaker(item) != "function_call" and not _is_text(content)


def _message(where: str, item: dict[str, Any]) -> Message:
    speaker = _speaker(item)
    if speaker not in ROLES:
        raise FicError(f"{where}: its 'role' or 'from' is '{speaker}'. {suggest(speaker, ROLES)}")
    role = ROLES[speaker]
    content = _content(item)
    calls = item.get("tool_calls") or item.get("function_call")
    if speaker == "function_call":
        calls, content = content, None
    # Columnar files leave a null out, so a reply may be a role and no more.
    elif not (calls or item.keys() & {"content", "value"} or item == {"role": "assistant"}):
        raise FicError(f"{where} has no text. Give it under 'content' or 'value'.")
    message: Message = {"role": role, "content": _text(content)}
    if role == "assistant" and (listed := _objects(where, "tool_calls", calls)):
        message["tool_calls"] = [_call(where, call) for call in listed]
    if role == "tool":
        message |= {key: str(item[key]) for key in ("tool_call_id", "name") if not blank(item.get(key))}
    return message


def _is_text(content: Any) -> bool:
    if isinstance(content, list):
        return all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content)
    return content is None or isinstance(content, str | int | float)


def _text(content: Any) -> str:
    if not _is_text(content):
        return json.dumps(content, ensure_ascii=False, default=str)
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content)
    return "" if content is None else str(content)


def _function(where: str, what: str, item: dict[str, Any]) -> dict[str, Any]:
    function = item.get("function") or item
    if not isinstance(function, dict) or not isinstance(name := function.get("name"), str) or blank(name):
        raise FicError(f"{where}: a {what} has no name. Give it under 'name'.")
    return function


def _call(where: str, call: dict[str, Any]) -> dict[str, Any]:
    function = _function(where, "tool call", call)
    arguments = function.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False, default=str)
    return {
        "id": call.get("id"),
        "type": "function",
        "function": {"name": function["name"], "arguments": text},
    }


def _link_results(messages: list[Message]) -> None:
    """Give ids to the calls and results of forms that tie them by order alone."""
    waiting: deque[str] = deque()
    count = 0
    for message in messages:
        if message["role"] != "tool":
            waiting.clear()
        elif waiting:
            message.setdefault("tool_call_id", waiting.popleft())
        for call in message.get("tool_calls", []):
            count += 1
            # Mistral's template wants nine letters or digits.
            call["id"] = str(call["id"] or f"call{count:05}")
            waiting.append(call["id"])


def _tools(where: str, record: dict[str, Any]) -> list[Tool]:
    given = _objects(where, "tools", record.get("tools") or record.get("functions"))
    return [{"type": "function", "function": _function(where, "tool", tool)} for tool in given]
