"""The one file reader: JSON, JSON Lines, YAML, CSV, TSV, XLSX and Parquet, as records with their place."""

import gzip
import json
import math
import re
import zlib
from collections.abc import Iterable, Iterator
from datetime import date, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import IO, Any

from fic.config.yaml_files import SUFFIXES as YAML
from fic.config.yaml_files import yaml_values
from fic.core.errors import FicError
from fic.data.readers.tables import read_table
from fic.data.readers.workbooks import SUFFIXES as WORKBOOKS
from fic.data.readers.workbooks import read_workbook, sheet_of

Located = tuple[str, dict[str, Any]]
"""Where a record stands, as a message would say it, and the record."""

MAX_RECORD = 64 * 2**20
MAX_DEPTH = 64
TEXT_TABLES = (".csv", ".tsv")
TABLES = (*TEXT_TABLES, *WORKBOOKS)

_PROSE = re.compile(r"[^\W\d]{2}\W? \S+ \S|[\u3040-\u9fff]{6}")


def read_records(path: Path) -> Iterator[Located]:
    """Each record of a file, after its place: `FILE, line N`, `FILE, row N` or `FILE, item N`."""
    try:
        yield from checked(str(path), _values(path))
    except FileNotFoundError:
        raise FicError(f"{path}: no such file. Check the path.") from None
    except UnicodeDecodeError:
        raise FicError(f"{path} is not UTF-8 text. Save it as UTF-8, in JSON, JSON Lines or CSV.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FicError(f"{path} is cut short or is not gzip ({error}). Copy it again.") from None
    except OSError as error:
        raise FicError(f"{path} cannot be read: {error.strerror or error}. Name a readable file.") from None


def _values(path: Path) -> Iterator[tuple[str, Any]]:
    if sheet := sheet_of(path):
        return read_workbook(*sheet)
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers") and path.exists():
        raise FicError(f"{path} is a kind of spreadsheet that fic does not read. Save it as XLSX or CSV.")
    return _parquet(path) if path.suffix.lower() == ".parquet" else _text(path)


def checked(name: str, values: Iterable[tuple[str, Any]]) -> Iterator[Located]:
    """The values, provided that there are some and that each is a record within the limits."""
    empty = True
    for where, value in values:
        if not isinstance(value, dict):
            raise FicError(
                f"{where} is not a record: {json.dumps(value, default=str):.40}. Write each as {{...}}."
            )
        _check_limits(where, value)
        empty = False
        yield where, value
    if empty:
        raise FicError(f"{name} is empty: it holds no records. Add some, or name another file.")


def numbered(name: str, values: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"{name}, item {number}", value) for number, value in enumerate(values, 1))


