"""fic's side: its own code, with counters added and nothing swapped out."""

import asyncio
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from work import GIB, LEARNING_RATE, REPLY_TOKENS, UPDATE_ROWS, Meter, Work

import fic
from fic.config.settings import Chat, Compute, Distil, Grading, Recipe
from fic.conversation.loop import each, play
from fic.conversation.users import Brief
from fic.conversation.views import episode
from fic.core.records import Sampling
from fic.data.tasks import TaskItem
from fic.families import Families
from fic.methods.distil import Distillation
from fic.models.cpu.matmul import has_onednn, onednn
from fic.models.engine import engine
from fic.models.hardware import resolve
from fic.models.renderer import Renderer
from fic.models.source import locate
from fic.models.weights import open_engine
from fic.training.rollouts import round_of
from fic.training.student import Student


def briefs(work: Work) -> list[Brief]:
    """With no system prompt but the template's own, as the peer has."""
    return [Brief(task, Families(Grading())[task.family], system="") for task in work.tasks()]


def compute(work: Work, **more: float) -> Compute:
    return resolve(
        Compute.model_validate({"device": work.device, "dtype": work.dtype, "product": work.product, **more})
    )


def matrix_rate(work: Work) -> float:
    """Operations a second in large square matmuls: the best of several tries, in either library."""
    size = 8192 if work.device == "cuda" else 2048
    matrix = torch.randn(size, size, device=work.device, dtype=getattr(torch, work.dtype))
    times = []
    for multiply in [torch.mm, onednn if has_onednn(work.device, work.dtype) else torch.mm] * 6:
        started = time.perf_counter()
        multiply(matrix, matrix)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def training_round(work: Work) -> None:
    files, rate = locate(work.model), matrix_rate(work)
    settings = Distil(
        on_policy=True,
        divergence="reverse_kl",  # the peer's work
        max_tokens=REPLY_TOKENS,
        retention_weight=0,
        conversations=work.rows,
        round=work.rows,
        batch=1,
    )
    student = Student(files, Renderer(files, Chat()), Recipe(model=work.model, compute=compute(work)))
    items = [TaskItem(brief.task, brief, views=["sharded"]) for brief in briefs(work)]
    method, meter = Distillation(items, settings, 0), Meter(work.device)

    # The limit counts the matmuls that the job needs: a shared prefix once, and logits for replies only.
    head = student.teacher.get_output_embeddings().weight.numel()
    body = sum(
        m.weight.numel() for m in student.teacher.base_model.modules() if isinstance(m, torch.nn.Linear)
    )
    phase = "rollout"
    sample = engine.sample
    engine.sample = lambda logits, requests: (
        meter.add("rollout_logits", len(logits)) or sample(logits, requests)
    )

    def count(layer: torch.nn.Module, name: str) -> None:
        layer.register_forward_pre_hook(lambda _, inputs: meter.add(name.format(phase), inputs[0].shape[-2]))

    count(student.model.base_model.norm, "{}_tokens")  # the engine's copy keeps the hook
    count(student.teacher.base_model.norm, "teacher_tokens")

    with meter.timing("rollout_s"), TemporaryDirectory() as folder:
        played = asyncio.run(round_of(method, student, Path(folder), 0))
    meter.note_peak("rollout_peak_gib")
    phase = "student"
    with meter.timing("training_s"):
        for start in range(0, work.rows, UPDATE_ROWS):
            batch = [
                example for rollout in played[start : start + UPDATE_ROWS] for example in rollout.examples
            ]
            student.update(batch, method.terms(), LEARNING_RATE)
    meter.note_peak("training_peak_gib")

    seen, scored = meter.figures, [example for rollout in played for example in rollout.examples]
    replies = sum(len(example.reply) for example in scored)
    meter.add("tokens", sum(len(example.prompt + example.reply) for example in scored))
    meter.add("longest", max(len(example.prompt + example.reply) for example in scored))
    meter.add("gflops", rate / 1e9)
    meter.add("rollout_limit_s", 2 * (body * seen["rollout_tokens"] + head * seen["rollout_logits"]) / rate)
    meter.add(
        "training_limit_s",
        2 * (body * (2 * seen["student_tokens"] + seen["teacher_tokens"]) + 3 * head * replies) / rate,
    )
    meter.report()


def evaluation(work: Work) -> None:
    """The whole of `fic eval`: reading, loading the weights, playing, grading and writing results."""
    keys = {
        "eval": {"views": "sharded", "limit": work.rows, "max_tokens": REPLY_TOKENS, "divergences": 0},
        "chat.system": "",
        "compute": compute(work).model_dump(),
    }
    meter = Meter(work.device)
    with TemporaryDirectory() as folder, meter.timing("seconds"):
        results = fic.evaluate(work.model, work.data, folder, keys)
    row = results.find(task="all", view="sharded", metric="reply_tokens")
    assert row and row.value
    meter.add("reply_tokens", row.value * row.n)
    meter.report()


def rollouts(work: Work, repeats: int, cache_gib: float) -> None:
    """Short conversations under a fixed budget; `repeats` says each shard so many times."""
    files = locate(work.model)
    engine = open_engine(files, Renderer(files, Chat()), compute(work, cache_gib=cache_gib))
    longer = [
        replace(brief, task=replace(brief.task, shards=brief.task.shards[:2] * repeats))
        for brief in briefs(work)
    ]
    meter, sampling = Meter(work.device), Sampling(max_tokens=REPLY_TOKENS // 4)
    with meter.timing("seconds"):
        asyncio.run(
            each(lambda job: play(episode(job[1], "sharded"), engine, sampling, job[0]), enumerate(longer))
        )
    meter.add("tokens", engine.tokens_computed)
    meter.report()


def loss(work: Work, positions: int, words: int) -> None:
    student, teacher = (
        torch.ones(positions, words, device=work.device, dtype=torch.bfloat16) for _ in range(2)
    )
    for logits in (student, teacher):
        logits.mul_(torch.randn(words, device=work.device))
    student.requires_grad_()
    meter = Meter(work.device, spared=student.nbytes)  # for the gradient
    with meter.timing("seconds"):
        fic.divergence(student, teacher).sum().backward()
    meter.add("inputs_gib", 3 * student.nbytes / GIB)
    meter.report()
