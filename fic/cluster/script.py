"""The job script for a set of runs."""

import os
import re
import shlex
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

import jinja2
import yaml

from fic.cluster.resources import requests
from fic.config.cluster import Slurm
from fic.config.formats import FORMAT
from fic.config.recipes import SHIPPED
from fic.config.settings import Recipe

TEMPLATES = SHIPPED.parent / "slurm"


def _directive(name: str, value: object) -> str:
    """sbatch reads its lines by rules of its own: quotes and backslashes count, and nothing is expanded."""
    text = str(value)
    if not re.fullmatch(r"[\w.,:@%/+=-]+", text):
        text = '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
    return f"--{name}" if value is True else f"--{name}={text}"


def _directives(slurm: Slurm, out: Path, runs: Collection[Recipe]) -> list[str]:
    options = {
        "job-name": re.sub(r"[^\w.-]+", "-", f"fic-{out.name}")[:64],
        "partition": slurm.partition,
        "account": slurm.account,
        "time": slurm.time,
        "nodes": slurm.nodes,
        "ntasks-per-node": 1,
        "gres": slurm.gpus and f"gpu:{slurm.gpus}",
        **requests(runs),
        "array": len(runs) > 1 and f"0-{len(runs) - 1}",
        "signal": f"B:USR1@{slurm.save_seconds}",
        "requeue": True,
        "open-mode": "append",
        **slurm.options,
    }
    return [_directive(name, value) for name, value in options.items() if value]


def _text(recipe: Recipe) -> str:
    keys = recipe.model_dump(mode="json", exclude_unset=True)
    return yaml.safe_dump({"format": FORMAT, **keys}, sort_keys=False)


def job_script(runs: Mapping[Path, Recipe], out: Path, summary: str = "") -> str:
    """The script holds its recipes, so that editing a file changes no job that is queued."""
    slurm = next(iter(runs.values())).slurm
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    os.umask(umask := os.umask(0o77))
    templates.filters["quote"] = lambda value: shlex.quote(str(value))
    return templates.get_template("job.sh.jinja").render(
        directives=_directives(slurm, out, runs.values()),
        runs={folder.absolute(): _text(recipe) for folder, recipe in runs.items()},
        summary=summary,
        slurm=slurm,
        directory=Path.cwd(),
        python=sys.executable,
        umask=f"{umask:03o}",
    )