def unpacked(where: str, key: str, value: Any) -> Any:
    """A list or object that may be stored as JSON text, as it must be in a table's cell."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    where = f"{where}, '{key}'"
    value = _parse(where, value)
    _check_limits(where, value)
    return value


def structure(value: Any) -> Any:
    """`unpacked`, for a value that may as well be prose that starts with a bracket."""
    try:
        return unpacked("", "", value)
    except FicError:
        return value


def prose(value: Any) -> str | None:
    """The first text of a few words in a value, however deep. Ids, names and dates have none."""
    if isinstance(value, list | dict):
        return next(filter(None, map(prose, value.values() if isinstance(value, dict) else value)), None)
    return value if isinstance(value, str) and _PROSE.search(value[:500]) else None


def unpadded(value: Any) -> Any:
    """Without the nulls with which a columnar format gives every object the keys of all the others."""
    if isinstance(value, list):
        return [unpadded(item) for item in value]
    if isinstance(value, dict):
        return {key: unpadded(item) for key, item in value.items() if not _null(item)}
    return str(value) if isinstance(value, date | time | Decimal) else value


def _null(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _too_large(where: str) -> FicError:
    return FicError(f"{where} is over the limit of {MAX_RECORD >> 20} MiB a record. Shorten or remove it.")


def _too_deep(where: str) -> FicError:
    return FicError(f"{where} is nested over the limit of {MAX_DEPTH} levels. Flatten or remove it.")


def _check_limits(where: str, record: Any) -> None:
    size, level = 0, [record]
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for value in level:
            if isinstance(value, str):
                try:
                    size += len(value.encode())
                except UnicodeEncodeError as error:
                    half = ascii(value[error.start])
                    raise FicError(f"{where} holds half a character, {half}. Remove it.") from None
            elif isinstance(value, dict):
                below += [*value, *value.values()]
            elif isinstance(value, list):
                below += value
        size += len(below)
        if size > MAX_RECORD:
            raise _too_large(where)
        if not below:
            return
        level = below
    raise _too_deep(where)


def _text(path: Path) -> Iterator[tuple[str, Any]]:
    name = path.name.lower()
    opener = gzip.open if name.endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        lines = _lines(path, file)
        if name.removesuffix(".gz").endswith(TEXT_TABLES):
            yield from read_table(path, lines, MAX_RECORD)
        elif name.removesuffix(".gz").endswith(YAML):
            yield from numbered(str(path), yaml_values(lines, str(path)))
        else:
            yield from _json(path, lines)


def _lines(path: Path, file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD + 1), ""), 1):
        if "\0" in line:
            raise FicError(f"{path}, line {number} holds a NUL byte. Save the file as UTF-8 text.")
        if len(line) > MAX_RECORD:
            if number > 1 or not line.lstrip().startswith("["):
                raise _too_large(f"{path}, line {number}")
            line += file.readline()  # a whole array on one line; its items are measured one by one
        yield line


def _json(path: Path, lines: Iterator[str]) -> Iterator[tuple[str, Any]]:
    """The first line tells a document from JSON Lines, since files of both kinds go by both names."""
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for start, first in filled:
        if first.lstrip().startswith("[") or first.strip() == "{":
            document = _parse(str(path), "\n" * (start - 1) + first + "".join(lines), whole_file=True)
            yield from numbered(str(path), document if isinstance(document, list) else [document])
            return
        for number, line in chain([(start, first)], filled):
            where = f"{path}, line {number}"
            yield where, _parse(where, line.rstrip())


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if record.setdefault(key, value) is not value:
            raise ValueError(f"the key '{key}' appears twice in one record")
    return record


# NaN is how Python's table libraries write an empty cell.
_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=lambda _: None)


def _parse(where: str, text: str, whole_file: bool = False) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise _too_deep(where) from None
    except json.JSONDecodeError as error:
        where += f", line {error.lineno}" if whole_file else ""
        raise FicError(
            f"{where} is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}). "
            "Mend it, or copy the file again if it was cut short."
        ) from None
    except ValueError as error:
        raise FicError(f"{where}: {error}. Mend it.") from None


def _parquet(path: Path) -> Iterator[tuple[str, Any]]:
    from pyarrow import ArrowException, parquet, struct

    with path.open("rb") as file:
        try:
            table = parquet.ParquetFile(file)
            kind = struct(table.schema_arrow)
            rows = (row for batch in table.iter_batches(batch_size=1024) for row in batch.to_pylist())
            for where, row in numbered(str(path), rows):
                yield where, _as_meant(where, unpadded(row), kind)
        except ArrowException as error:
            raise FicError(f"{path} is cut short or is not Parquet ({error}). Copy it again.") from None


def _as_meant(where: str, value: Any, kind: Any) -> Any:
    """Arrow gives its JSON type as text, a map as pairs, and the 32-bit 0.1 as 0.10000000149."""
    if isinstance(value, str):
        return _parse(where, value) if getattr(kind, "extension_name", "") == "arrow.json" else value
    if isinstance(value, dict):
        return {key: _as_meant(where, item, kind.field(key).type) for key, item in value.items()}
    if isinstance(value, list) and hasattr(kind, "item_type"):
        return {str(key): _as_meant(where, unpadded(item), kind.item_type) for key, item in value}
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [_as_meant(where, item, kind.value_type) for item in value]
    if isinstance(value, float) and kind == "float32":
        import numpy

        return float(str(numpy.float32(value)))
    return value
