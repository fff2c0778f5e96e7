"""A model behind an OpenAI-compatible server, spelt `NAME@URL`."""

import asyncio
import json
import os
import random
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from fic.core.errors import Fault, FicError, suggest
from fic.core.records import Message, Reply, Sampling, Tool
from fic.core.settings import Chat, Compute
from fic.models.parsing import split_reasoning

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 120.0
CONNECT_TIMEOUT = 10.0

NEUTRAL = {"top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0, "repeat_penalty": 1.0}
"""Left unsaid, these come from llama.cpp's defaults, or in vLLM from the checkpoint's generation config."""

_EXAMPLE = "NAME@URL, as in smol@http://127.0.0.1:8080/v1"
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


@dataclass(frozen=True)
class Address:
    name: str
    url: str

    @classmethod
    def parse(cls, spec: str) -> "Address":
        """No error repeats `spec`, which may hold a password."""
        found = re.fullmatch(r"(.+?)@(https?://\S+)", spec)
        try:
            url = httpx.URL(found[2] if found else "")
        except httpx.InvalidURL:
            url = httpx.URL()
        if not found or not url.host or (url.port or 0) > 65535:
            raise FicError(f"Spell a served model {_EXAMPLE}.")
        if re.search(r"[@?#]", found[2]):
            raise FicError(
                "A server's URL is stored with the results, so it may hold no password or query. "
                "Put the key in the environment variable FIC_API_KEY."
            )
        return cls(found[1], found[2].rstrip("/").removesuffix("/chat/completions"))

    @property
    def own_variable(self) -> str:
        """The environment variable for this server's key alone."""
        return "FIC_API_KEY_" + re.sub(r"\W", "_", httpx.URL(self.url).netloc.decode()).upper()

    def key(self) -> tuple[str, str]:
        """(variable, key). The first variable that is set counts, so an empty one withholds the others."""
        names = (self.own_variable, "FIC_API_KEY", "OPENAI_API_KEY")
        variable = next((name for name in names if name in os.environ), "")
        key = os.environ.get(variable, "").strip()
        if not re.fullmatch(r"[ -~]*", key):
            raise FicError(f"The key in {variable} holds a character that no HTTP header can carry.")
        return variable, key


class _Passing(Exception):
    """A fault that another try may not meet. `pause` is how long the server asks to be left alone."""

    def __init__(self, what: str, pause: float | None = None) -> None:
        super().__init__(what)
        self.pause = pause


class Served:
    """Belongs to one event loop. Of `chat`, only the template's variables can reach a server."""

    def __init__(self, spec: str, compute: Compute, chat: Chat | None = None) -> None:
        self.address, self.compute = Address.parse(spec), compute
        self._variable, self._key = self.address.key()
        self._template = {"chat_template_kwargs": chat.template_args} if chat and chat.template_args else {}
        self._client = httpx.AsyncClient(
            base_url=self.address.url,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=compute.requests),
            # A cluster's proxy cannot reach this machine's loopback.
            trust_env=httpx.URL(self.address.url).host not in ("localhost", "127.0.0.1", "::1"),
        )
        self._slots = asyncio.Semaphore(compute.requests)
        self._reached = False
        self._unknown: set[str] = set()  # fields that this server has refused

    async def aclose(self) -> None:
        await self._client.aclose()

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
        tries = 0
        async with self._slots:  # held through the pauses, so that a struggling server gets fewer requests
            while True:
                try:
                    return await self._complete(request)
                except _Passing as fault:
                    tries += 1
                    if tries > self.compute.retries:
                        raise Fault(f"{self.address.url} {fault} (try {tries} of {tries})") from None
                    backoff = FIRST_PAUSE * 2 ** min(tries - 1, 6) * random.uniform(0.75, 1.25)
                    await asyncio.sleep(min(backoff if fault.pause is None else fault.pause, LONGEST_PAUSE))

    async def _complete(self, request: dict[str, Any]) -> Reply:
        """One try. It sends the request again only to leave out what the server's refusal names."""
        unknown, limited = set(self._unknown), True
        while True:
            body = {field: value for field, value in request.items() if field not in unknown}
            if "max_tokens" in unknown:
                body["max_completion_tokens"] = request["max_tokens"]
            if not limited:
                del body["max_completion_tokens" if "max_tokens" in unknown else "max_tokens"]
            response = await self._post(body)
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

    async def _post(self, body: dict[str, Any]) -> httpx.Response:
        try:
            async with asyncio.timeout(self.compute.request_timeout):
                response = await self._client.post(
                    "chat/completions", content=json.dumps(body), headers={"Content-Type": "application/json"}
                )
        except TimeoutError:
            raise _Passing(f"gave no answer in {self.compute.request_timeout:g} s") from None
        except httpx.RequestError as error:
            cause = self._quote(str(error) or type(error).__name__)
            unreached = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
            if unreached and not self._reached:
                raise FicError(
                    f"No server answers at {self.address.url} ({cause}). Start it, or correct the URL."
                ) from None
            raise _Passing(f"lost the connection: {cause}") from None
        self._reached = True
        return response

    async def _failure(self, response: httpx.Response) -> Exception:
        """Whether a refusal will pass, will last for this item, or would meet every item."""
        status, name, url = response.status_code, self.address.name, self.address.url
        said = f"HTTP {status}: {self._quote(response.text)}"
        if status in (401, 403):  # not quoted: some servers repeat a part of the key
            problem = f"refuses the key in {self._variable}" if self._key else "wants a key"
            return FicError(
                f"The server at {url} {problem} (HTTP {status}). "
                f"Set FIC_API_KEY, or {self.address.own_variable} for this server alone."
            )
        if status == 402 or "insufficient_quota" in response.text:
            return FicError(f"The account at {url} has no credit left ({said}). Add some, and run again.")
        if status in (408, 409, 429) or (status >= 500 and status != 501):
            return _Passing(f"answered {said}", _retry_after(response))
        if status in (404, 405, 501) or status < 400 or _UNKNOWN_MODEL.search(response.text):
            names = await self._models()
            if names and name not in names:
                return FicError(f"The server at {url} has no model '{name}'. {suggest(name, names)}")
            return FicError(f"There is no chat model '{name}' at {url} ({said}). Spell it {_EXAMPLE}.")
        if re.search(r"unsupported_(?:parameter|value)", response.text):
            return FicError(
                f"The model '{name}' refuses a setting ({said}). Change it, or use another model."
            )
        return Fault(f"{url} refused the request with {said}")

    async def _models(self) -> list[str]:
        with suppress(httpx.HTTPError, ValueError, LookupError, TypeError):
            listing = await self._client.get("models", timeout=CONNECT_TIMEOUT)
            return [str(model["id"]) for model in listing.json()["data"]]
        return []

    def _quote(self, text: str) -> str:
        if self._key:
            for spelling in (self._key, json.dumps(self._key)[1:-1], self._key.replace("/", r"\/")):
                text = text.replace(spelling, "[key]")
        return " ".join(text.split())[:300]


def _refused_fields(refusal: str, body: dict[str, Any]) -> set[str]:
    """The fields that a refusal names, of those that a request can do without or spell otherwise."""
    optional = [*NEUTRAL, "seed", *(["max_tokens"] if "max_completion_tokens" in refusal else [])]
    return {field for field in optional if field in body and re.search(rf"\b{field}\b", refusal)}


def _retry_after(response: httpx.Response) -> float | None:
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None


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
        raise _Passing("sent a body that is no chat completion") from None
    if finish in ("abort", "error"):
        raise _Passing("broke off its reply")
    if content is None and not (reply.tool_calls or reply.reasoning or reply.stop == "length"):
        raise _Passing("sent null content")
    return reply


def _call(index: int, call: dict[str, Any]) -> dict[str, Any]:
    """Some servers give the arguments as an object, or give no id."""
    arguments = call["function"].get("arguments", {})
    function = {
        "name": call["function"]["name"],
        "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
    }
    return {"id": call.get("id") or f"call{index:05}", "type": "function", "function": function}
