"""The HTTP client, against a scripted server on loopback."""

import asyncio
import json
import os
import random
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import aclosing
from email.utils import formatdate

import httpx
import pytest

import fic
from fic.config.settings import Chat, Compute
from fic.core.errors import Fault, FicError
from fic.core.records import Reply, Sampling, user
from fic.models.openai import NEUTRAL, Address, Served, is_served
from tests.server import DROP, GARBLED, HANG, NULL, Response, Server, completion, error

HELLO = [user("Hello there")]
SAMPLING = Sampling(0.7, 0.9, 50)
KEY = "sk-made/up-key"


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses that the client takes, which here take no time. No key is set."""
    for name in [name for name in os.environ if name.startswith(("FIC_API_KEY", "OPENAI_API_KEY"))]:
        monkeypatch.delenv(name)
    taken, sleep = [], asyncio.sleep

    async def record(seconds):
        if sys._getframe(1).f_globals["__name__"].startswith("tenacity"):
            taken.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", record)
    return taken


def ask(spec, times=1, tools=(), chat=None, sampling=SAMPLING, **compute):
    async def run():
        async with aclosing(Served(spec, Compute(**compute), chat)) as model:
            return [await model.reply(HELLO, sampling, 7, tools) for _ in range(times)][-1]

    return asyncio.run(run())


def hi(_):
    return "Hi to you"


def test_the_request_holds_every_setting_and_the_reply_its_usage():
    tools = [{"type": "function", "function": {"name": "f"}}]
    with Server(hi) as server:
        reply = ask(server.spec, tools=tools, chat=Chat(template_args={"enable_thinking": False}))
    assert reply == Reply("Hi to you", "stop", 2, 3)
    assert server.requests == [
        {
            "model": "scripted",
            "messages": HELLO,
            "temperature": 0.7,
            "top_p": 0.9,
            "max_tokens": 50,
            "seed": 7,
            "tools": tools,
            "chat_template_kwargs": {"enable_thinking": False},
            **NEUTRAL,
        }
    ]
    assert "Authorization" not in server.headers[0]


CALL = {"id": "call00000", "type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (completion(""), Reply("")),
        (completion("Cut", "length"), Reply("Cut", "length")),
        (completion(None, "length"), Reply("", "length")),
        (completion("Yes", "eos"), Reply("Yes")),
        (completion("Yes", "STOP"), Reply("Yes")),
        (completion("Cut", "max_tokens"), Reply("Cut", "length")),
        (completion("Cut", "model_length"), Reply("Cut", "overflow")),
        (completion(None, reasoning_content="Hm"), Reply("", reasoning="Hm")),
        (completion("Yes", reasoning="Hm"), Reply("Yes", reasoning="Hm")),
        (completion("<think>Hm</think> Yes"), Reply("Yes", reasoning="Hm")),
        (completion("<think>Hm", "length"), Reply("", "length", reasoning="Hm")),
        (completion("Hm</think> Yes"), Reply("Yes", reasoning="Hm")),
        (completion("<think>Hm</think> Yes", reasoning="Hm"), Reply("Yes", reasoning="Hm")),
        (completion("[THINK]Hm[/THINK]Yes"), Reply("Yes", reasoning="Hm")),
        (completion("[THINK]Hm", "length"), Reply("", "length", reasoning="Hm")),
        (completion("<|channel>thought\nHm<channel|>Yes"), Reply("Yes", reasoning="Hm")),
        (completion("analysismaybe 7assistantfinalIt is 9."), Reply("It is 9.", reasoning="maybe 7")),
        (completion("analysismaybe 7", "length"), Reply("", "length", reasoning="maybe 7")),
        (completion("finalIt is 9."), Reply("It is 9.")),
        (completion("analysis shows 9"), Reply("analysis shows 9")),
        (completion("finally, <think> is a tag"), Reply("finally, <think> is a tag")),
        (completion(None, refusal="No."), Reply("No.")),
        (completion([{"type": "thinking"}, {"type": "text", "text": "Yes"}]), Reply("Yes")),
        (completion("Half \ud83d"), Reply("Half ?")),
        (completion(None, "tool_calls", tool_calls=[CALL]), Reply("", tool_calls=[CALL])),
        (
            completion(None, tool_calls=[{"function": {"name": "f", "arguments": {"x": 1}}}]),
            Reply("", tool_calls=[CALL]),
        ),
        (Response({"choices": [{"message": {"content": "Yes"}}], "usage": None}), Reply("Yes")),
    ],
)
def test_what_the_model_did_is_read_and_not_retried(response, expected):
    with Server(lambda _: response) as server:
        assert ask(server.spec) == expected
    assert [request["messages"] for request in server.requests].count(HELLO) == 1


@pytest.mark.parametrize(
    ("finished", "expected"),
    [("Hm</think>OK", Reply("", "length", reasoning="maybe 7")), ("OK", Reply("maybe 7", "length"))],
)
@pytest.mark.parametrize("seen", [False, True])
def test_a_cut_reply_is_all_reasoning_where_the_template_opens_it(finished, expected, seen):
    def script(request):
        return completion("maybe 7", "length") if request["messages"] == HELLO else finished

    with Server(script, faults=[completion(finished)] * seen) as server:
        assert ask(server.spec, times=3) == expected
    assert len(server.requests) == 3 + (not seen)


def test_reasoning_whose_end_a_server_hides_is_not_graded():
    with (
        Server(lambda _: "thought\nmaybe 7It is 9.") as server,
        pytest.raises(Fault, match="reasoning parser"),
    ):
        ask(server.spec)


@pytest.mark.parametrize(
    "fault",
    [
        *map(error, (408, 429, 500, 502, 503)),
        error(500, "Context size has been exceeded."),
        *(DROP, GARBLED, NULL, completion("Half", "abort"), completion(5)),
        *(
            completion(text, finish)
            for text in ("", "The answer is")
            for finish in (None, "", "insufficient_system_resource", "error", "something_new")
        ),
        Response({"choices": [{"message": {"content": ""}}]}),
        *map(Response, ({"choices": []}, [], None, b"<html>")),
        Response(b"not gzip", headers={"Content-Encoding": "gzip"}),
    ],
)
def test_a_fault_is_retried_and_loses_the_item_only_if_it_lasts(fault):
    with Server(hi, faults=[fault] * 5) as server:
        with pytest.raises(Fault):
            ask(server.spec, retries=2)
        assert len(server.requests) == 3
        assert ask(server.spec, retries=2).text == "Hi to you"


@pytest.mark.parametrize("text", [None, "", "The answer is"])
def test_a_filtered_reply_loses_the_item_and_is_not_drawn_again(text):
    with Server(hi, faults=[completion(text, "content_filter")]) as server:
        with pytest.raises(Fault, match="content_filter"):
            ask(server.spec)
        assert len(server.requests) == 1


def test_no_finish_reason_is_a_fault_from_a_server_that_gives_them():
    silent = Response({"choices": [{"message": {"content": "The answer is"}}]})
    with Server(hi, faults=[None, silent]) as server:
        assert ask(server.spec, times=2).text == "Hi to you" and len(server.requests) == 3


@pytest.mark.parametrize("fault", [error(429, retry_after=None), error(429, retry_after="1"), DROP])
def test_the_default_tries_outlast_a_minute(fault, pauses, monkeypatch):
    monkeypatch.setattr(random, "uniform", min)
    with Server(lambda _: fault if sum(pauses) <= 60 else "Hi") as server:
        assert ask(server.spec).text == "Hi"


def test_a_bad_reply_is_not_waited_out(pauses):
    with Server(lambda _: NULL) as server, pytest.raises(Fault):
        ask(server.spec)
    assert sum(pauses) < 8


def test_a_time_out_is_retried():
    with Server(lambda _: HANG) as server, pytest.raises(Fault, match=r"no answer in 0.1 s \(try 2"):
        ask(server.spec, request_timeout=0.1, retries=1)


def test_pauses_grow_unless_the_server_says_how_long(pauses):
    headers = [None, None, "soon", "7", "86400", formatdate(time.time() - 60, usegmt=True)]
    with Server(hi, faults=[error(429, retry_after=value) for value in headers]) as server:
        ask(server.spec, retries=6)
    assert pauses[:3] == pytest.approx([0.5, 1, 2], rel=0.26)
    assert pauses[3:] == [7, 120, 0]


def test_no_more_requests_are_in_flight_than_allowed():
    together = threading.Barrier(3, timeout=30)

    async def run(spec):
        async with aclosing(Served(spec, Compute(requests=3))) as model:
            await asyncio.gather(*(model.reply(HELLO, SAMPLING, seed) for seed in range(30)))

    with Server(lambda _: str(together.wait())) as server:
        asyncio.run(run(server.spec))
    assert (server.most_in_flight, len(server.requests)) == (3, 30)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Too long.", code="context_length_exceeded"),
        error(400, "This model's maximum context length is 64 tokens."),
        error(400, "The prompt (length 99) is longer than the maximum model length of 64."),
        error(400, "Too long.", type="exceed_context_size_error"),
        error(400, "max_tokens must be at least 1, got -5."),
    ],
)
def test_a_conversation_that_outgrows_the_context_is_no_fault(refusal):
    with Server(lambda _: refusal) as server:
        assert ask(server.spec) == Reply("", "overflow")


@pytest.mark.parametrize(("finish", "stop"), [("stop", "stop"), ("length", "overflow")])
def test_a_prompt_that_fits_is_answered_in_the_room_that_is_left(finish, stop):
    refusal = error(400, "'max_tokens' or 'max_completion_tokens' is too large: the context length is 64.")
    with Server(lambda request: refusal if "max_tokens" in request else completion("Hi", finish)) as server:
        assert ask(server.spec, times=2) == Reply("Hi", stop)
    assert ["max_tokens" in r for r in server.requests if r["messages"] == HELLO] == [True, False] * 2


def vllm(context, wanted):
    """vLLM's rules, for a model that would write `wanted` tokens."""

    def script(request):
        read, limit = len(request["messages"][0]["content"].split()), request.get("max_tokens")
        if limit and limit > context:
            return error(400, f"max_tokens={limit} cannot be greater than max_model_len={context}.")
        if read >= context:
            return error(400, f"This model's maximum context length is {context} tokens.")
        written = min(wanted, limit or context, context - read)
        return completion("w " * written, "stop" if written == wanted else "length", (read, written))

    return script


