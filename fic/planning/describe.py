"""A plan in words, as a run logs it and `--dry-run` prints it."""

import math

from fic.config.settings import Training
from fic.core.records import LOGS
from fic.planning.plan import Plan


def describe(plan: Plan) -> str:
    recipe, measuring = plan.recipe, plan.recipe.eval

    def work(settings: Training, items: int) -> str:
        count = settings.count(items)
        return f"{count} conversations in {math.ceil(count / settings.batch)} updates"

    lines = [("model", recipe.model)]
    lines += [("train", part.summary()) for part in plan.data.train]
    lines += [("dev", part.summary()) for part in plan.data.dev]
    if ungraded := sum(not plan.is_graded(task) for task in plan.dev_tasks):
        lines.append(("", f"{ungraded} cannot be graded, and score their agreement with the teacher"))
    lines += [("test", part.summary()) for part in plan.data.test]
    if recipe.warm_start and plan.warm_start_tasks:
        lines.append(("warm start", work(recipe.warm_start, len(plan.warm_start_tasks))))
    if recipe.distil and recipe.distil.failures_only:
        lines.append(("find", "the suites' training items are audited, and those that pass are left out"))
    if recipe.distil and plan.data.train:
        policy = "on-policy" if recipe.distil.on_policy else "off-policy"
        loss = f"{recipe.distil.loss or recipe.distil.divergence}, {policy}"
        if recipe.distil.failures_only:
            loss = f"SFT on the suites' checked replies, else {loss}"
        lines.append(("distil", f"{work(recipe.distil, len(plan.train_tasks))}, {loss}"))
    if recipe.code:
        lines.append(("own code", ", ".join(f"{key}={name}" for key, name in recipe.code.items())))
    stages, others = ", ".join(plan.stages), [t for t in plan.test_tasks if t.family not in plan.audits]
    views = list[str](measuring.views) if plan.sharded(others) else []
    if any(task.family == LOGS for task in others):
        views.append("multi_turn")
    if others:
        lines.append(
            ("measure", f"{len(others)} items × {measuring.samples} × {', '.join(views)}; at {stages}")
        )
    for name, audit in plan.audits.items():
        if forms := [len(audit.forms(task)) for task in plan.test_tasks if task.family == name]:
            sizes = f"{len(forms)} items in {sum(forms) * measuring.samples} conversations"
            lines.append(("audit", f"{name}: {sizes}; at {stages}"))
    if search := plan.search:
        groups = len(search.tasks) * len(search.groups)
        sizes = f"{groups} groups in {math.ceil(groups / search.schedule.batch)} updates"
        lines.append(("grpo", f"{measuring.user} is trained on {len(search.tasks)} items: {sizes}"))
    if measuring.baselines:
        lines.append(("baselines", ", ".join(measuring.baselines)))
    if recipe.retention.tasks:
        lines.append(("lm-eval", ", ".join(recipe.retention.tasks)))
    if plan.data.train:
        lines.append(("weights", _weights(plan)))
        lines.append(
            ("labels", "a grader takes part in training" if plan.uses_labels else "none in training")
        )
    return columns(lines)


def columns(lines: list[tuple[str, str]]) -> str:
    return "\n".join(f"{name:<11}{text}" for name, text in lines)


def _weights(plan: Plan) -> str:
    lora, files = plan.recipe.lora, plan.model.weight_files()
    if not lora:
        return "all are trained"
    what = "the model's own adapter" if files and files.adapter else f"LoRA of rank {lora.rank}"
    return f"{what}, on {files.quantized_to}" if files and files.quantized_to else what
