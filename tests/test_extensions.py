"""A loss, user, sharder or method from a file outside the package, and each file of examples/."""

import hashlib
import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

import fic
from fic.training.rollouts import read_rollouts
from tests.server import Server
from tests.support import ROOT, lines

EXAMPLES = ROOT / "examples"
SMALL = {"conversations": 4, "round": 4, "batch": 2, "max_tokens": 12, "learning_rate": 0.01}
KEYS = {
    "warm_start": None,
    "distil": SMALL,
    "data.dev": None,
    "data.test.limit": 1,
    "eval": {"views": "full", "max_tokens": 1},
    "compute.dtype": "float32",
}
REVERSE_KL = """
def own(student, teacher, tokens):
    return (student.softmax(-1) * (student.log_softmax(-1) - teacher.log_softmax(-1))).sum(-1){}
"""


@pytest.fixture
def run(tiny, tmp_path):
    def go(name, **keys):
        keys = {key.replace("__", "."): value for key, value in keys.items()}
        fic.run("smoke", tmp_path / name, {"model": str(tiny()), **KEYS, **keys})
        return tmp_path / name

    return go


@pytest.fixture
def own(tmp_path):
    def write(code):
        (tmp_path / "own.py").write_text(code)
        return f"{tmp_path}/own.py:own"

    return write


def weights(folder):
    return torch.cat([w.flatten() for _, w in sorted(load_file(folder / "model/model.safetensors").items())])


def rollouts(folder):
    return read_rollouts(folder / "rollouts/distil-00000.jsonl")


def test_a_loss_of_ones_own_is_what_trains(run, own, tiny):
    built_in, same = (
        run("built-in", distil__divergence="reverse_kl"),
        run("same", distil__loss=own(REVERSE_KL.format(""))),
    )
    torch.testing.assert_close(weights(same), weights(built_in), atol=1e-3, rtol=0)
    idle = run("idle", distil__loss=own(REVERSE_KL.format(" * 0")))
    source = torch.cat([w.flatten() for _, w in sorted(load_file(tiny() / "model.safetensors").items())])
    assert torch.equal(weights(idle), source) and (weights(built_in) - source).abs().max() > 1e-2
    example = run("example", distil__loss=f"{EXAMPLES}/loss.py:opening_first")
    plain, weighted = (lines(folder / "metrics.jsonl")[0]["distil"] for folder in (built_in, example))
    assert plain < weighted < 2 * plain


def test_a_loss_is_told_each_tokens_id_position_and_turn(run, own, monkeypatch):
    monkeypatch.setattr("fic.training.update.LOGITS", {"cpu": 5 * 514})  # chunks that cut replies apart
    code = "def own(s, _, t): return s[:, 0] * 0 + t.ids + 1e3 * t.position + 1e5 * t.turn"
    folder = run("told", distil__loss=own(code), distil__every_turn=True, distil__retention_weight=0)
    expected = [
        token + 1e3 * position + 1e5 * turn
        for rollout in rollouts(folder)[:2]
        for turn, example in enumerate(rollout.examples)
        for position, token in enumerate(example.reply)
    ]
    assert lines(folder / "metrics.jsonl")[0]["distil"] == pytest.approx(sum(expected) / len(expected))


def test_the_code_is_recorded_and_may_not_change_under_a_run(run, own):
    spelling = own(code := REVERSE_KL.format(""))
    recorded = json.loads((run("a", distil__loss=spelling) / "provenance.json").read_text())["code"]
    assert recorded == {
        "distil.loss": {"name": spelling, "sha256": hashlib.sha256(code.encode()).hexdigest()}
    }
    with pytest.raises(fic.FicError, match=r"code\.distil\.loss\.sha256"):
        run("a", distil__loss=own(REVERSE_KL.format(" * 2")))