def test_a_reply_on_vllm_ends_as_a_local_models_would():
    rng, seen = random.Random(0), set()

    async def run(server):
        async with aclosing(Served(server.spec, Compute(retries=0))) as model:
            for _ in range(60):
                read, limit, wanted = rng.randint(1, 24), rng.randint(1, 30), rng.randint(1, 20)
                server.script, room = vllm(20, wanted), max(0, 20 - read)
                reply = await model.reply([user("w " * read)], Sampling(0, 1, limit), 0)
                stop = "stop" if wanted <= min(limit, room) else "length" if limit <= room else "overflow"
                assert (reply.stop, reply.reply_tokens) == (stop, min(wanted, limit, room))
                seen.add((stop, limit > 20))

    with Server(None, card={"max_model_len": 20}) as server:
        asyncio.run(run(server))
    assert len(seen) == 5


@pytest.mark.parametrize(
    ("card", "usage", "stop"),
    [
        ({}, {"completion_tokens": 10}, "overflow"),
        ({"max_model_len": 4096}, {"completion_tokens": 10}, "length"),  # a cap of the server's own
        ({}, {"completion_tokens": 10, "total_tokens": 52}, "length"),  # the rest was reasoning
    ],
)
def test_a_reply_cut_short_of_the_limit(card, usage, stop):
    cut = Response(completion("Cut", "length").body | {"usage": {"prompt_tokens": 2, **usage}})
    with Server(lambda _: cut, card=card) as server:
        assert ask(server.spec).stop == stop


