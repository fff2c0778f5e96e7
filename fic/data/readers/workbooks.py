"""A sheet of an Excel workbook as a table of text."""

import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from fic.core.errors import FicError, suggest
from fic.data.readers.tables import USUAL_COLUMNS, column_key, read_rows

log = logging.getLogger("fic")

SUFFIXES = (".xlsx", ".xlsm")
MAX_SIZE = 128 * 2**20
"""Bytes of XML in a workbook, all of whose cells are held as objects."""

Cells = dict[tuple[int, int], Any]


def sheet_of(path: Path) -> tuple[Path, str] | None:
    """The workbook and the sheet of `FILE.xlsx[:SHEET]`."""
    match = re.fullmatch(r"(.*\.xls[xm])(?::([^/]*))?", str(path), re.I)
    return (Path(match[1]), match[2] or "") if match else None


def read_workbook(path: Path, name: str) -> Iterator[tuple[str, dict[str, str]]]:
    sheet = _sheet(path, _open(path, data_only=False), name)
    cells = _filled(sheet)
    if formulas := [place for place, cell in cells.items() if cell.data_type == "f"]:
        results = _open(path, data_only=True)[sheet.title]
        for place in formulas:
            cells[place] = cell = results.cell(*place)
            if cell.value is None and cell.data_type == "n":
                raise FicError(
                    f"{path}, cell {cell.coordinate} holds a formula that was never calculated. "
                    "Open the file in a spreadsheet program, and save it."
                )
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    for (row, column), cell in cells.items():
        rows[row][column] = _text(cell)
    top = min(rows, default=0)
    for merged in sheet.merged_cells.ranges:  # such a cell belongs to each row that it spans
        for row in range(merged.min_row + 1, merged.max_row + 1):
            if row in rows and merged.min_row > top:
                rows[row][merged.min_col] = rows.get(merged.min_row, {}).get(merged.min_col, "")
    columns = sorted({column for _, column in cells})
    yield from read_rows(
        (f"{path}, row {row}", [rows[row].get(column, "") for column in columns]) for row in sorted(rows)
    )


def _open(path: Path, data_only: bool) -> Any:
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles that it passes over
        try:
            if sum(part.file_size for part in ZipFile(file).infolist()) <= MAX_SIZE:
                return openpyxl.load_workbook(file, data_only=data_only, keep_links=False)
        except Exception as error:  # openpyxl passes on those of zip and XML, with no common base
            raise FicError(
                f"{path} is cut short, has a password or is not XLSX ({error}). Save it again as XLSX."
            ) from None
    raise FicError(f"{path} unpacks to over the limit of {MAX_SIZE >> 20} MiB for XLSX. Save it as CSV.")


def _filled(sheet: Any) -> Cells:
    # `iter_rows` would make every cell up to the last one that has a style.
    return {place: cell for place, cell in sheet._cells.items() if cell.value is not None}


def _sheet(path: Path, book: Any, name: str) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name and name not in sheets:
        raise FicError(f"{path} has no sheet '{name}'. {suggest(name, sheets)}")
    if name:
        return sheets[name]
    ranks = {title: _likeness(sheet) for title, sheet in sheets.items() if _filled(sheet)}
    best = [title for title in ranks if ranks[title] == max(ranks.values())]
    if len(best) != 1:
        found = (
            f"several sheets: {', '.join(best)}. Name one, as in '{path}:{best[0]}'" if best else "no cells"
        )
        raise FicError(f"{path} has {found}.")
    if others := [title for title in ranks if title not in best]:
        log.warning("%s: the sheet '%s' is read, and not %s.", path, best[0], ", ".join(map(repr, others)))
    return sheets[best[0]]


def _likeness(sheet: Any) -> tuple[bool, bool, bool]:
    """How much a sheet is like the data, and not like notes on it."""
    cells = _filled(sheet)
    top = min(row for row, _ in cells)
    names = {column_key(str(cell.value)) for (row, _), cell in cells.items() if row < top + 10}
    table = all(len(set(lines)) > 1 for lines in zip(*cells, strict=True))
    return sheet.sheet_state == "visible", bool(names & USUAL_COLUMNS), table


def _text(cell: Any) -> str:
    """As the sheet shows it, but never rounded, and with a date in ISO's form."""
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, cell.number_format)
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case datetime() | time():
            return str(value).removesuffix(":00")
    return str(value).replace("_x000D_", "").replace("\r\n", "\n")


def _number(value: float, form: str) -> str:
    form = re.sub(r'"[^"]*"|\[[^\]]*\]|[\\_*].', "", form).partition(";")[0]
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}") * (100 if "%" in form else 1)
    whole, _, places = f"{number.normalize():f}".partition(".")
    if zeros := re.fullmatch(r"(0+)(?:\.(0+))?%?", form):
        whole, places = whole.zfill(len(zeros[1])), places.ljust(len(zeros[2] or ""), "0")
    return whole + f".{places}" * bool(places) + "%" * ("%" in form)
