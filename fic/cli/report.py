"""`fic report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fic


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Folders of runs, evals or audits.")],
    out: Annotated[
        Path | None,
        Option(help="The page; or one plot, as .svg, .png or .pdf. Default: report.html in the first DIR."),
    ] = None,
    plot: Annotated[
        str | None, Option(help="Which plot, by the name under it on the page. Default: the first.")
    ] = None,
) -> None:
    """Write one self-contained page: the answer, plots, training curves and transcripts."""
    print(fic.report(folders, out, plot))
