"""Downloading all that a run opens, on a machine that need not be able to run it."""

from contextlib import aclosing
from pathlib import Path
from tempfile import TemporaryDirectory

from fic.config.settings import Recipe
from fic.models.roles import Roles
from fic.planning.checks import make_plan


def without_sandbox(recipe: Recipe) -> Recipe:
    """For checks that grade nothing. A login node's sandbox says nothing of a compute node's."""
    return recipe.model_copy(update={"grading": recipe.grading.model_copy(update={"sandbox": "none"})})


async def fetch(recipe: Recipe) -> None:
    """The small files come first, so that a mistake or a gated model shows before any weights download."""
    async with aclosing(Roles(recipe)) as roles:
        with TemporaryDirectory() as scratch:
            await make_plan(without_sandbox(recipe), roles, Path(scratch))
        models = [files for model in roles.models.values() if (files := model.weight_files())]
    if served := [server.model for server in recipe.servers.values() if server.model]:
        from fic.models.source import locate

        models += map(locate, served)
    if recipe.retention.tasks:
        from fic.evaluation.lm_eval import harness

        harness.fetch(recipe.retention)
    for files in models:
        files.weights()
