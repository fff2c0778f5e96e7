"""vLLM's real server on a CPU, against the local engine. Both are greedy and in float32."""

import asyncio
import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import aclosing, suppress
from functools import partial

import httpx
import psutil
import pytest
import torch
from peft import LoraConfig, get_peft_model

import fic
from fic.config.settings import Compute, Recipe
from fic.core.records import Sampling
from fic.models.source import locate
from fic.models.vllm import Vllm
from fic.models.vllm_process import VllmProcess
from fic.runs.processes import GRACE_SECONDS, running
from tests.models.test_choice import CHATS, SHARING, likeliest
from tests.support import lines, program
from tests.tiny import renderer, stock
from tests.vllm import put_on_path

pytestmark = pytest.mark.slow

STAGE = {"conversations": 4, "round": 2, "batch": 2, "max_tokens": 5, "temperature": 0, "learning_rate": 0.02}
MEASURING = {"limit": 2, "views": ["full", "sharded"], "max_tokens": 5, "temperature": 0}
LOCAL = {"compute.vllm": "local"}


@pytest.fixture(scope="module")
def model(tiny, tmp_path_factory):
    """Its heads are of a size that vLLM takes, and its own penalty must not reach the replies."""
    program("vllm")
    folder = shutil.copytree(tiny(hidden_size=128), tmp_path_factory.mktemp("vllm") / "model")
    (folder / "generation_config.json").write_text('{"eos_token_id": 0, "repetition_penalty": 5.0}')
    return folder


@pytest.fixture(scope="module")
def adapter(model, tmp_path_factory):
    torch.manual_seed(0)
    shape = LoraConfig(r=2, target_modules=["v_proj", "up_proj"], use_rslora=True, init_lora_weights=False)
    get_peft_model(stock(model), shape).save_pretrained(folder := tmp_path_factory.mktemp("adapter"))
    return folder


@pytest.fixture
def keys(model):
    return {
        "model": str(model),
        "warm_start": STAGE | {"questions": "templates", "conversations": 2},
        "distil": STAGE,
        "eval": MEASURING,
        "compute": {"dtype": "float32", "product": "plain"},
        "data.dev": {"path": "facts:test", "limit": 1},
    }


@pytest.fixture(scope="module")
def url(model, tmp_path_factory):
    """Of a server as a user starts it. Unlike fic's own, it reads the model's generation config."""
    command = (
        f'exec vllm serve "{model}" --host $HOST --port $PORT --enable-lora --kv-cache-memory-bytes 20000000'
    )
    variables, log = {"VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1"}, tmp_path_factory.mktemp("url") / "vllm.log"
    with running("vLLM", ["bash", "-c", command], variables, "127.0.0.1", log) as server:
        with httpx.Client(trust_env=False) as client:
            while not server.answers(client):
                server.check()
                time.sleep(0.5)
        yield f"http://127.0.0.1:{server.port}/v1"


def forbid(patch, *names):
    for name in names:
        patch.setattr(name, lambda *_, name=name, **__: pytest.fail(f"{name} was called"))


def generated(folder):
    """All that a run's model said, by file. Conversations are stored as they end, in any order."""
    paths = [*folder.glob("rollouts/*"), *folder.glob("dev/*"), *folder.rglob("conversations.jsonl")]
    return {str(path.relative_to(folder)): sorted(map(json.dumps, lines(path))) for path in paths}


def assert_same_run(keys, vllm, tmp_path, recipe="smoke"):
    fic.run(recipe, tmp_path / "engine", keys)
    with pytest.MonkeyPatch.context() as patch:
        forbid(patch, "fic.models.engine.engine.Engine.__init__", "fic.models.local.load")
        fic.run(recipe, tmp_path / "vllm", keys | {"compute.vllm": vllm})
    assert generated(tmp_path / "vllm") == generated(tmp_path / "engine")
    assert not (tmp_path / "vllm/vllm").exists()
    return generated(tmp_path / "vllm")


def assert_same_divergences(tmp_path):
    def values(path):
        turns = filter(None, json.loads(path.read_text())["turns"])
        return [value for turn in turns for _, value in turn["tokens"]]

    found = list(tmp_path.glob("vllm/divergences/*"))
    assert len(found) == 4  # of the trained stages alone
    for path in found:
        assert values(path) == pytest.approx(values(tmp_path / "engine/divergences" / path.name), abs=5e-3)


