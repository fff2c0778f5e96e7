"""fic beside its peer and the matrix limit, on the same work. docs/speed.md explains the figures.

    python benchmarks/speed.py --data mt_add_math_train.jsonl
    python benchmarks/speed.py --data facts:train --model llama-8b --rows 128

Each measurement has a process of its own, so that its peak memory is its own.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from work import SHAPES, Work, random_model

from fic.config.settings import Compute
from fic.models.cpu.matmul import KERNELS
from fic.models.hardware import describe, resolve

BUDGET_GIB = 0.25


def measure(function: str, work: Work, *arguments: object) -> dict[str, Any]:
    module, name = function.split(".")
    code = f"from work import Work; import {module}; {module}.{name}({work!r}, *{arguments!r})"
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths}
    done = subprocess.run([sys.executable, "-"], input=code, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{function} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def line(*cells: object) -> None:
    print("| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def head(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    line(*columns)
    line(*["---"] * len(columns))


def times(figures: dict[str, float], kind: str = "s") -> list[float]:
    rollouts, training = figures[f"rollout_{kind}"], figures[f"training_{kind}"]
    return [rollouts, training, rollouts + training]


def against_limit(title: str, work: Work) -> dict[str, float]:
    ours = measure("ours.training_round", work)
    head(
        f"{title}: {work.rows} rows",
        "",
        "rollouts, s",
        "training, s",
        "both, s",
        "tokens",
        "GiB beyond the weights",
    )
    line("fic", *times(ours), ours["tokens"], ours["memory_gib"])
    line(f"matrix limit at {ours['gflops']:.0f} GFLOP/s", *times(ours, "limit_s"), "", "")
    line("limit ÷ fic", *(a / b for a, b in zip(times(ours, "limit_s"), times(ours), strict=True)), "", "")
    return ours


def training_round(work: Work, options: argparse.Namespace) -> None:
    ours = against_limit("One training round", work)
    earlier = measure("peer.histories", work)
    for batch in options.peer_batch:
        peer = measure("peer.last_turn", work, earlier["chats"], batch, options.peer_checkpointing)
        peer["rollout_s"] += earlier["rollout_s"]
        memory = max(peer["memory_gib"], earlier["memory_gib"])
        line(f"TRL, micro-batch of {batch}", *times(peer), peer["tokens"], memory)
        ratios = (a / b for a, b in zip(times(peer), times(ours), strict=True))
        line("that ÷ fic", *ratios, peer["tokens"] / ours["tokens"], memory / ours["memory_gib"])


def large_round(work: Work, _: argparse.Namespace) -> None:
    against_limit("A large round", replace(work, rows=8 * work.rows))


def evaluation(work: Work, _: argparse.Namespace) -> None:
    work = replace(work, rows=work.rows * 3 // 2)
    ours, peer = (measure(f"{side}.evaluation", work) for side in ("ours", "peer"))
    head(f"Measuring the sharded view: {work.rows} conversations", "", "seconds", "reply tokens")
    line("fic eval", ours["seconds"], round(ours["reply_tokens"]))
    line("stock generate", peer["seconds"], peer["reply_tokens"])
    line("stock ÷ fic", peer["seconds"] / ours["seconds"], peer["reply_tokens"] / ours["reply_tokens"])


def scaling(work: Work, _: argparse.Namespace) -> None:
    columns = "conversations", "turns", "tokens computed", "seconds", "ms a token", "GiB beyond the weights"
    head(f"Rollouts with a KV cache of {BUDGET_GIB} GiB", *columns)
    for rows, repeats in ((work.rows, 1), (10 * work.rows, 1), (work.rows, 2)):
        found = measure("ours.rollouts", replace(work, rows=rows), repeats, BUDGET_GIB)
        pace = 1000 * found["seconds"] / found["tokens"]
        line(rows, 2 * repeats, found["tokens"], found["seconds"], pace, found["memory_gib"])


def loss(work: Work, _: argparse.Namespace) -> None:
    positions = 512 * min(work.rows, 16)
    found = measure("ours.loss", work, positions, 150_000)
    head(
        f"The loss at {positions} positions × 150,000 words",
        "seconds",
        "GiB of inputs and gradient",
        "GiB beyond",
    )
    line(found["seconds"], found["inputs_gib"], found["memory_gib"])


PARTS = {"round": training_round, "large": large_round, "eval": evaluation, "scaling": scaling, "loss": loss}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", required=True, help="sharded tasks with a `question`")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help=f"or a random {', '.join(SHAPES)}"
    )
    parser.add_argument(
        "--rows", type=int, default=16, help="a multiple of 4; the other sizes follow from it"
    )
    parser.add_argument("--dtype", default="auto", choices=["auto", "float32", "bfloat16"])
    parser.add_argument("--product", default="auto", choices=["auto", *KERNELS])
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=list(PARTS))
    parser.add_argument(
        "--peer-batch",
        type=int,
        nargs="+",
        default=[1],
        choices=[1, 2, 4],
        help="rows in one of TRL's micro-batches",
    )
    parser.add_argument("--peer-checkpointing", action="store_true", help="gradient checkpointing in TRL")
    options = parser.parse_args()
    compute = resolve(Compute(dtype=options.dtype, product=options.product))
    work = Work(options.model, options.data, options.rows, compute.device, compute.dtype, compute.product)
    print(options.model, describe(compute))
    with TemporaryDirectory() as folder:
        if options.model in SHAPES:
            random_model(options.model, Path(folder), work.tasks(), work.device)
            work = replace(work, model=folder)
        for part in options.parts:
            PARTS[part](work, options)


if __name__ == "__main__":
    main()
