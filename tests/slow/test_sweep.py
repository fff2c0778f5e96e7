"""The sweep `tables-open` at tiny size, from `fic submit` on a real Slurm to every table that it fills.

Run as a module, this file is the server that stands in for the open model.
"""

import json
import os
import re
import shlex
import shutil
import sys

import pytest
import yaml

import fic
from fic.cluster.sweep_file import read_sweep
from fic.evaluation.tables.command import table
from tests import server
from tests.evaluation.tables.support import read_table
from tests.slow.cluster import cluster, finish, slurm
from tests.support import ROOT, data

pytestmark = pytest.mark.slow

FILES = {
    "math": "lost_in_conversation_math",
    "code": "sharded_code_humaneval",
    "database": "lost_in_conversation_database",
    "actions": "lost_in_conversation_actions",
    "data2text": "sharded_data2text_sample",
}
USER = "Qwen2.5-32B-Instruct"
BOTH = "warm start + distillation"


def play(request):
    """As the user, the last detail that is left; as the labeller, an attempt; as the extractor, none."""
    prompt = request["messages"][-1]["content"]
    if hidden := re.findall(r'^\{"shard_id": \d.*', prompt, re.M):
        shard = json.loads(hidden[-1])
        return json.dumps({"shard_id": shard["shard_id"], "message": shard["detail"]})
    return "VERDICT: answer_attempt" if "VERDICT: KIND" in prompt else "VERDICT: NO ANSWER"


def shrunk(folder, model):
    """Overrides that change sizes and where things are, and leave the sweep's design as it is."""
    shutil.copytree(data("spider"), folder / "cache/spider")
    shutil.copytree(data("gsm8k"), folder / "cache/gsm8k")
    items = [json.loads(data(f"lic/{name}.json").read_text())[0] for name in FILES.values()]
    (folder / "lic.json").write_text(json.dumps(items))
    (folder / "sums.jsonl").write_text('{"question": "1 and 1?", "answer": "2"}\n' * 2)
    benchmark = {
        "task": "sums",
        "dataset_path": "json",
        "dataset_kwargs": {
            "data_files": {"test": str(folder / "sums.jsonl")},
            "cache_dir": str(folder / "cache"),
        },
        "test_split": "test",
        "doc_to_text": "question",
        "doc_to_target": "answer",
        "generation_kwargs": {"max_gen_toks": 2, "until": ["."]},
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    (folder / "tasks").mkdir()
    (folder / "tasks/sums.yaml").write_text(yaml.safe_dump(benchmark))
    command = f"cd {shlex.quote(str(ROOT))} && {shlex.quote(sys.executable)} -m tests.slow.test_sweep"
    return {
        "model": str(model),
        "chat.context": 1024,
        "compute.vllm": None,
        "data.train.limit": 2,
        "data.test.path": str(folder / "lic.json"),
        "eval.samples": 1,
        **{f"{section}.max_tokens": 3 for section in ("warm_start", "distil", "eval")},
        "retention": {"tasks": "sums", "include_path": str(folder / "tasks")},
        "slurm.gpus": None,
        "servers.user": {"command": command},
    }


def submit(out, keys, variants, seed):
    job = fic.submit(["tables-open", "qwen2.5-7b", *variants], out, keys, [seed])
    for each in sorted(slurm("squeue", "-h", "-r", "-t", "all", "-j", job, "-o", "%i").split()):
        assert finish(each) == "COMPLETED", "".join(path.read_text() for path in out.glob("slurm-*.out"))


@pytest.fixture(scope="module")
def out(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("sweep")
    keys = shrunk(folder, tiny())
    with pytest.MonkeyPatch.context() as patch, cluster(patch):
        for name, value in {"HF_HUB_OFFLINE": 1, "OMP_NUM_THREADS": 1, "FIC_CACHE": folder / "cache"}.items():
            patch.setenv(name, str(value))
        patch.delenv("FIC_SITE", raising=False)
        submit(folder / "out", keys, [], 0)
        submit(folder / "out", keys, ["main"], 1)
    return folder / "out"


def test_every_variant_is_a_row_of_the_ablations_or_baselines(out):
    rows = [row for row in read_table("ablations", out, "task", "training").values() if row["task"] == "all"]
    assert [(row["training"], row["seeds"], row["Less reference"] != "") for row in rows] == [
        ("base", 2, True),
        ("warm start alone", 2, True),
        ("distillation alone", 1, True),
        (BOTH, 2, True),
        *[(f"{BOTH} ({name})", 1, True) for name in ("JSD", "reverse KL", "reverse KL, on-policy")],
        ("longer warm start (warm_start.conversations=13) (reference)", 1, False),
        ("one-turn fine-tuning (warm_start.conversations=13)", 1, True),
    ]
    remedies = read_table("baselines", out, "task", "training", "view")
    for name in read_sweep("tables").variants["baselines"]["eval.baselines"]:
        assert remedies[f"math | base | {name}"]["Tokens read"] > 0


def test_the_gap_has_the_sweeps_families_under_the_open_user(out):
    row = read_table("gap", out, "model", "training", "view").values()
    (trained,) = [each for each in row if (each["training"], each["view"]) == (BOTH, "sharded")]
    assert [(trained[f"{family} items"], trained[f"{family} errors"]) for family in FILES] == [(1, 0)] * 5
    assert trained["summary"] == "" and f"user={USER}, labeller={USER}" in trained["protocol"]


@pytest.mark.parametrize("name", ["recovery", "retention", "conversation"])
def test_only_math_is_no_transfer(out, name):
    rows = read_table(name, out, "task", "training").values()
    families = [row["task"] for row in rows if row["training"] == BOTH]
    assert families == ["math", *(f"{family} (transfer)" for family in list(FILES)[1:]), "all"]
    assert "not finished" not in table(name, out)


def test_the_benchmarks_are_scored_before_and_after(out):
    rows = read_table("benchmarks", out, "metric", "training")
    assert [rows[f"exact_match | {training}"]["seeds"] for training in ("base", BOTH)] == [2, 2]


if __name__ == "__main__":
    http = server._Http((os.environ["HOST"], int(os.environ["PORT"])), server._Handler)
    http.owner = server.Server(play, models=(USER,))
    http.serve_forever()
