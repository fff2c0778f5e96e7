"""Records that hold a chat: in the layouts of OpenAI, Anthropic, ShareGPT and Alpaca, or as API requests."""

import logging
from dataclasses import dataclass
from typing import Any

from fic.config.settings import Source
from fic.core.errors import FicError
from fic.core.records import ChatLog, Message, Tool, system, user
from fic.data.readers.messages import (
    ATTACHMENTS,
    NOT_TEXT,
    TOOL_LIST,
    Item,
    Unusable,
    not_understood,
    objects,
    speakers,
    to_messages,
    to_tool,
    unread,
)
from fic.data.readers.records import Located, prose, structure
from fic.data.readers.schema import blank, identifier, reached, respelt
from fic.data.readers.tables import column_key

log = logging.getLogger("fic")

WRAPPERS = ("request", "body", "params", "input", "model_parameters")
"""Keys under which batch files and proxies keep a request, or its tools."""
CHATS = ("messages", "conversations", "conversation", "input")
REQUESTS = ("instruction", "question", "query", "prompt")
SYSTEM = ("system", "system_prompt", "system_message", "instructions")
TOOLS = ("tools", "functions")
REPLIES = ("response", "output", "choices", "completion", "preferred_output", "chosen")
SHOWN = ("context", "documents", "attachments", "files", "examples", "history")
"""Keys of other layouts whose text the model has read, so that the chat is not whole without it."""
DUPLICATE = "a duplicate"


@dataclass
class _Chat:
    where: str
    record: Item
    turns: list[Item]
    rest: Item
    """The keys that none of the chat comes from."""

    @property
    def response_id(self) -> str:
        response = self.record.get("response")
        return str((response.get("id") if isinstance(response, dict) else None) or self.record.get("id"))

    @property
    def previous_id(self) -> str:
        """The Responses API stores the history, and a request names it."""
        return str(self.record.get("previous_response_id") or "")


def is_log(given: dict[str, Any], question: str) -> bool:
    """Messages under the source's `question` are a task's request, unless they go on after it."""
    record, asked = _unwrapped(given), reached(given, question)
    if not blank(record.get("shards")):
        return False
    if said := speakers(asked):
        return _goes_on(said)
    if not all(blank(record.get(key)) for key in CHATS[:2]):
        return True
    if (history := structure(record.get("history"))) and isinstance(history, list):
        return not blank(asked) or bool(record.keys() & set(REQUESTS))
    if not blank(asked) or not blank(record.get("instruction")):
        return False
    answered = any(speakers(_reply(record.get(key))) for key in REPLIES if _is_nested(record.get(key)))
    return isinstance(structure(record.get("conversation")), list) or (
        "input" in record
        and (answered or "previous_response_id" in record or _goes_on(speakers(record["input"])))
    )


def to_logs(records: list[Located], source: Source) -> list[ChatLog]:
    chats = [_chat(where, given, source.question) for where, given in records]
    responses = {chat.response_id: chat for chat in chats}
    continued = {chat.previous_id for chat in chats}
    logs: dict[str, ChatLog] = {}
    passed_over: dict[str, str] = {}
    for position, ((where, given), chat) in enumerate(zip(records, chats, strict=True)):
        named = reached(given, source.id)
        log_id = identifier(where, given.get("id") if named is None else named, position)
        # Exports often log one conversation several times as it grows, so a repeated id is no mistake.
        while log_id in logs:
            log_id += f"#{position}"
        try:
            if chat.response_id in continued:
                raise Unusable(DUPLICATE)
            messages = _messages(chat, _earlier(chat, responses))
            passed_over = _passed_over(chat, messages) | passed_over
            logs[log_id] = ChatLog(log_id, messages, _tools(chat))
        except Unusable as reason:
            logs[log_id] = ChatLog(log_id, [], unusable=str(reason))
    for key, where in list(passed_over.items())[:10]:
        log.warning("%s: '%s' is not understood, so its text is no part of any chat.", where, key)
    return list(logs.values())


def _goes_on(said: list[str]) -> bool:
    return bool(set(said) - {"system", "user"})


def _is_nested(value: Any) -> bool:
    return isinstance(structure(value), list | dict)


def _unwrapped(given: Item) -> Item:
    record = respelt(given)
    for key in WRAPPERS:
        inner = structure(record.get(key))
        if isinstance(inner, dict) and inner.keys() & {*CHATS, *TOOLS}:
            record = respelt(inner) | {k: v for k, v in record.items() if k != key and not blank(v)}
    return record


