"""Refuses a key that the user set and that the rest of the recipe leaves without effect."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fic.config.cluster import ranks_by_node
from fic.config.recipes import Overrides, own_keys, read_recipe
from fic.config.schema import dotted
from fic.config.settings import Recipe, Source
from fic.core.errors import FicError
from fic.data.readers.logs import is_log
from fic.data.readers.sources import source_records
from fic.models.roles import loaded_models
from fic.runs.folder import earlier, first_format

Rule = tuple[str, bool, str]
"""Keys or sections, whether they are without effect, and why."""


def _has_shards(source: Source) -> bool:
    with suppress(FicError):  # built in, or else the plan says what is wrong with it
        return not (source.suite or is_log(next(source_records(source.path))[1], source.question))
    return True


def _rules(recipe: Recipe, ranks: int) -> Iterator[Rule]:
    data, warm, distil = recipe.data, recipe.warm_start, recipe.distil
    trains, shards = bool(warm or distil), not data.train or any(map(_has_shards, data.train))
    yield "lora checkpoints data.train data.dev data.vary data.check_shards", not trains, "nothing is trained"
    yield (
        "warm_start data.vary distil.views distil.teacher_view distil.user",
        not shards,
        "chat logs and suites have no shards",
    )
    alone = ranks == 1 and recipe.parallel.backend != "ddp"
    yield "parallel.backend", alone, "there is one rank (see parallel.processes)"
    yield "chat.context", recipe.model not in loaded_models(recipe), "a server has a context of its own"
    yield "compute.vllm", not trains, "nothing is trained"
    yield "eval.top_p", not recipe.eval.temperature, "eval.temperature is 0"
    yield "eval.turns eval.budget", not data.suites, "no suite is audited"
    yield (
        "retention.limit retention.fewshot retention.include_path",
        not recipe.retention.tasks,
        "retention.tasks is empty",
    )
    for name, stage in {"warm_start": warm, "distil": distil}.items():
        if stage:
            yield f"{name}.epochs", bool(stage.conversations), f"{name}.conversations is set too"
            yield f"{name}.top_p", not stage.temperature, f"{name}.temperature is 0"
            yield f"{name}.answer_weight", not stage.choice_weight, f"{name}.choice_weight is 0"
    if warm:
        keys = "warm_start.questions distil.choice_weight distil.answer_weight"
        keys += " warm_start.choice_weight warm_start.answer_weight warm_start.single_turn_share"
        yield keys, not warm.multi_turn, "warm_start.multi_turn is false"
    if distil:
        choice = "distil.choice_weight distil.answer_weight"
        yield "distil.divergence distil.beta", bool(distil.loss), "distil.loss replaces the divergence"
        yield "distil.user", "sharded" not in distil.views, "the user of the revised view is scripted"
        yield "distil.beta", distil.divergence != "jsd", "distil.divergence is not jsd"
        yield (
            f"{choice} distil.waiting_weight distil.waiting_share",
            not (warm and shards),
            "there is no warm start",
        )
        yield f"{choice} distil.waiting_share", not distil.waiting_weight, "distil.waiting_weight is 0"
        yield choice, distil.every_turn, "distil.every_turn is true"
        yield "distil.single_turn_share", not distil.retention_weight, "distil.retention_weight is 0"
        yield "distil.retention_weight", not distil.single_turn_share, "distil.single_turn_share is 0"


def _idle(recipe: Recipe, given: Overrides, ranks: int) -> dict[str, str]:
    """Zero, false and null ask for nothing, and so are never refused."""
    asked = [key for key, value in dotted(dict(given)).items() if value]
    return {
        key: why
        for names, idle, why in (_rules(recipe, ranks) if asked else ())
        for key in asked
        if idle and f"{key}.".startswith(tuple(f"{name}." for name in names.split()))
    }


def planned_ranks(recipe: Recipe) -> int:
    return sum(ranks_by_node(recipe.parallel, recipe.slurm, recipe.servers))


def refuse_idle_keys(
    recipe: Recipe, name: str | Path | None, overrides: Overrides, ranks: int, folder: Path | None
) -> None:
    """`name` is the recipe's file. An override may switch off what the file sets."""
    if folder and first_format(earlier(folder)) == 1:  # it may have begun with one, and cannot change now
        return
    idle = _idle(recipe, overrides, ranks)
    if name and (of_file := _idle(recipe, own := own_keys(name), ranks)):
        with suppress(FicError):  # the file is whole only with its overrides
            alone = _idle(read_recipe(name, {"model": recipe.model}), own, ranks)
            of_file = {key: why for key, why in of_file.items() if key in alone}
        idle = of_file | idle
    for key, why in idle.items():
        raise FicError(f"{key} would have no effect, as {why}. Leave it out, or change that.")
