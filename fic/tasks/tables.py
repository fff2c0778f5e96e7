"""CSV and TSV as spreadsheets save them: any usual separator, a title above the header, empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from fic.core.errors import FicError

SEPARATORS = ",;\t|"
SAMPLE_LINES = 200


def column_key(name: str) -> str:
    """One spelling for a column's name: `Task ID`, `taskId` and `task_id` are all `task_id`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def read_table(path: Path, lines: Iterator[str], max_cell: int) -> Iterator[tuple[str, dict[str, str]]]:
    csv.field_size_limit(max_cell)
    sample = list(islice(lines, SAMPLE_LINES))
    separator = max(SEPARATORS, key=lambda separator: _fit(sample, separator))
    width, _ = _usual_width(sample, separator)
    header: list[str] = []
    for where, cells in _rows(path, chain(sample, lines), separator):
        if header:
            yield where, _record(where, header, cells)
        elif _width(cells) >= width:  # narrower rows above the header are a title
            header = _header(where, cells)


def _width(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _usual_width(sample: list[str], separator: str) -> tuple[int, int]:
    """The commonest width of a row, and how many rows have it."""
    widths = Counter(filter(None, map(_width, _sampled(sample, separator))))
    return max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))


def _sampled(sample: list[str], separator: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(sample, delimiter=separator, skipinitialspace=True)
    except csv.Error:
        return  # reading the file in earnest reports it, with its line


def _fit(sample: list[str], separator: str) -> tuple[bool, int, int]:
    """csv.Sniffer is misled by cells of prose, so count the rows that come out equally long."""
    rows = [cells for cells in _sampled(sample, separator) if _width(cells)]
    lengths = Counter(map(len, rows))
    length, count = max(lengths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    first = next((cells for cells in rows if len(cells) == length), [])
    names = length > 1 and all(len(cell.split()) <= 5 for cell in first)
    return names, count, length


def _rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            if _width(cells):
                yield f"{path}, line {start}", cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise FicError(
            f"{path}, line {start} is not valid CSV ({error}). Put the cell in quotes and double the quotes "
            "inside it, or copy the file again if it was cut short."
        ) from None


def _header(where: str, cells: list[str]) -> list[str]:
    header = [column_key(cell) for cell in cells[: _width(cells)]]
    for name, count in Counter(header).items():
        if name and count > 1:
            raise FicError(f"{where}: the header names the column '{name}' twice. Rename one.")
    return header


def _record(where: str, header: list[str], cells: list[str]) -> dict[str, str]:
    if not _width(cells) <= len(header) <= len(cells):
        raise FicError(
            f"{where} has {len(cells)} cells, and the header has {len(header)}. Give each row every cell, "
            "and put quotes around a cell that holds the separator."
        )
    return {name: cell.strip() for name, cell in zip(header, cells, strict=False) if name}