def _chat(where: str, given: Item, question: str) -> _Chat:
    record = _unwrapped(given)
    rest = {key: value for key, value in record.items() if key not in (*SYSTEM, *TOOLS)}
    turns = _turns(where, rest, column_key(question), reached(given, question))
    for key in REPLIES:
        if reply := _reply(rest.get(key)):
            del rest[key]
            return _Chat(where, record, turns + reply * (turns[-1:] != reply), rest)
    return _Chat(where, record, turns, rest)


def _turns(where: str, rest: Item, question: str, asked: Any) -> list[Item]:
    """The conversation before any reply that is logged apart. Its keys are taken out of `rest`."""
    if speakers(asked):
        rest.pop(question, None)
        return objects(where, question, asked)
    for key in CHATS:
        value = structure(rest.get(key))
        if value and (key in CHATS[:2] or isinstance(value, list)):
            return objects(where, key, rest.pop(key))
    if asked is not None:
        rest.pop(question, None)
    request = [asked, *(rest.pop(key, None) for key in (*REQUESTS, "input"))]
    texts = dict.fromkeys(str(text) for text in request if not blank(text))
    if texts and (rest.keys() & {"history", "previous_response_id", *REPLIES} or blank(asked)):
        return [*_history(where, rest.pop("history", None)), user("\n\n".join(texts))]
    if texts or not rest.keys() & set(CHATS):
        raise FicError(f"{where} has no messages. Remove it; a file holds chat logs or tasks, never both.")
    return []


def _history(where: str, value: Any) -> list[Item]:
    """Alpaca's pairs of a request and its reply."""
    if speakers(value) or blank(value):
        return objects(where, "history", value)
    pairs = structure(value)
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise FicError(f"{where}: 'history' is not understood. Write it as [[request, reply], ...].")
    roles = ("user", "assistant")
    return [{"role": role, "content": text} for pair in pairs for role, text in zip(roles, pair, strict=True)]


def _reply(value: Any) -> list[Item]:
    """The items of an API's response, or a reply's plain text as one."""
    match structure(value):
        case {"body": dict(inner)} | {"choices": list(inner)} | {"output": list(inner)}:
            return _reply(inner)
        case [{"message": dict(message)}, *_] | {"message": dict(message)}:
            return [{"role": "assistant"} | message]
        case dict(message) if speakers([message]) == ["assistant"]:
            return [message]
        case list(items) if (said := speakers(items)) and "user" not in said:
            return list(map(structure, items))
    return [{"role": "assistant", "content": value}] if isinstance(value, str) and value.strip() else []


def _earlier(chat: _Chat, responses: dict[str, _Chat]) -> list[Item]:
    chain: dict[str, _Chat] = {}
    while name := chat.previous_id:
        if name not in responses or name in chain:
            raise Unusable("its 'previous_response_id' names a response that is not in the file")
        chat = chain[name] = responses[name]
    return [turn for each in reversed(chain.values()) for turn in each.turns]


def _messages(chat: _Chat, earlier: list[Item]) -> list[Message]:
    if any(map(chat.record.get, ATTACHMENTS)):
        raise Unusable(NOT_TEXT)
    if not (messages := to_messages(chat.where, earlier + chat.turns)):
        raise Unusable("has no messages")
    given = [{"role": "system", "content": chat.record[key]} for key in SYSTEM if chat.record.get(key)]
    beside = [message["content"] for message in to_messages(chat.where, given) if message["content"].strip()]
    if beside and messages[0]["role"] == "system":
        own = messages.pop(0)["content"]
        beside = [*(text for text in beside if text.strip() not in own), own]
    return [system("\n\n".join(dict.fromkeys(beside)))] * bool(beside) + messages


def _passed_over(chat: _Chat, messages: list[Message]) -> dict[str, str]:
    """The keys whose text is not in the messages, each with its place."""
    said, found = "\n".join(message["content"] for message in messages), {}
    for item in [chat.rest, *map(unread, chat.turns)]:
        for key, value in item.items():
            if (text := prose(value)) and text.strip() not in said:
                if key in SHOWN:
                    raise not_understood(f"'{key}'")
                found[key] = chat.where
    return found


def _tools(chat: _Chat) -> list[Tool]:
    given = [tool for key in TOOLS for tool in objects(chat.where, key, chat.record.get(key) or None)]
    lists = (turn.get("tools") for turn in chat.turns if turn.get("type") == TOOL_LIST)
    given += [tool for listed in lists for tool in objects(chat.where, "tools", listed)]
    tools = (to_tool(chat.where, tool) for tool in given)
    return list({repr(tool): tool for tool in tools}.values())