def replies(folder, stage):
    stored = sorted(lines(folder / "conversations.jsonl"), key=lambda c: (c["task_id"], c["view"]))
    return [c["messages"] for c in stored if c["stage"] == stage]


def servers(folder):
    """The processes that write to a run's logs of vLLM."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * any(f.path.startswith(f"{folder}/servers/") for f in process.open_files())
    return found


def wait_until(done, run=None):
    """While `run` lives, or else for as long as a server may take to end."""
    deadline = time.monotonic() + 2 * GRACE_SECONDS
    while not done():
        assert run.poll() is None if run else time.monotonic() < deadline
        time.sleep(0.05)


def test_its_own_server_generates_all_of_a_run_as_the_engine_does(keys, tmp_path):
    said = assert_same_run(keys, "local", tmp_path)
    assert len(said) == 3 + 4 + 1  # rounds, development scores, and the measurements
    assert replies(tmp_path / "vllm", "trained") != replies(tmp_path / "vllm", "base")
    assert not servers(tmp_path / "vllm")
    assert_same_divergences(tmp_path)

    with pytest.MonkeyPatch.context() as patch:
        forbid(patch, "fic.models.vllm_process.running")  # a finished run needs no server
        fic.run("smoke", tmp_path / "vllm", keys | LOCAL)


def test_an_adapter_trains_on_while_the_server_sleeps_and_wakes(keys, adapter, tmp_path, monkeypatch):
    """On a CPU the server pauses and drops its prefix cache as on a GPU, but frees no memory."""
    flags = VllmProcess._flags
    on_gpu = ("--enable-sleep-mode", "--gpu-memory-utilization")
    monkeypatch.setattr("fic.models.vllm_process._gpu", lambda _: (0, 2**36))
    monkeypatch.setattr(
        VllmProcess, "_flags", lambda self: [f for f in flags(self) if not f.startswith(on_gpu)]
    )
    post, refused = VllmProcess._post, set()

    def after_a_try_without_the_key(self, path):
        refused.add(httpx.post(f"http://127.0.0.1:{self._running.port}/{path}", trust_env=False).status_code)
        post(self, path)

    monkeypatch.setattr(VllmProcess, "_post", after_a_try_without_the_key)
    (recipe := tmp_path / "own.yaml").write_text(
        "model: tiny\ndata: {train: {path: 'facts:train', limit: 4}, test: 'facts:dev'}"
    )
    moving = {"distil.on_policy": True, "distil.teacher_decay": 0.5, "compute.cache_gib": 0.02}
    assert_same_run(keys | moving | {"model": str(adapter)}, "local", tmp_path, recipe)
    assert (tmp_path / "vllm/servers/vllm.rank-0.log").read_text().count("seconds to wake up") >= 3
    assert refused == {401}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_run_shares_a_gpu_with_its_server(keys, tmp_path):
    compute = {"device": "cuda", "dtype": "bfloat16", "cache_gib": 0.5}
    fic.run("smoke", tmp_path, keys | {"compute": compute, "data.dev": None} | LOCAL)
    assert (tmp_path / "servers/vllm.rank-0.log").read_text().count("seconds to wake up") >= 3
    assert replies(tmp_path, "trained") != replies(tmp_path, "base")
    assert (tmp_path / "model").exists() and not servers(tmp_path)


def test_a_killed_run_leaves_no_server_and_goes_on(keys, tmp_path, request):
    fic.run("smoke", tmp_path / "engine", keys)
    folder, keys = tmp_path / "vllm", keys | LOCAL
    with subprocess.Popen([sys.executable, "-c", f"import fic; fic.run('smoke', '{folder}', {keys})"]) as run:
        wait_until((folder / "rollouts/distil-00000.jsonl").exists, run)
        run.send_signal(signal.SIGSTOP)
        started = servers(folder)
        run.kill()
    assert len(started) >= 3  # fic, the front end and the engine
    wait_until(lambda: not servers(folder))

    fic.run("smoke", folder, keys | {"compute.vllm": request.getfixturevalue("url")})  # saves a start
    assert generated(folder) == generated(tmp_path / "engine")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_server_too(tiny, tmp_path, monkeypatch, number):
    """On the stand-in, which starts at once."""
    put_on_path(tmp_path, monkeypatch)
    log = tmp_path / "out/servers/vllm.rank-0.log"
    words = ["run", "smoke", f"model={tiny()}", "compute.vllm=local", "distil.conversations=400"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits it as ignored
    command = [sys.executable, "-m", "fic", *words, "--out", str(tmp_path / "out")]
    with subprocess.Popen(command, preexec_fn=heeding) as run:
        wait_until(lambda: log.exists() and "/v1/completions" in log.read_text(), run)
        run.send_signal(number)
        assert run.wait(60)
    wait_until(lambda: not servers(tmp_path / "out"))


def test_each_rank_has_a_server_of_its_own(tiny, tmp_path, monkeypatch):
    """On the stand-in, as two real servers take more memory than a test may."""
    put_on_path(tmp_path, monkeypatch)
    keys = {"model": str(tiny()), "warm_start": None, "distil": STAGE, "eval": MEASURING, "data.dev": None}
    fic.run("smoke", tmp_path / "out", keys | LOCAL | {"parallel.processes": 2})
    for rank in (0, 1):
        events = [line["event"] for line in lines(tmp_path / f"out/servers/vllm.rank-{rank}.log")]
        assert events.count("/v1/load_lora_adapter") == 3 and "/v1/completions" in events
    assert not servers(tmp_path / "out") and not (tmp_path / "out/vllm").exists()


def test_runs_that_share_a_server_get_their_own_weights(keys, url, tmp_path):
    for rate in (0.02, 0.05):  # the same prompts, in the same folder
        shutil.rmtree(tmp_path)
        assert_same_run(keys | {"distil.learning_rate": rate}, url, tmp_path)
    assert len(httpx.get(f"{url}/models", trust_env=False).json()["data"]) == 1


def test_two_sharded_ranks_share_a_server(keys, url, tmp_path):
    fic.run("smoke", tmp_path / "engine", keys)
    sharded = {"compute.vllm": url, "parallel": {"backend": "fsdp", "processes": 2}}
    fic.run("smoke", tmp_path / "vllm", keys | sharded)
    assert generated(tmp_path / "vllm") == generated(tmp_path / "engine")
    assert_same_divergences(tmp_path)


def test_the_audit_of_the_training_items_is_served_too(keys, url, tmp_path):
    """And so is the teacher's trial, which a random model fails."""
    suite = {"suite": "stick-or-switch", "limit": 1}
    data = {"train": suite | {"path": "train"}, "test": suite | {"path": "test"}, "dev": None}
    del keys["data.dev"]
    keys |= {"data": data, "warm_start": None, "eval": {"max_tokens": 3, "temperature": 0}}
    for name, vllm in {"engine": None, "vllm": url}.items():
        with pytest.MonkeyPatch.context() as patch, pytest.raises(fic.FicError, match="teacher is no better"):
            forbid(patch, *["fic.models.engine.engine.Engine.__init__"] * bool(vllm))
            fic.run("smoke", tmp_path / name, keys | {"distil.failures_only": True, "compute.vllm": vllm})
    assert generated(tmp_path / "vllm") == generated(tmp_path / "engine") != {}
    assert lines(tmp_path / "vllm/found/teacher.jsonl") == lines(tmp_path / "engine/found/teacher.jsonl")


def test_a_measurement_loads_no_weights(model, adapter, url, tmp_path):
    keys, found = {"eval": MEASURING, "compute.dtype": "float32"}, []
    for name in (model, adapter):
        fic.evaluate(name, "facts:dev", engine := tmp_path / f"engine-{name.name}", keys)
        with pytest.MonkeyPatch.context() as patch:
            forbid(patch, "fic.models.weights.load_plain")
            fic.evaluate(name, "facts:dev", tmp_path / name.name, keys | {"compute.vllm": url})
        assert generated(tmp_path / name.name) == generated(engine)
        found.append(replies(engine, "base"))
    assert found[0] != found[1]


def test_a_constrained_choice_is_the_likeliest(model, url, tmp_path):
    async def ask():
        recipe = Recipe(model=str(model), compute=Compute(vllm=url))
        async with aclosing(Vllm(locate(str(model)), renderer(model), recipe, tmp_path, float)) as server:
            base = await server.base()
            return [(await base.reply(chat, Sampling(choices=SHARING), 0)).text for chat in CHATS]

    assert asyncio.run(ask()) == likeliest(model, SHARING)
