"""The verb `fic.report`. It reads what runs have stored, and loads no model."""

from collections.abc import Sequence
from pathlib import Path

from fic.core.errors import FicError, suggest
from fic.evaluation.report.folders import open_runs
from fic.evaluation.report.plots import Plot
from fic.runs.files import atomic, refuse_foreign

_MARK = rb"\xc2\xb7 fic report</title>|(<dc:title>|Software\0|/Creator \()fic report"
"""In a page's title, or in an image's metadata."""


def _chosen(plots: dict[str, Plot], name: str | None) -> Plot:
    if not plots:
        raise FicError("There is nothing to plot, as no figure has been measured yet.")
    if name is not None and name not in plots:
        raise FicError(f"These runs have no plot '{name}'. {suggest(name, plots)}")
    return plots[name or next(iter(plots))]


def report(
    folders: str | Path | Sequence[str | Path], out: str | Path | None = None, plot: str | None = None
) -> Path:
    """Write one self-contained page over the folders, and give its path: by default report.html in the first.

    Each folder is a run, or has runs below it.
    Where `out` ends in .svg, .png or .pdf, it gets one plot instead: the first, or the one that `plot` names.
    """
    # Here, as matplotlib takes half a second that other commands need not spend.
    from fic.evaluation.report.drawing import UNDATED, draw
    from fic.evaluation.report.page import named_plots, page

    named = [Path(folders)] if isinstance(folders, str | Path) else list(map(Path, folders))
    runs = open_runs(named)
    path = Path(out) if out else named[0] / "report.html"
    kind = path.suffix.lower().lstrip(".")
    if path.is_dir():
        raise FicError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if kind in (*UNDATED, "html", "htm"):
        refuse_foreign(path, _MARK)
    if kind in UNDATED:
        image = draw(_chosen(named_plots(runs), plot), kind)
        with atomic(path) as scratch:
            scratch.write_bytes(image)
    elif plot is not None:
        raise FicError(f"A plot is written as an image. Name a file for it, such as --out {plot}.svg.")
    elif kind in ("html", "htm"):
        with atomic(path) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(page(runs))
    else:
        raise FicError(f"{path} must end in .html for the page, or in .svg, .png or .pdf for one plot.")
    return path
