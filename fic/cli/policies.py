"""`fic policies`."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from fic.cli.commands import Keys, ModelName
from fic.stages.policies import write_policies
from fic.stages.recipes import build_recipe, parse_overrides
from fic.suites.policy import writing


def policies(
    model: ModelName,
    out: Annotated[Path, Option(help="The YAML file to write.")],
    keys: Keys = None,
    industries: Annotated[
        str | None, Option(help="Any industries, with commas between. Default: thirty built-in ones.")
    ] = None,
    count: Annotated[int, Option(min=1, help="Policies for each industry.")] = 10,
) -> None:
    """Have a model write policies for `fic audit policy --data`. The same command again resumes."""
    names = writing.industries() if industries is None else map(str.strip, industries.split(","))
    settings = build_recipe({"model": model}, parse_overrides(keys or []))
    written = asyncio.run(write_policies(settings, out, list(dict.fromkeys(filter(None, names))), count))
    print(f"{out}: {written}.", file=sys.stderr)
    if written.policies < written.wanted:
        print("The same command tries again for the rest, and so may a stronger model.", file=sys.stderr)
        raise Exit(1)
