"""The runs of a job and their estimated cost, with which `fic submit --print` opens."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fic.config.settings import Recipe
from fic.core.errors import FicError
from fic.planning.dry_run import unchecked_plan
from fic.planning.plan import Plan
from fic.planning.workload import generated_tokens, short

TOKENS_PER_GPU_SECOND = 1000


async def summary(runs: Mapping[Path, Recipe]) -> str:
    slurm, plans = next(iter(runs.values())).slurm, dict[str, Plan]()
    lines = [f"Runs: {len(runs)}. Nodes for each: {slurm.nodes}. GPUs on a node: {slurm.gpus or 0}."]
    tokens = {}
    try:
        for folder, recipe in runs.items():
            data = repr([recipe.data, recipe.trains, recipe.eval.limit, recipe.eval.probing])
            plans[data] = plans.get(data) or await unchecked_plan(recipe)
            tokens[folder] = sum(generated_tokens(replace(plans[data], recipe=recipe)).values())
    except FicError as error:  # a script can be printed anywhere
        lines.append(f"The cost is unknown. {error}")
    else:
        total = sum(tokens.values())
        lines.append(f"Cost: about {short(total)} generated tokens, if every reply runs to its limit.")
        if slurm.gpus:
            hours = total / TOKENS_PER_GPU_SECOND / 3600
            lines.append(
                f"That is {hours:,.1f} GPU-hours at an assumed {TOKENS_PER_GPU_SECOND} tokens a second."
            )
        lines.append("Updates, lm-eval, and the replies of a simulated user or a judge come on top.")
    for folder, recipe in runs.items():
        lines.append(
            f"  {folder}: {recipe.model}" + (f", {short(tokens[folder])} tokens" if folder in tokens else "")
        )
    return "\n".join(lines)
