"""The loss of one update, and its gradient, in passes of bounded size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fic.core.settings import Divergence
from fic.models.forward import head, is_packed, reply_states, shared_length
from fic.training.divergence import divergence

# Logits held at once, for each of student and teacher.
LOGITS = {"cpu": 2**22, "cuda": 2**26}


@dataclass(frozen=True)
class Example:
    """A reply to learn from: against the teacher if it has a `teacher_prompt`, else by cross-entropy."""

    term: str
    prompt: list[int]
    reply: list[int]
    teacher_prompt: list[int] | None = None
    asks: bool = False
    """Whether the reply is one of the warm start's questions."""


@dataclass(frozen=True)
class Objective:
    """A weighted sum of terms, each the mean over its own reply tokens in the whole update."""

    weights: dict[str, float] = field(default_factory=dict)
    """By term; 1 for a term that is not named."""
    divergence: Divergence = "reverse_kl"
    beta: float = 0.5
    teacher_temperature: float = 1.0


def accumulate(
    student: Any,
    teacher: Any,
    examples: Sequence[Example],
    objective: Objective,
    pass_tokens: int,
    autocast: bool = False,
) -> dict[str, float]:
    """Each term's mean. Unless gradients are off, also adds the loss's gradient to the student's."""
    tokens: Counter[str] = Counter()
    for example in examples:
        tokens[example.term] += len(example.reply)
    names = sorted(tokens)
    sums = torch.zeros(len(names), dtype=torch.float64, device=student.device)
    scales = torch.tensor([objective.weights.get(n, 1.0) / tokens[n] for n in names], device=student.device)
    precision = torch.autocast(student.device.type, torch.bfloat16, enabled=autocast)
    student_head, teacher_head = head(student), teacher and head(teacher)
    rows = max(1, LOGITS[student.device.type] // student.config.get_text_config().vocab_size)

    def per_token(states: Tensor, target: Tensor) -> Tensor:
        """`target` holds the teacher's states, or the ids to predict."""
        with precision:
            logits = student_head(states)
            if not target.is_floating_point():
                return cross_entropy(logits.float(), target, reduction="none")
            with torch.no_grad():
                taught = teacher_head(target).float().div_(objective.teacher_temperature)
        return divergence(logits, taught, objective.divergence, objective.beta)

    for batch in _passes(examples, pass_tokens) if is_packed(student) else ([e] for e in examples):
        distilled = [e for e in batch if e.teacher_prompt]
        supervised = [e for e in batch if not e.teacher_prompt]
        batch = distilled + supervised
        targets: list[Tensor] = []
        with precision:
            if distilled:
                with torch.no_grad():
                    targets += reply_states(
                        teacher, [(e.teacher_prompt or [], e.reply) for e in distilled]
                    ).split(rows)
            states = reply_states(student, [(e.prompt, e.reply) for e in batch])
        if supervised:
            targets += torch.tensor([i for e in supervised for i in e.reply], device=states.device).split(
                rows
            )
        terms = torch.tensor([names.index(e.term) for e in batch for _ in e.reply], device=states.device)
        # Each chunk's logits are made, used and dropped; only its gradient by the states is kept.
        sizes = [len(target) for target in targets]
        chunks = [chunk.requires_grad_(states.requires_grad) for chunk in states.detach().split(sizes)]
        for chunk, target, term in zip(chunks, targets, terms.split(sizes), strict=True):
            losses = per_token(chunk, target)
            sums.index_add_(0, term, losses.detach().double())
            if states.requires_grad:
                losses.backward(scales[term])
        if states.requires_grad:
            states.backward(torch.cat([chunk.grad for chunk in chunks]))
    return {name: total / tokens[name] for name, total in zip(names, sums.tolist(), strict=True)}


def _passes(examples: Sequence[Example], most_tokens: int) -> Iterator[list[Example]]:
    """Passes of about equal size. Sorting brings together examples that share a prefix, which counts once."""
    ordered = sorted(examples, key=lambda example: example.prompt + example.reply)
    reads = [example.prompt + example.reply[:-1] for example in ordered]
    batch: list[Example] = []
    size = 0
    for example, before, ids in zip(ordered, [[], *reads], reads, strict=False):
        new = len(ids) - shared_length(before, ids)
        # Starting afresh pays only if the example does not bring most of the pass along as its prefix.
        if batch and size + new > most_tokens and len(ids) - new < size / 2:
            yield batch
            batch, size, new = [], 0, len(ids)
        batch.append(example)
        size += new
    if batch:
        yield batch