@pytest.mark.parametrize(
    ("key", "code", "message"),
    [
        ("loss", "", "cannot be loaded"),
        ("loss", "def own(s, t): ...", r"must take \(student_logits, teacher_logits, tokens\)"),
        ("loss", REVERSE_KL.format(".mean()"), r"one value a position.*gave the shape \(\)"),
        ("loss", REVERSE_KL.format(".detach()"), "has no gradient"),
        ("user", "own = 3", r"must take \(brief, seed\)"),
        ("method", "class own: ...", "no subclass of fic.methods.Distillation"),
    ],
)
def test_a_mistake_in_it_is_named(run, own, key, code, message):
    with pytest.raises(fic.FicError, match=message):
        run("a", **{f"distil__{key}": own(code)})


def test_a_divergence_beside_a_loss_of_ones_own_is_refused(run, own):
    with pytest.raises(fic.FicError, match=r"distil\.divergence would have no effect"):
        run("a", distil__loss=own(REVERSE_KL.format("")), distil__divergence="jsd")


def test_a_user_of_ones_own_plays_in_distillation_and_not_in_the_warm_start(run):
    folder = run("a", warm_start=SMALL, distil__user=f"{EXAMPLES}/user.py:Impatient")
    for rollout in rollouts(folder):
        assert rollout.messages[-2]["content"].startswith("I had not finished.")
        assert [e.term for e in rollout.examples].count("distil") == 1
    assert "I had not" not in (folder / "rollouts/warm_start-00000.jsonl").read_text()


def test_a_user_of_ones_own_is_measured_against_and_again_once_edited(tiny, tmp_path):
    file = shutil.copy(EXAMPLES / "user.py", tmp_path)
    keys = {"eval": {"user": f"{file}:Impatient", "views": "sharded", "limit": 1, "max_tokens": 2}}
    for words in ("I had not finished.", "Wait."):
        (tmp_path / "user.py").write_text(
            (EXAMPLES / "user.py").read_text().replace("I had not finished.", words)
        )
        fic.evaluate(tiny(), "facts:dev", tmp_path / "out", keys)
        (played,) = lines(tmp_path / "out/conversations.jsonl")
        assert played["messages"][-2]["content"].startswith(words)


def test_a_model_as_the_user_rephrases_the_shards(run):
    def rephrase(request):
        hidden = next(
            line for line in request["messages"][-1]["content"].splitlines() if '"detail": "' in line
        )
        shard = json.loads(hidden)
        return json.dumps({"shard_id": shard["shard_id"], "message": f"Oh, and: {shard['detail']}"})

    with Server(rephrase) as server:
        folder = run("a", distil__user=server.spec)
    assert all(r.examples and r.messages[-2]["content"].startswith("Oh, and:") for r in rollouts(folder))


def test_a_method_of_ones_own(run):
    folder = run("a", distil__method=f"{EXAMPLES}/method.py:AnswerSft")
    assert {e.term for rollout in rollouts(folder) for e in rollout.examples} == {"sft"}
    assert [line["sft"] > 1 for line in lines(folder / "metrics.jsonl")] == [True, True]


def test_a_sharder_of_ones_own(tmp_path, own):
    tasks = [
        {"question": q, "answer": "5"} for q in ("Al has 2; Bo has 3; how many in all?", "What is 2 + 3?")
    ]
    (source := tmp_path / "in.jsonl").write_text("".join(json.dumps(task) + "\n" for task in tasks))
    told = fic.shard(
        source, tmp_path / "out.jsonl", {"data.test.sharder": f"{EXAMPLES}/sharder.py:by_semicolon"}
    )
    (task,) = lines(tmp_path / "out.jsonl")
    assert [shard["shard"] for shard in task["shards"]] == ["how many in all?", "Al has 2", "Bo has 3"]
    assert "1 dropped: cannot be cut in two" in told
    with pytest.raises(fic.FicError, match="must return a list of texts"):
        fic.shard(source, tmp_path / "b.jsonl", {"data.test.sharder": own("def own(record): return 'a b'")})
