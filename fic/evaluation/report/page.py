"""The page: it holds its plots, style, script and conversations, and may load nothing else."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import chain

from jinja2 import Environment, StrictUndefined

from fic.evaluation.report.answer import answer, differences
from fic.evaluation.report.curves import training_plots
from fic.evaluation.report.drawing import draw
from fic.evaluation.report.folders import Run, subjects
from fic.evaluation.report.plots import Plot, result_plots
from fic.evaluation.report.rows import Table, table
from fic.evaluation.report.transcripts import blocks
from fic.evaluation.wording import interval, value


def _asset(name: str) -> str:
    return (files("fic.evaluation.report") / name).read_text(encoding="utf-8")


def _image(plot: Plot) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(draw(plot)).decode()}"


def _tables(run: Run) -> list[Table]:
    """Every row. `all` is left out where it only repeats the one family."""
    tasks = dict.fromkeys(row.task for row in run.results.rows if row.task != "all" or len(run.families) > 1)
    return [table(task, (row for row in run.results.rows if row.task == task)) for task in tasks]


def named_plots(runs: Sequence[Run]) -> dict[str, Plot]:
    """In the order of the page."""
    return {plot.name: plot for plot in chain(*result_plots(subjects(runs)).values(), training_plots(runs))}


def page(runs: Sequence[Run]) -> Iterator[str]:
    """The HTML, piece by piece."""
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.filters |= {"value": value, "interval": interval, "image": _image, "tables": _tables}
    script = _asset("browser.js")
    return jinja.from_string(_asset("page.html.jinja")).generate(
        runs=runs,
        answers=[answer(run) for run in runs],
        differences=differences(runs),
        plots=result_plots(subjects(runs)),
        curves=training_plots(runs),
        blocks=blocks(runs),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
