"""What a run records of its model, data, protocol and code."""

from typing import Any

from fic.core.extensions import sha256
from fic.data.parts import fingerprint
from fic.data.readers.hub import hub_id
from fic.planning.plan import Plan


def identity(plan: Plan) -> dict[str, Any]:
    """What the recipe's names stand for. Stored work is refused if it was done when they stood for others."""
    sharders = [part.source.sharder for part in plan.data.train if part.worker]
    checked = ["checked"] * plan.recipe.data.check_shards
    training = " ".join([fingerprint(plan.train_tasks), *filter(None, sharders), *checked])
    return plan.model.identity() | {
        "training_items": plan.stored_items or training,
        "dev_items": fingerprint(plan.dev_tasks) if plan.data.dev else None,
        "generator": plan.search.identity if plan.search else None,
        "code": {key: {"name": name, "sha256": sha256(name)} for key, name in plan.recipe.code.items()},
    }


def _before_holding_out(plan: Plan) -> str | None:
    """The training items' hash for every seed, though each holds out development items of its own."""
    if plan.recipe.data.dev or not plan.data.dev:
        return None
    return fingerprint(sorted([*plan.train_tasks, *plan.dev_tasks], key=lambda task: fingerprint([task])))


def provenance(plan: Plan) -> dict[str, Any]:
    recipe, measuring = plan.recipe, plan.recipe.eval
    examples = {task.family: task for task in reversed(plan.sharded(plan.test_tasks))}
    openings = {family: plan.brief(task).opening() for family, task in examples.items()}
    files = plan.model.weight_files()
    return {
        "model": recipe.model,
        "model_is_adapter": bool(files and files.adapter),
        "seed": recipe.seed,
        "uses_labels": plan.uses_labels,
        "data": {
            split: [
                {
                    "path": i.source.path,
                    "suite": i.source.suite,
                    "hub_id": None if i.source.suite else hub_id(i.source.path),
                    "families": sorted({task.family for task in i.tasks}),
                    "hash": fingerprint(i.tasks),
                    "items": len(i.tasks),
                    "dropped": i.dropped,
                }
                for i in sources
            ]
            for split, sources in {
                "train": plan.data.train,
                "dev": plan.data.dev,
                "test": plan.data.test,
            }.items()
        },
        "before_holding_out": _before_holding_out(plan),
        "protocol": {
            "user": measuring.user or "scripted",
            "labeller": measuring.labeller or "rule",
            "extractor": measuring.extractor or "rule",
            "judge": recipe.grading.judge,
            **(measuring.probing if plan.audits else {}),
            "system_prompt": {
                family: first[0]["content"] if first else None for family, first in openings.items()
            },
            "sampling": measuring.sampling.numbers() | {"samples": measuring.samples},
        },
    }