@pytest.mark.parametrize(("owner", "sent"), [("anthropic", None), ("vllm", 1), ("llamacpp", 1)])
def test_a_top_p_of_1_is_sent_only_where_the_default_is_another(owner, sent):
    with Server(hi, card={"owned_by": owner}) as server:
        ask(server.spec, times=2, sampling=Sampling(0.7, 1, 50))
    assert [request.get("top_p") for request in server.requests] == [sent, sent]


def test_a_strict_servers_dialect_is_learnt_once_and_costs_no_retry():
    def strict(request):
        if "max_tokens" in request:
            return error(400, "No 'max_tokens'; use 'max_completion_tokens'.", code="unsupported_parameter")
        return next((error(400, f"Unknown parameter: '{f}'.") for f in NEUTRAL if f in request), "Hi")

    with Server(strict) as server:
        ask(server.spec, times=2, retries=0)
    assert len(server.requests) == 1 + len(NEUTRAL) + 2
    assert (server.requests[-1]["max_completion_tokens"], server.requests[-1]["seed"]) == (50, 7)


def test_the_refusal_of_one_item_is_a_fault_and_changes_no_later_request():
    async def run(spec):
        async with aclosing(Served(spec, Compute())) as model:
            with pytest.raises(Fault, match="Flagged"):
                await model.reply([user("bad")], SAMPLING, 0)
            await model.reply(HELLO, SAMPLING, 0)

    with Server(lambda r: "Hi" if r["messages"] == HELLO else error(400, f"Flagged: {r}")) as server:
        asyncio.run(run(server.spec))
    assert {"top_k", "seed"} <= set(server.requests[-1])


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        (error(401), "wants a key.*FIC_API_KEY"),
        (error(403), "wants a key"),
        (error(429, code="insufficient_quota"), "no credit"),
        (error(400, "No temperature but 1.", code="unsupported_value"), "refuses a setting.*temperature"),
        (error(400, "`temperature` and `top_p` cannot both be specified."), "refuses a setting.*top_p"),
        (error(400, "max_tokens is too large: 50. At most 40."), "refuses a setting.*max_tokens"),
        (error(400, "Invalid model name"), "no chat model"),
        (Response(b"", 308, {"Location": "/elsewhere"}), "no chat model"),
    ],
)
def test_what_every_item_would_meet_stops_the_run_at_once(refusal, message):
    with Server(lambda _: refusal) as server, pytest.raises(FicError, match=message):
        ask(server.spec)
    assert len(server.requests) == 1


