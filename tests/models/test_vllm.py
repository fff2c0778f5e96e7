"""Training conversations from a stand-in for vLLM, against those of the local engine."""

import shutil

import pytest

import fic
from tests.support import lines
from tests.vllm import StandIn, refusal

STAGE = {"conversations": 4, "round": 2, "batch": 2, "max_tokens": 5, "temperature": 0, "learning_rate": 0.02}
ABORTED = 200, {"choices": [{"finish_reason": "abort", "token_ids": [7]}]}
UNFINISHED = 200, {"choices": [{"finish_reason": None, "token_ids": [7]}]}


@pytest.fixture(scope="module")
def keys(tiny, tmp_path_factory):
    folder = shutil.copytree(tiny(), tmp_path_factory.mktemp("vllm") / "model")
    (folder / "generation_config.json").write_text('{"eos_token_id": 0, "repetition_penalty": 5.0}')
    return {
        "model": str(folder),
        "warm_start": STAGE | {"questions": "templates", "conversations": 2},
        "distil": STAGE,
        "eval": {"limit": 1, "views": "full", "max_tokens": 1},
        "compute.dtype": "float32",
        "data.dev": None,
    }


@pytest.mark.parametrize("more", [{}, {"distil.on_policy": False, "distil.teacher_decay": 0.5}])
def test_each_round_is_generated_by_that_rounds_adapter(keys, tmp_path, more):
    fic.run("smoke", tmp_path / "local", keys | more)
    with StandIn(keys["model"]) as server:
        server.faults = [None, refusal(503, "Busy."), None, ABORTED, None, UNFINISHED]
        fic.run("smoke", tmp_path / "served", keys | more | {"compute.vllm": server.url})
    # Each of the two rounds loads the student, and a moving teacher too. The warm start needs only the base.
    assert len(set(server.loaded)) == (4 if more else 2) and server.completions > 10
    assert not server.adapters and not (tmp_path / "served/vllm").exists()
    for name in ("warm_start-00000", "distil-00000", "distil-00001"):
        served, local = (lines(tmp_path / f"{run}/rollouts/{name}.jsonl") for run in ("served", "local"))
        assert served == local


def test_a_server_that_fails_leaves_no_round_with_holes(keys, tmp_path):
    with StandIn(keys["model"]) as server:
        keys = keys | {"compute.vllm": server.url, "compute.retries": 1}
        server.faults = [None] * 4 + [refusal(500, "The engine is dead.")] * 100
        with pytest.raises(fic.FicError, match="the same command goes on"):
            fic.run("smoke", tmp_path, keys)
        assert not list(tmp_path.glob("rollouts/distil-*")) and server.adapters
        server.faults = []
        fic.run("smoke", tmp_path, keys)
    assert not server.adapters and len(lines(tmp_path / "metrics.jsonl")) == 3


def test_no_key_of_another_server_reaches_vllm(keys, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openai")
    monkeypatch.setenv("FIC_API_KEY", "the judge's")
    with StandIn(keys["model"], max_model_len=9) as server, pytest.raises(fic.FicError, match="9 tokens"):
        judged = {"compute.vllm": server.url, "grading.judge": f"judge@{server.url.replace('http', 'https')}"}
        fic.run("smoke", tmp_path, keys | judged)
    assert server.keys == {None}


@pytest.mark.parametrize(
    ("flags", "more", "cause"),
    [
        ({"updating": False}, {}, "VLLM_ALLOW_RUNTIME_LORA_UPDATING=1"),
        ({"max_lora_rank": 1}, {}, "--max-lora-rank 8"),
        ({"max_model_len": 200}, {}, "chat.context=200"),
        ({}, {"model": "tiny"}, "--served-model-name"),
        ({}, {"lora": None}, "needs LoRA"),
        ({}, {"compute.vllm": "localhost:8000"}, "is a URL"),
    ],
)
def test_a_server_that_does_not_fit_is_refused_with_the_way_out(keys, tmp_path, flags, more, cause):
    with StandIn(keys["model"], **flags) as server, pytest.raises(fic.FicError, match=cause):
        fic.run("smoke", tmp_path, keys | {"compute.vllm": server.url, "warm_start": None} | more)
