"""The divergence at each token of a played conversation, which the report shows as colours."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from os.path import commonprefix
from typing import Any

import torch
from torch import Tensor

from fic.core.errors import Fault
from fic.core.records import Exchange, Tool, Transcript
from fic.models.engine import Engine
from fic.models.forward import head, is_packed, reply_states
from fic.models.renderer import Renderer
from fic.runs.divergences import Coloured
from fic.training.divergence import divergence
from fic.training.student import Student

POSITIONS = 64
"""Whose logits are held at once."""


def frozen_teacher(student: Student) -> Any:
    """The teacher in a form that calls no collective. All ranks ask for it together."""
    return student.teacher_engine().model if student.backend.shards else student.teacher


def _view(renderer: Renderer, exchange: Exchange, tools: Sequence[Tool]) -> list[int] | None:
    """What the teacher reads before the reply, if it can."""
    if not (exchange.turn.single_turn and exchange.reply.reply_ids):
        return None
    try:
        view = renderer.prompt(exchange.turn.single_turn, tools)
    except Fault:
        return None
    return view if len(view) + len(exchange.reply.reply_ids) <= renderer.context else None


def _states(model: Any, prompts: Sequence[list[int]], replies: Sequence[list[int]]) -> Iterator[Tensor]:
    """Of each reply. Packed, the turns share their history; unpacked, the states are as wide as logits."""
    pairs = list(zip(prompts, replies, strict=True))
    if pairs and is_packed(model):
        return iter(reply_states(model, pairs).split([len(reply) for reply in replies]))
    return (reply_states(model, [pair]) for pair in pairs)


def pieces(tokenizer: Any, ids: list[int]) -> list[str]:
    """The text that each token adds. A character that spans several tokens goes to the last of them."""
    whole, ends = tokenizer.decode(ids), [0]
    for count in range(1, len(ids) + 1):
        ends.append(max(ends[-1], len(commonprefix([whole, tokenizer.decode(ids[:count])]))))  # noqa: RUF071
    return [whole[start:end] for start, end in pairwise(ends)]


def token_divergences(engine: Engine, teacher: Any, transcript: Transcript) -> list[Coloured | None]:
    """Each reply that `engine` wrote, against `teacher` on that turn's single-turn view.

    A reply gets None if it is empty, has no such view, or does not fit the context after that view.
    """
    # As in training, for a teacher whose trained weights are wider than its others.
    narrow = engine.compute.dtype == "bfloat16"
    with (
        torch.no_grad(),
        torch.autocast(engine.model.device.type, torch.bfloat16, narrow, cache_enabled=False),
    ):
        return _coloured(engine, teacher, transcript)


def _coloured(engine: Engine, teacher: Any, transcript: Transcript) -> list[Coloured | None]:
    renderer, exchanges = engine.renderer, transcript.exchanges
    views = {turn: view for turn, e in enumerate(exchanges) if (view := _view(renderer, e, transcript.tools))}
    replies = [exchanges[turn].reply.reply_ids for turn in views]
    students = _states(engine.model, [exchanges[turn].reply.prompt_ids for turn in views], replies)
    teachers = _states(teacher, list(views.values()), replies)
    student_head, teacher_head = head(engine.model), head(teacher)
    coloured: list[Coloured | None] = [None] * len(exchanges)
    for turn, ids, own, taught in zip(views, replies, students, teachers, strict=True):
        values = [
            round(value, 4)
            for s, t in zip(own.split(POSITIONS), taught.split(POSITIONS), strict=True)
            for value in divergence(student_head(s), teacher_head(t)).tolist()
        ]
        tokens = list(zip(pieces(renderer.tokenizer, ids), values, strict=True))
        coloured[turn] = Coloured(teacher_view=exchanges[turn].turn.single_turn, tokens=tokens)
    return coloured