def test_a_wrong_name_or_path_gets_a_hint():
    with Server(hi) as server:
        with pytest.raises(FicError, match="Did you mean 'scripted'"):
            ask(f"scriptd@{server.url}")
        with pytest.raises(FicError, match=r"no chat model.*/v1"):
            ask(server.spec.removesuffix("/v1"))
        assert ask(f"{server.spec}/chat/completions/").text


def test_a_server_that_was_never_there_stops_the_run_and_one_that_goes_away_does_not(pauses):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(FicError, match="No server answers"):
            ask(f"m@http://127.0.0.1:{deaf.getsockname()[1]}/v1")
    assert not pauses

    async def run():
        with Server(hi) as server:
            model = Served(server.spec, Compute(retries=1))
            await model.reply(HELLO, SAMPLING, 0)
        async with aclosing(model):
            await model.reply(HELLO, SAMPLING, 0)

    with pytest.raises(Fault, match="lost the connection"):
        asyncio.run(run())


def test_each_server_can_have_its_own_key_or_none(monkeypatch):
    with Server(hi) as server:
        own = f"FIC_API_KEY_127_0_0_1_{server.url.split(':')[2].removesuffix('/v1')}"
        for name, key in [("OPENAI_API_KEY", "a"), ("FIC_API_KEY", "b\n"), (own, "c"), (own, "")]:
            monkeypatch.setenv(name, key)
            ask(server.spec)
    assert [h["Authorization"] for h in server.headers] == [None, "Bearer b", "Bearer c", None]


@pytest.fixture
def sent(monkeypatch):
    """The keys that each host got. No request leaves this process."""
    keys, client = {}, httpx.AsyncClient

    def answer(request):
        keys.setdefault(request.url.host, set()).add(request.headers.get("Authorization"))
        return httpx.Response(200, json=completion("It is a box.\nVERDICT: 10").body)

    def mocked(**options):
        return client(**options | {"transport": httpx.MockTransport(answer), "trust_env": False})

    monkeypatch.setattr(httpx, "AsyncClient", mocked)
    return keys


@pytest.mark.parametrize(
    ("url", "gets"),
    [
        ("https://api.openai.com/v1", True),
        ("https://API.OpenAI.com:443/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com:8443/v1", False),
        ("https://api.openai.com.test/v1", False),
        ("https://notapi.openai.com/v1", False),
        ("https://other.test/api.openai.com", False),
    ],
)
def test_openais_key_goes_to_openai_alone(sent, monkeypatch, url, gets):
    monkeypatch.setenv("OPENAI_API_KEY", "o")
    ask(f"m@{url}")
    assert list(sent.values()) == [{"Bearer o" if gets else None}]


