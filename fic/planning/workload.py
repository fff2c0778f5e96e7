"""How many tokens a run generates, if every reply runs to its limit."""

from statistics import fmean

from fic.conversation.views import SINGLE_TURN
from fic.core.records import LOGS, Task
from fic.planning.plan import Plan

USUAL_SHARDS = 5
"""Assumed of a task that a model has yet to shard."""


def generated_tokens(plan: Plan) -> dict[str, float]:
    """By the part of the run. Replies of a user, a judge or lm-eval are not counted."""
    recipe, measuring = plan.recipe, plan.recipe.eval

    def replies(task: Task, views: list[str]) -> int:
        if audit := plan.audits.get(task.family):
            return sum(form.turns for form in audit.forms(task))
        if task.family == LOGS:
            return 1
        return sum(1 if view in SINGLE_TURN else len(task.shards) or USUAL_SHARDS for view in views)

    def turns(task: Task) -> float:
        """Of one rollout."""
        audit = plan.audits.get(task.family)
        return replies(task, ["sharded"]) / (len(audit.forms(task)) if audit else 1)

    tokens, checkpoints = dict[str, float](), 0
    if (warm := recipe.warm_start) and (tasks := plan.warm_start_tasks):
        tokens["warm start"] = warm.count(len(tasks)) * warm.best_of * warm.max_tokens
        checkpoints += warm.checkpoints(len(tasks), recipe.checkpoints.every)
    if (distil := recipe.distil) and (tasks := plan.train_tasks):
        each = fmean(map(turns, tasks)) + distil.single_turn_share + (not distil.on_policy)
        tokens["distil"] = distil.count(len(tasks)) * each * distil.max_tokens
        checkpoints += distil.checkpoints(len(tasks), recipe.checkpoints.every)
    if dev := sum(replies(task, ["full", "sharded"]) for task in plan.dev_tasks):
        tokens["development"] = (1 + checkpoints) * dev * measuring.max_tokens
    test = len(plan.stages) * sum(replies(task, [*measuring.views]) for task in plan.test_tasks)
    test += sum(replies(task, [*measuring.baselines]) for task in plan.sharded(plan.test_tasks))
    return tokens | {"measuring": test * measuring.samples * measuring.max_tokens}


def short(count: float) -> str:
    for scale, name in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= scale:
            return f"{count / scale:.2f}{name}"
    return f"{count:.0f}"
