"""A model behind an OpenAI-compatible server, spelt `NAME@URL`."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import httpx

from fic.core.errors import Fault, FicError, suggest
from fic.core.records import Message, Reply, Sampling, Tool
from fic.core.settings import Chat, Compute
from fic.models.connection import EXAMPLE, Address, Connection, Passing
from fic.models.parsing import split_reasoning

NEUTRAL = {"top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0, "repeat_penalty": 1.0}
"""Left unsaid, these come from llama.cpp's defaults, or in vLLM from the checkpoint's generation config."""

_OVERFLOW = re.compile(
    r"context[_ ](?:length|size|window)|maximum model length|(?:prompt|input) is too long"
    r"|max_tokens must be at least 1",  # vLLM, when a request with no limit leaves it no room
    re.I,
)
_LIMIT_BLAMED = re.compile(r"max_tokens|(?:in|for) the completion|[1-9]\d* output tokens")
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(?:invalid|unknown) model|\bmodel\b \S+ (?:does not exist|not found)", re.I
)


def is_served(spec: str) -> bool:
    """Also true of a URL that lacks its name or scheme, so that the error says what is missing."""
    return bool(re.search(r"://|@[\w.-]+:\d+(?:/|$)", spec))


class Served:
    """Belongs to one event loop. Of `chat`, only the template's variables can reach a server."""

    def __init__(self, spec: str, compute: Compute, chat: Chat | None = None) -> None:
        self.address = Address.parse(spec)
        self._server = Connection(self.address, compute)
        self._template = {"chat_template_kwargs": chat.template_args} if chat and chat.template_args else {}
        self._unknown: set[str] = set()  # fields that this server has refused

    async def aclose(self) -> None:
        await self._server.aclose()

    async def reply(
        self, messages: Sequence[Message], sampling: Sampling, seed: int, tools: Sequence[Tool] = ()
    ) -> Reply:
        request = {
            "model": self.address.name,
            "messages": list(messages),
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "max_tokens": sampling.max_tokens,
            "seed": seed,
            **NEUTRAL,
            **self._template,
            **({"tools": list(tools)} if tools else {}),
        }
        return await self._server.retrying(lambda: self._complete(request))

    async def _complete(self, request: dict[str, Any]) -> Reply:
        """One try. It sends the request again only to leave out what the server's refusal names."""
        unknown, limited = set(self._unknown), True
        while True:
            body = {field: value for field, value in request.items() if field not in unknown}
            if "max_tokens" in unknown:
                body["max_completion_tokens"] = request["max_tokens"]
            if not limited:
                del body["max_completion_tokens" if "max_tokens" in unknown else "max_tokens"]
            response = await self._server.send("chat/completions", body)
            if response.is_success:
                reply = _read(response)
                self._unknown |= unknown
                return replace(reply, stop="overflow") if reply.stop == "length" and not limited else reply
            # Not 500: llama.cpp answers so when requests in flight together fill its cache, which passes.
            if response.status_code in (400, 413, 422) and _OVERFLOW.search(response.text):
                if not limited or not _LIMIT_BLAMED.search(response.text):
                    return Reply("", "overflow")
                limited = False  # the prompt may fit; like a local model, write in what room is left
            elif response.status_code in (400, 422) and (named := _refused_fields(response.text, body)):
                unknown |= named
            else:
                raise await self._failure(response)

    async def _failure(self, response: httpx.Response) -> Exception:
        """Whether a refusal will pass, will last for this item, or would meet every item."""
        status, name, url = response.status_code, self.address.name, self.address.url
        said = self._server.said(response)
        if general := self._server.failure(response):
            return general
        if status in (404, 405, 501) or status < 400 or _UNKNOWN_MODEL.search(response.text):
            names = await self._server.models()
            if names and name not in names:
                return FicError(f"The server at {url} has no model '{name}'. {suggest(name, names)}")
            return FicError(f"There is no chat model '{name}' at {url} ({said}). Spell it {EXAMPLE}.")
        if re.search(r"unsupported_(?:parameter|value)", response.text):
            return FicError(
                f"The model '{name}' refuses a setting ({said}). Change it, or use another model."
            )
        return Fault(f"{url} refused the request with {said}")


def _refused_fields(refusal: str, body: dict[str, Any]) -> set[str]:
    """The fields that a refusal names, of those that a request can do without or spell otherwise."""
    optional = [*NEUTRAL, "seed", *(["max_tokens"] if "max_completion_tokens" in refusal else [])]
    return {field for field in optional if field in body and re.search(rf"\b{field}\b", refusal)}


def _read(response: httpx.Response) -> Reply:
    try:
        body = json.loads(response.text)  # not `.json()`: a reply can be cut inside a character
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, finish = choice["message"], choice.get("finish_reason")
        content = message.get("refusal") or message.get("content")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        text = (content or "").encode(errors="replace").decode()  # a lone surrogate could not be stored
        opened = "</think>" in text and "<think>" not in text  # some templates open the reasoning themselves
        thought, text = split_reasoning(f"<think>{text}" if opened else text)
        reply = Reply(
            text,
            "length" if finish == "length" else "stop",
            int(usage.get("prompt_tokens") or 0),
            int(usage.get("completion_tokens") or 0),
            [_call(i, call) for i, call in enumerate(message.get("tool_calls") or [])],
            str(message.get("reasoning_content") or message.get("reasoning") or thought),
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Passing("sent a body that is no chat completion") from None
    if finish in ("abort", "error"):
        raise Passing("broke off its reply")
    if content is None and not (reply.tool_calls or reply.reasoning or reply.stop == "length"):
        raise Passing("sent null content")
    return reply


def _call(index: int, call: dict[str, Any]) -> dict[str, Any]:
    """Some servers give the arguments as an object, or give no id."""
    arguments = call["function"].get("arguments", {})
    function = {
        "name": call["function"]["name"],
        "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
    }
    return {"id": call.get("id") or f"call{index:05}", "type": "function", "function": function}
