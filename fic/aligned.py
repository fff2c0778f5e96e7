"""Distillation inside another trainer: its data, and its loss.

It is the term `distil` of fic/methods/distil.py, on-policy, with no warm start and none of the other terms.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import aclosing, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from datasets import Dataset
from peft import PeftModel
from torch import Tensor

from fic.config.recipes import build_recipe
from fic.config.settings import Distil, Recipe
from fic.conversation.loop import each, play
from fic.core.errors import Fault, FicError
from fic.core.protocols import User
from fic.core.records import Message, Tool, Transcript, Turn
from fic.core.seeds import derive
from fic.data.items import Item
from fic.data.parts import read_part, sharder_model
from fic.data.readers.records import unpadded
from fic.data.splits import Splits
from fic.data.tasks import open_families
from fic.methods.divergence import divergence
from fic.models.in_memory import inference, renderer_of, reply_logits, sample, unwrapped
from fic.models.renderer import Renderer
from fic.models.roles import Roles
from fic.planning.idle_keys import refuse_unread_keys
from fic.planning.plan import Plan
from fic.runs.progress import Progress, log
from fic.training.method import TOO_LONG

_SAMPLING = "distil.temperature distil.top_p distil.max_tokens"
PAIRS_READS = (
    "seed data.train data.vary chat compute grading.families grading.databases "
    f"distil.views distil.user distil.teacher_view {_SAMPLING}"
)
LOSS_READS = (
    f"chat.template_args chat.context distil.divergence distil.beta distil.teacher_temperature {_SAMPLING}"
)


@dataclass(frozen=True)
class _Noting:
    """Notes each turn whose reply is to be learnt, and ends the conversation before the last one's."""

    inner: User
    rows: list[dict[str, Any]]

    async def next(self, transcript: Transcript) -> Turn | None:
        turn = await self.inner.next(transcript)
        if not (turn and turn.learn):
            return turn
        self.rows.append(
            {
                "task_id": transcript.episode_id,
                "conversation": [*transcript.messages(), turn.message],
                "single_turn": turn.single_turn,
                "tools": json.dumps(transcript.tools),  # their schemas fit no one column type
            }
        )
        return None if turn.complete else turn


async def play_pairs(recipe: Recipe) -> Dataset:
    """The recipe's model writes the replies before the one to learn. A log keeps those that it has."""
    if len(recipe.data.train) != 1 or (source := recipe.data.train[0]).suite:
        raise FicError("fic.pairs reads one source of tasks or chat logs, and no suite.")
    sampling = (recipe.distil or Distil()).sampling
    async with aclosing(Roles(recipe)) as roles:
        model = roles.subject(recipe.model)

        def fits(messages: list[Message], tools: list[Tool]) -> bool:
            return model.fits(messages, tools, 1)

        part = await read_part(source, roles.get(sharder_model(source)), recipe.seed, model, fits)
        await part.finish(recipe.seed, sampling.max_tokens)
        log.info("%s", part.summary())
        families, data = open_families(recipe.grading, roles), Splits([part], [], [], None)
        items, lost = Plan(recipe, roles, model, families, data, {}).train_items(), list[str]()

        async def rows_of(item: Item) -> list[dict[str, Any]]:
            rows, seed = list[dict[str, Any]](), derive(recipe.seed, item.task.task_id)
            episode = item.episode(seed)
            noted = replace(episode, make_user=lambda seed: _Noting(episode.make_user(seed), rows))
            error = (await play(noted, model, sampling, seed)).error
            rows = [
                r for r in rows if all(fits(r[v], episode.tools) for v in ("conversation", "single_turn"))
            ]
            if error or not rows:
                lost.append(error or TOO_LONG)
            bar.advance()
            return rows

        with Progress("play conversations", len(items)) as bar:
            found = [row for rows in await each(rows_of, items) for row in rows]
    if not found:
        raise FicError(f"Every conversation was lost. The first: {lost[0]}")
    if lost:
        log.warning("%d of %d conversations were lost. The first: %s", len(lost), len(items), lost[0])
    return Dataset.from_list(found)


def _prompts(renderer: Renderer, batch: Sequence[Mapping[str, Any]], view: str) -> list[list[int]]:
    prompts = []
    for number, row in enumerate(batch, 1):
        if not isinstance(row, Mapping) or view not in row:
            raise FicError(
                f"The batch must be a list of rows with '{view}'. "
                "In a Trainer, set data_collator=list and remove_unused_columns=False."
            )
        try:
            prompts.append(renderer.prompt(unpadded(row[view]), json.loads(row.get("tools") or "[]")))
        except Fault as fault:
            raise FicError(f"Row {number} of the batch: {fault}") from fault
        if len(prompts[-1]) + len(row.get("reply_ids") or [0]) > renderer.context:
            raise FicError(f"Row {number} of the batch outgrows the context of {renderer.context} tokens.")
    return prompts


def aligned_loss(
    model: Any,
    tokenizer: Any,
    batch: Sequence[Mapping[str, Any]],
    teacher: Any = None,
    overrides: Mapping[str, Any] | None = None,
) -> Tensor:
    """The mean divergence over the tokens of one reply to each row of `fic.pairs`.

    `model` samples the reply, unless the row has `reply_ids`, and scores it after `conversation`.
    `teacher` scores it after `single_turn`, and is by default `model` with its adapter off.
    """
    recipe, student = build_recipe({"model": ""}, overrides or {}), unwrapped(model)
    refuse_unread_keys(overrides or {}, "fic.aligned_loss", LOSS_READS)
    if teacher is student or (teacher is None and not isinstance(student, PeftModel)):
        raise FicError(
            "The teacher must be frozen. Train a PeftModel, or give a copy of the model as `teacher`."
        )
    if not batch:
        raise FicError("The batch is empty.")
    settings, renderer = recipe.distil or Distil(), renderer_of(student, tokenizer, recipe.chat)
    prompts, views = (_prompts(renderer, batch, view) for view in ("conversation", "single_turn"))

    replies = [list(row.get("reply_ids") or ()) for row in batch]
    if lacking := [at for at, reply in enumerate(replies) if not reply]:
        room = renderer.context - max(len(ids[at]) for ids in (prompts, views) for at in lacking)
        sampling = replace(settings.sampling, max_tokens=min(settings.max_tokens, room))
        sampled = sample(student, [prompts[at] for at in lacking], sampling, renderer.stop_ids)
        for at, reply in zip(lacking, sampled, strict=True):
            replies[at] = reply

    frozen = student if teacher is None else teacher
    with inference(frozen), student.disable_adapter() if teacher is None else nullcontext():
        taught = reply_logits(frozen, views, replies)
    logits = reply_logits(model, prompts, replies)
    taught = taught.to(logits.device).float() / settings.teacher_temperature
    kind = settings.divergence if "divergence" in settings.model_fields_set else "reverse_kl"  # on-policy
    return divergence(logits, taught, kind, settings.beta).mean()
