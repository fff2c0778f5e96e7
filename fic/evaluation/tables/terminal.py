"""A table as plain text that fits the terminal's width."""

import io
import shutil
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console

from fic.core.text import printable
from fic.evaluation.tables.formats import INTERVALS, figure_parts, headings
from fic.evaluation.tables.table import Table

GAP = 2


class _Column(NamedTuple):
    title: str
    cells: list[str]

    @property
    def width(self) -> int:
        """That at which no cell, and no word of the title, is folded."""
        lines = (line for cell in self.cells for line in cell.splitlines())
        return max(map(cell_len, [*self.title.split(), *lines]), default=0)


def _figure_columns(table: Table) -> Iterator[_Column]:
    """Each interval stands under its value. A column of which nothing was run is left out."""
    for column, figures in zip(table.columns, zip(*table.figures, strict=True), strict=True):
        if any(figures):
            cells = ["\n".join(figure_parts(figure, column.unit)).strip() for figure in figures]
            yield _Column(printable(column.title), cells)


def _groups(columns: Sequence[_Column], room: int) -> Iterator[list[_Column]]:
    """As many at a time as fit."""
    group: list[_Column] = []
    for column in columns:
        if group and sum(each.width + GAP for each in [*group, column]) > room:
            yield group
            group = []
        group.append(column)
    yield group


def _grid(labels: Sequence[_Column], figures: Sequence[_Column]) -> rich.table.Table:
    """Without the rows that have none of these figures."""
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, GAP - 1, 0, 0), pad_edge=False)
    for column in labels:
        grid.add_column(column.title, overflow="fold")
    for column in figures:
        grid.add_column(column.title, justify="right", overflow="fold", width=column.width)
    for row in zip(*(column.cells for column in [*labels, *figures]), strict=True):
        if any(row[len(labels) :]):
            grid.add_row(*row)
    return grid


def for_terminal(table: Table) -> str:
    """Labels that all rows share go above the table, and columns that do not fit go on below it."""
    out, width = io.StringIO(), shutil.get_terminal_size().columns
    console = Console(
        file=out, width=width, force_terminal=False, force_jupyter=False, markup=False, emoji=False
    )
    labels = [
        _Column(key.capitalize(), [printable(row[key]) for row in table.labels]) for key in headings(table)
    ]
    differing = [column for column in labels if len(set(column.cells)) > 1]
    console.print(printable(f"{table.title}. {table.caption}"))
    for column in (column for column in labels if column not in differing):
        console.print(f"{column.title}: {column.cells[0]}")
    room = width - min(sum(column.width + GAP for column in differing), width * 2 // 3)
    for group in _groups(list(_figure_columns(table)), room):
        console.print("", _grid(differing, group), sep="\n")
    console.print("", *(f"- {printable(note)}" for note in (INTERVALS, *table.notes)), sep="\n")
    return "".join(f"{line.rstrip()}\n" for line in out.getvalue().splitlines())
