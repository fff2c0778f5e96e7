"""The command `fic table`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fic.stages import tables


def table(
    name: Annotated[
        str, Argument(metavar="NAME", help=f"{', '.join(tables.shipped_tables())}, or a YAML file.")
    ],
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Runs, or folders with runs below them.")],
    format: Annotated[str, Option(help="markdown, csv or latex.")] = "markdown",
    reference: Annotated[
        Path | None, Option(help="The runs that ablations are set against. Default: the longest warm start.")
    ] = None,
) -> None:
    """A paper-style table, with seeds pooled, beside the published figures."""
    print(tables.table(name, folders, format, reference), end="")
