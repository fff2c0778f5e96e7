"""A table as Markdown, CSV or LaTeX. Names and settings are users' text, and stay text in each."""

import csv
import io
import re
from collections.abc import Callable

from fic.evaluation.tables.layout import SCALES
from fic.evaluation.tables.pooling import Figure
from fic.evaluation.tables.table import FAULT_MARK, Table, described

INTERVALS = "Brackets hold 95% intervals, over items and, where there are several, over seeds."
_FORMS = {"percent": "z.1f", "points": "+z.1f", "ratio": "z.1f", "count": "z.0f", "plain": "z.3f"}
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*-`'"},  # after a line break, or doubled, each has a meaning
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    FAULT_MARK: r"\dag{}",
}


def figure_parts(figure: Figure | None, unit: str) -> tuple[str, str]:
    """The value and its interval."""
    if not figure:
        return "", ""
    value, low, high = (
        None if number is None else format(number * SCALES[unit], _FORMS[unit])
        for number in (figure.value, figure.low, figure.high)
    )
    interval = f"[{low}, {high}]" if figure.low != figure.high else ""
    return (value or "undefined") + FAULT_MARK * bool(figure.errors), interval


def headings(table: Table) -> list[str]:
    """The labels that say something: no empty one, and no flag where all rows have one protocol."""
    idle = {"protocol"} if len(table.protocols) == 1 else set()
    return [key for key in table.labels[0] if key not in idle and any(row[key] for row in table.labels)]


def _grid(table: Table, text: Callable[[str], str], cell: Callable[[str, str], str]) -> list[list[str]]:
    keys = headings(table)
    grid = [[text(title) for title in (*map(str.capitalize, keys), *(c.title for c in table.columns))]]
    for labels, figures in zip(table.labels, table.figures, strict=True):
        cells = [
            cell(*figure_parts(f, column.unit)) for f, column in zip(figures, table.columns, strict=True)
        ]
        grid.append([*(text(labels[key]) for key in keys), *cells])
    return grid


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()


def _markdown_text(text: str) -> str:
    """An underscore between letters is no emphasis, and is left as it is for those who read the source."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def markdown(table: Table) -> str:
    grid = _grid(table, _markdown_text, lambda value, interval: f"{value} {interval}".strip())
    widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    body = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in grid]
    head = f"**{_markdown_text(table.title)}.** {_markdown_text(table.caption)}".strip()
    notes = [f"- {_markdown_text(note)}" for note in (INTERVALS, *table.notes)]
    return "\n".join([head, "", *body, "", *notes]) + "\n"


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in _one_line(text))


def _latex_cell(value: str, interval: str) -> str:
    text = f"{value} {{\\scriptsize {interval}}}" if interval else value
    return text.replace("-", "$-$").replace(FAULT_MARK, _LATEX[FAULT_MARK])


def latex(table: Table) -> str:
    """For booktabs and adjustbox, which shrinks a table that is wider or taller than the page."""
    head, *body = (" & ".join(row) + r" \\" for row in _grid(table, _latex_text, _latex_cell))
    notes = " ".join(map(_latex_text, (INTERVALS, *table.notes)))
    lines = [
        r"% Needs \usepackage{booktabs,adjustbox}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex_text(f'{table.title}. {table.caption}')}}}",
        r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.75\textheight}",
        rf"\begin{{tabular}}{{{'l' * len(headings(table))}{'r' * len(table.columns)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{adjustbox}",
        rf"\par\smallskip{{\footnotesize\raggedright {notes}\par}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _csv_text(text: str) -> str:
    """A spreadsheet would run a cell that starts as a formula does."""
    return f"'{text}" if re.match(r"\s*[=+\-@]|[\t\r]", text) else text


def _csv_figure(figure: Figure | None, unit: str) -> list[object]:
    if not figure:
        return [None] * 5
    value, low, high = (
        None if number is None else round(number * SCALES[unit], 6) + 0.0
        for number in (figure.value, figure.low, figure.high)
    )
    return ["undefined" if value is None else value, low, high, figure.n, figure.errors]


def as_csv(table: Table) -> str:
    """It has no place for notes, so each row spells its protocol out."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    parts = [c.title + part for c in table.columns for part in ("", " low", " high", " items", " errors")]
    writer.writerow(map(_csv_text, [*table.labels[0], *parts]))
    for labels, figures in zip(table.labels, table.figures, strict=True):
        flag = labels["protocol"]
        texts = labels | {"protocol": f"{flag}: {described(table.protocols[flag])}"}
        cells = (_csv_figure(f, column.unit) for f, column in zip(figures, table.columns, strict=True))
        writer.writerow([*map(_csv_text, texts.values()), *(part for cell in cells for part in cell)])
    return out.getvalue()
