"""Tables as spreadsheets save them: any usual separator, a title above the header, empty rows."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from fic.core.errors import FicError

log = logging.getLogger("fic")

SEPARATORS = ",;\t|"
SAMPLE_LINES = 200
USUAL_COLUMNS = {
    "task_id",
    "question",
    "shards",
    "messages",
    "conversations",
    "conversation",
    "instruction",
    "mr",
}


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """One spelling for a column's name: `Task ID`, `taskId` and `task_id` are all `task_id`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def read_table(path: Path, lines: Iterator[str], max_cell: int) -> Iterator[tuple[str, dict[str, str]]]:
    csv.field_size_limit(max_cell)
    sample = list(islice(lines, SAMPLE_LINES))
    parsed = {separator: list(_sampled(sample, separator)) for separator in SEPARATORS}
    separator = max(parsed, key=lambda separator: _fit(parsed[separator]))
    return _records(
        islice(_rows(path, chain(sample, lines), separator), _title_rows(parsed[separator]), None)
    )


def read_rows(rows: Iterable[tuple[str, list[str]]]) -> Iterator[tuple[str, dict[str, str]]]:
    """The records of a table whose cells are already apart, so that none can have slipped a column."""
    filled = [(where, cells) for where, cells in rows if _width(cells)]
    start = _title_rows([cells for _, cells in filled[:SAMPLE_LINES]])
    return _records(iter(filled[start:]), ragged=False)


def _records(
    rows: Iterator[tuple[str, list[str]]], ragged: bool = True
) -> Iterator[tuple[str, dict[str, str]]]:
    for place, names in rows:
        header = _header(place, names[: _width(names)] if ragged else names)
        unnamed = {at for at, name in enumerate(header) if not name}
        for where, cells in rows:
            if cells == names:  # two tables were pasted together
                continue
            yield where, _record(where, header, cells)
            for at in [at for at in unnamed if re.search(r"[^\W\d]", cells[at])]:  # more than a row's number
                log.warning("%s: '%.30s' is in a column without a name, which is not read.", where, cells[at])
                unnamed.remove(at)


def _width(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _sampled(sample: list[str], separator: str) -> Iterator[list[str]]:
    try:
        yield from filter(_width, csv.reader(sample, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return  # reading the file in earnest reports it, with its line


def _commonest(sizes: Iterable[int]) -> tuple[int, int]:
    """How often the commonest size occurs, and that size; the larger one in a tie."""
    return max(((count, size) for size, count in Counter(sizes).items()), default=(0, 0))


def _title_rows(rows: list[list[str]]) -> int:
    """How many rows stand above the header: those narrower than the table, unless they name its columns."""
    _, usual = _commonest(map(_width, rows))
    wide = next((at for at, cells in enumerate(rows) if _width(cells) >= usual), 0)
    named = (at for at, cells in enumerate(rows[: wide + 1]) if USUAL_COLUMNS & set(map(column_key, cells)))
    return max(named, default=wide)


def _fit(rows: list[list[str]]) -> tuple[bool, int, int]:
    """csv.Sniffer is misled by cells of prose, so ask for a header of names and for rows of equal length."""
    header = rows[_title_rows(rows)] if rows else []
    names = len(header) > 1 and all(len(cell.split()) <= 5 for cell in header)
    return names, *_commonest(map(len, rows))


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
    header = [column_key(cell) for cell in cells]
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
