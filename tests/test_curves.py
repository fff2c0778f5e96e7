"""The smoke recipe's main variants give the loss curves and the weights that curves.json holds.

After changing what is learnt on purpose: python -m tests.test_curves
"""

import json
import math
import tempfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import fic
from tests.support import lines

PINNED = Path(__file__).with_name("curves.json")
SMALL = {
    "data.dev": None,
    "data.test.limit": 1,
    "eval": {"views": "full", "max_tokens": 1, "divergences": 0},
    "compute": {"dtype": "float32", "product": "plain", "device": "cpu"},
    "checkpoints.every": 50,
    "distil.conversations": 12,
    "distil.on_policy": True,
    "distil.divergence": "reverse_kl",
}
VARIANTS = {
    "on_policy": {},
    "off_policy": {
        "warm_start.conversations": 4,
        "distil.on_policy": False,
        "distil.divergence": "forward_kl",
        "distil.teacher_view": "concat",
        "distil.waiting_share": 0.5,
    },
    "every_turn": {
        "warm_start": None,
        "distil.every_turn": True,
        "distil.divergence": "jsd",
        "distil.teacher_temperature": 0.5,
        "distil.views": ["sharded", "revised"],
    },
    "all_weights": {
        "lora": None,
        "warm_start.conversations": 4,
        "warm_start.learning_rate": 0.001,
        "distil.learning_rate": 0.001,
        "distil.teacher_decay": 0.9,
    },
    "suite": {"data.train": {"suite": "pivot", "family": "reply", "limit": 4}, "warm_start": None},
    "logs": {"data.train": "logs.jsonl", "warm_start": None},
}


def write_logs(path):
    chats = [
        [f"Plan {n} days in Rome.", "Any budget?", f"About {n}00 euros.", "Go by train."] for n in range(6)
    ]
    roles = ("user", "assistant") * 2
    logs = [{"messages": [{"role": r, "content": t} for r, t in zip(roles, c, strict=True)]} for c in chats]
    path.write_text("".join(json.dumps(log) + "\n" for log in logs))


def measured(variant, place):
    """The weights are pinned by eight fixed projections of what training changed."""
    overrides = {k: v for k, v in SMALL.items() if k not in VARIANTS[variant]} | VARIANTS[variant]
    if variant == "logs":
        write_logs(logs := place / "logs.jsonl")
        overrides["data.train"] = str(logs)
    fic.run("smoke", folder := place / "run", overrides)
    base, trained = (load_file(folder / name / "model.safetensors") for name in ("tiny-model", "model"))
    change = torch.cat([(trained[name] - base[name]).flatten() for name in sorted(base)]).double()
    directions = torch.sin(torch.arange(len(change)).double() ** 2 * torch.arange(1, 9)[:, None])
    curve = [{k: v for k, v in line.items() if k != "format"} for line in lines(folder / "metrics.jsonl")]
    return {"curve": curve, "weights": (directions @ change).tolist()}


@pytest.mark.parametrize("variant", VARIANTS)
def test_training_gives_the_pinned_curve_and_weights(variant, tmp_path):
    found, pinned = measured(variant, tmp_path), json.loads(PINNED.read_text())[variant]
    for line, expected in zip(found["curve"], pinned["curve"], strict=True):
        assert line.pop("stage") == expected.pop("stage")
        assert line == pytest.approx(expected, rel=1e-3, abs=1e-5)
    assert math.dist(found["weights"], pinned["weights"]) < 2e-3 * math.hypot(*pinned["weights"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        places = {variant: Path(tempfile.mkdtemp(dir=scratch)) for variant in VARIANTS}
        PINNED.write_text(json.dumps({v: measured(v, place) for v, place in places.items()}, indent=1) + "\n")
