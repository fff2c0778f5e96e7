"""A run from end to end: shard, measure, warm start, distil, measure, export."""

import asyncio
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fic.core.settings import Recipe
from fic.evaluation.gap import gap_rows
from fic.runs import folder as folders
from fic.runs.files import write_lines
from fic.runs.progress import log
from fic.runs.results import Results
from fic.stages.data import fingerprint
from fic.stages.lm_eval import lm_eval_rows
from fic.stages.measuring import Measuring
from fic.stages.plan import Plan, make_plan
from fic.stages.roles import Local, Roles
from fic.stages.shard_check import check_shards


async def dry_run(recipe: Recipe, folder: Path | None) -> str:
    """Check everything that needs no weights, and describe the plan. Writes nothing in `folder`."""
    with TemporaryDirectory() as scratch:
        async with aclosing(Roles(recipe.chat, recipe.compute)) as roles:
            plan = await make_plan(recipe, roles, Path(scratch), folders.earlier(folder) if folder else None)
            if folder:
                folders.refuse_changes(folder, recipe, **_identity(plan))
            return plan.describe()


async def run(recipe: Recipe, folder: Path) -> Results:
    """Do whatever `folder` still lacks of the recipe."""
    with folders.opened(folder):
        async with aclosing(Roles(recipe.chat, recipe.compute)) as roles:
            plan = await make_plan(recipe, roles, folder, folders.earlier(folder))
            identity = _identity(plan)
            folders.refuse_changes(folder, recipe, **identity)
            if folders.earlier(folder):
                log.info("Resuming the run in %s; what is finished is not repeated.", folder)
            plan, hardware = _on_this_machine(plan, folder)
            folders.record(folder, recipe, identity | _provenance(plan) | {"hardware": hardware})
            await _shard(plan, folder / "tasks")
            for line in plan.describe().splitlines():
                log.info("%s", line)
            results = await _stages(plan, folder)
        if recipe.retention.tasks:
            roles.unload()
            # In a thread, as lm-eval starts event loops of its own.
            results.rows += await asyncio.to_thread(lm_eval_rows, plan, folder)
            results.write(folder)
        return results


async def _shard(plan: Plan, store: Path) -> None:
    recipe = plan.recipe
    for sources, whole in ((plan.test, True), (plan.train, False)):
        for items in sources:
            await items.finish(recipe.seed, (recipe.distil or recipe.eval).max_tokens, store, whole)
    for items in plan.train if recipe.data.check_shards else []:
        await check_shards(items, plan.model, plan.families, recipe.eval.sampling, recipe.eval.samples, store)
    for name, tasks in {"train": plan.train_tasks, "test": plan.test_tasks}.items():
        if tasks:
            write_lines(store / f"{name}.jsonl", (task.record() for task in tasks))


async def _stages(plan: Plan, folder: Path) -> Results:
    measuring, trainer = Measuring(plan, folder), None
    if measuring.stored.unwanted or any(map(measuring.missing, plan.stages)):
        Results(rows=[], finished=False).write(folder)  # the rows there no longer stand for the conversations
    if plan.train and isinstance(plan.model, Local):
        from fic.stages.training import Trainer

        trainer = Trainer(plan, plan.model, folder)
        plan.roles.unload()
    for stage in plan.stages:
        if not measuring.missing(stage):
            log.info("measure %s: finished earlier", stage)
        elif trainer:
            await measuring.measure(stage, (await trainer.reach(stage)).engine(), trainer.diverges)
        else:
            await measuring.measure(stage, plan.model)
        rows, finished = gap_rows(measuring.conversations()), stage == plan.stages[-1]
        results = Results(rows=rows, uses_labels=plan.uses_labels, finished=finished)
        results.write(folder)
    if trainer:
        await trainer.export()
    return results


def _identity(plan: Plan) -> dict[str, Any]:
    """What the recipe's names stood for."""
    recipe, sharders = plan.recipe, [items.source.sharder for items in plan.train if items.worker]
    return {
        "model_revision": plan.model.files.identity() if isinstance(plan.model, Local) else None,
        "training_items": " ".join(
            [fingerprint(plan.train_tasks), *filter(None, sharders), *["checked"] * recipe.data.check_shards]
        ),
    }


def _on_this_machine(plan: Plan, folder: Path) -> tuple[Plan, dict[str, Any] | None]:
    """The plan with `compute` resolved. A resumed run keeps its arithmetic, if the hardware is the same."""
    if not plan.roles.local():
        return plan, None
    from fic.models import hardware

    compute = hardware.resolve(plan.recipe.compute, folders.earlier(folder).get("hardware"))
    for model in plan.roles.local():
        model.compute = compute
    return replace(plan, recipe=plan.recipe.model_copy(update={"compute": compute})), hardware.describe(
        compute
    )


def _provenance(plan: Plan) -> dict[str, Any]:
    recipe, measuring = plan.recipe, plan.recipe.eval
    files = plan.model.files if isinstance(plan.model, Local) else None
    examples = {task.family: task for task in reversed(plan.test_tasks) if "history" not in task.fields}
    openings = {family: plan.brief(task).opening() for family, task in examples.items()}
    return {
        "model": recipe.model,
        "hub_revision": files.revision if files and not files.adapter else None,
        "seed": recipe.seed,
        "uses_labels": plan.uses_labels,
        "data": {
            split: [
                {
                    "path": i.source.path,
                    "hash": fingerprint(i.tasks),
                    "items": len(i.tasks),
                    "dropped": i.dropped,
                }
                for i in sources
            ]
            for split, sources in {"train": plan.train, "test": plan.test}.items()
        },
        "protocol": {
            "user": measuring.user or "scripted",
            "labeller": measuring.labeller or "rule",
            "extractor": measuring.extractor or "rule",
            "judge": recipe.grading.judge,
            "system_prompt": {
                family: first[0]["content"] if first else None for family, first in openings.items()
            },
            "sampling": vars(measuring.sampling) | {"samples": measuring.samples},
        },
    }
