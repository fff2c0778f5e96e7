"""How many replies a run generates, and how many tokens if every reply runs to its limit."""

from collections.abc import Sequence
from statistics import fmean

from fic.config.settings import Distil
from fic.conversation.views import SINGLE_TURN
from fic.core.records import LOGS, Task
from fic.planning.plan import Plan
from fic.runs.forecast import Forecast, Stage, Work
from fic.suites.teacher_check import to_check_on

USUAL_SHARDS = 5
"""Assumed of a task that a model has yet to shard."""


def _replies(plan: Plan, task: Task, views: Sequence[str]) -> int:
    if audit := plan.audits.get(task.family):
        return sum(form.turns for form in audit.forms(task))
    if task.family == LOGS:
        return 1
    return sum(1 if view in SINGLE_TURN else len(task.shards) or USUAL_SHARDS for view in views)


def _rollout_replies(plan: Plan, distil: Distil) -> float:
    """The mean in one rollout, with all the tries that a checked teacher has."""

    def turns(task: Task) -> float:
        audit = plan.audits.get(task.family)
        replies = _replies(plan, task, ["sharded"]) / (len(audit.forms(task)) if audit else 1)
        if audit and distil.failures_only:
            return replies * (1 + distil.best_of)
        each_turn = audit or distil.every_turn or (task.family != LOGS and plan.brief(task).open_ended)
        return replies + (0 if distil.on_policy else replies if each_turn else 1)

    return fmean(map(turns, plan.train_tasks)) + distil.single_turn_share


def _finding_tokens(plan: Plan, distil: Distil) -> float:
    """To audit the suites' training items, and to check their teacher."""
    measuring, tasks = plan.recipe.eval, [task for task in plan.train_tasks if task.family in plan.audits]
    audited = sum(_replies(plan, task, []) for task in tasks) * measuring.samples
    checked = len(to_check_on(plan.data, plan.audits)) * _rollout_replies(plan, distil)
    return audited * measuring.max_tokens + checked * distil.max_tokens


def _dev_replies(plan: Plan) -> int:
    return sum(_replies(plan, task, ["full", "sharded"]) for task in plan.dev_tasks)


def _test_replies(plan: Plan) -> int:
    """At one stage, for one sample."""
    return sum(_replies(plan, task, plan.recipe.eval.views) for task in plan.test_tasks)


def forecast_of(plan: Plan) -> Forecast:
    recipe, stages = plan.recipe, dict[str, Stage]()
    if (warm := recipe.warm_start) and (tasks := plan.warm_start_tasks):
        stages["warm_start"] = Stage(warm, len(tasks), warm.best_of)
    if (distil := recipe.distil) and (tasks := plan.train_tasks):
        stages["trained"] = Stage(distil, len(tasks), _rollout_replies(plan, distil))
    test = Work(_test_replies(plan) * recipe.eval.samples)
    return Forecast(stages, test, Work(_dev_replies(plan)), recipe.checkpoints.every)


def generated_tokens(plan: Plan) -> dict[str, float]:
    """By the part of the run. Replies of a user, a judge or lm-eval are not counted."""
    recipe, measuring = plan.recipe, plan.recipe.eval
    tokens, checkpoints = dict[str, float](), 0
    if (warm := recipe.warm_start) and (tasks := plan.warm_start_tasks):
        tokens["warm start"] = warm.count(len(tasks)) * warm.best_of * warm.max_tokens
        checkpoints += warm.checkpoints(len(tasks), recipe.checkpoints.every)
    if (distil := recipe.distil) and (tasks := plan.train_tasks):
        if distil.failures_only:
            tokens["find"] = _finding_tokens(plan, distil)
        tokens["distil"] = distil.count(len(tasks)) * _rollout_replies(plan, distil) * distil.max_tokens
        checkpoints += distil.checkpoints(len(tasks), recipe.checkpoints.every)
    if dev := _dev_replies(plan):
        tokens["development"] = (1 + checkpoints) * dev * measuring.max_tokens
    if plan.search:
        tokens["grpo"] = len(plan.search.tasks) * measuring.budget * measuring.max_tokens
    test = len(plan.stages) * _test_replies(plan)
    test += sum(_replies(plan, task, measuring.baselines) for task in plan.sharded(plan.test_tasks))
    return tokens | {"measuring": test * measuring.samples * measuring.max_tokens}


def short(count: float) -> str:
    for scale, name in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= scale:
            return f"{count / scale:.2f}{name}"
    return f"{count:.0f}"