@pytest.mark.parametrize(
    ("judge", "variables", "keys"),
    [
        ("a-b.test", {"FIC_API_KEY": "g"}, ["g"]),
        ("c.test", {"FIC_API_KEY": "g"}, [None, None]),
        ("c.test", {"FIC_API_KEY": "g", "FIC_API_KEY_C_TEST": "c"}, ["g", "c"]),
        ("api.openai.com", {"FIC_API_KEY": "g", "OPENAI_API_KEY": "o"}, ["g", "o"]),
        ("api.openai.com", {"FIC_API_KEY": "o", "OPENAI_API_KEY": "o"}, [None, "o"]),
        ("a.b.test", {"FIC_API_KEY_A_B_TEST": "k"}, [None, None]),
    ],
)
def test_no_key_reaches_two_hosts_of_a_run(sent, monkeypatch, tmp_path, judge, variables, keys):
    for name, key in variables.items():
        monkeypatch.setenv(name, key)
    shards = [{"shard_id": 1, "shard": "What is it?"}, {"shard_id": 2, "shard": "It has a lid."}]
    task = {"task_id": "a", "task": "mine", "question": "What has a lid?", "shards": shards}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    grading = {"judge": f"j@https://{judge}/v1", "families": {"mine": {"rubric": "Is it a box?"}}}
    monkeypatch.setattr("fic.evaluation.evaluator.report", lambda _: None)
    settings = {"grading": grading, "eval.views": "full"}
    fic.evaluate("m@https://a-b.test/v1", tmp_path / "tasks.jsonl", tmp_path / "out", settings)
    assert list(sent.values()) == [{key and f"Bearer {key}"} for key in keys]


def test_a_key_that_was_withheld_is_explained(monkeypatch):
    monkeypatch.setenv("FIC_API_KEY", KEY)

    async def run(spec):
        async with aclosing(Served(spec, Compute(), servers=[Address("j", "https://c.test/v1")])) as model:
            await model.reply(HELLO, SAMPLING, 0)

    with Server(hi, key=KEY) as server, pytest.raises(FicError, match=r"may be for another.*FIC_API_KEY_127"):
        asyncio.run(run(server.spec))


def test_a_key_follows_no_redirect(monkeypatch):
    monkeypatch.setenv("FIC_API_KEY", KEY)
    with Server(hi) as second:
        moved = Response(b"", 307, {"Location": f"{second.url}/chat/completions"})
        with Server(lambda _: moved) as first, pytest.raises(FicError, match="307"):
            ask(first.spec)
    assert not second.requests


def test_no_proxy_reads_a_key_in_plain_http(monkeypatch):
    monkeypatch.setattr(Address, "direct", False)  # as for a server elsewhere
    with Server(hi) as server, Server(hi) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        with pytest.raises(FicError, match="404"):  # the proxy's answer
            ask(server.spec)
        monkeypatch.setenv("FIC_API_KEY", KEY)
        assert ask(server.spec).text == "Hi to you"


@pytest.mark.parametrize("status", [400, 401, 404, 500])
def test_a_key_that_the_server_repeats_reaches_no_error_or_log(monkeypatch, caplog, status):
    monkeypatch.setenv("FIC_API_KEY", KEY)
    caplog.set_level("INFO")
    with (
        Server(lambda _: error(status, "x" * 270 + KEY)) as server,
        pytest.raises((Fault, FicError)) as raised,
    ):
        ask(server.spec)
    assert KEY[:5] not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_a_key_that_cannot_be_sent_is_refused_unquoted(monkeypatch):
    monkeypatch.setenv("FIC_API_KEY", "secret\nline")
    with Server(hi) as server, pytest.raises(FicError, match="FIC_API_KEY") as raised:
        ask(server.spec)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "spec",
    [
        "m@http://me:secret@127.0.0.1/v1",
        "m@http://me:secret/x@127.0.0.1/v1",
        "m@http://127.0.0.1/v1?key=secret",
        "http://me:secret@127.0.0.1/v1",
        "m@127.0.0.1:8080/v1",
        "m@http://127.0.0.1:99999/v1",
        "m@http://",
        "m@ftp://127.0.0.1",
    ],
)
def test_a_bad_spelling_is_refused_unquoted(spec):
    assert is_served(spec)
    with pytest.raises(FicError) as raised:
        Address.parse(spec)
    assert "secret" not in str(raised.value)


def test_an_at_sign_alone_makes_no_server():
    assert not any(map(is_served, ["org/model", "runs/a@2/model", "tiny"]))
    assert Address.parse("@org/m:8b@http://127.0.0.1/v1/") == Address("@org/m:8b", "http://127.0.0.1/v1")


def test_the_client_needs_no_torch():
    code = "import sys, fic.models.for_lm_eval; sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
