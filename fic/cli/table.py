"""The command `fic table`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def table(
    name: Annotated[
        str,
        Argument(
            metavar="NAME",
            help="gap, recovery, retention, benchmarks, conversation, ablations, baselines, or a YAML file.",
        ),
    ],
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Runs, or folders with runs below them.")],
    format: Annotated[str, Option(help="markdown, csv or latex.")] = "markdown",
    reference: Annotated[
        Path | None, Option(help="The runs that ablations are set against. Default: the longest warm start.")
    ] = None,
) -> None:
    """A paper-style table, with seeds pooled, beside the published figures."""
    from fic.stages import tables

    print(tables.table(name, folders, format, reference), end="")
