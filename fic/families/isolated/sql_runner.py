"""Runs a reference query and a reply's query on one database, and compares their rows."""

import json
import resource
import signal
import sqlite3
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

Column = tuple[Any, ...]

READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


def main() -> None:
    job = json.load(sys.stdin)
    with suppress(ValueError):  # the limit in force is lower already
        resource.setrlimit(resource.RLIMIT_AS, (job["memory"], job["memory"]))
    try:
        database = connect(job["database"])
        signal.setitimer(signal.ITIMER_REAL, job["seconds"])
        expected = database.execute(job["reference"]).fetchall()
    except sqlite3.Error as error:
        sys.exit(f"the reference query failed: {error}")
    print("ready", flush=True)
    # The alarm ends the process, so it stops a query even in the middle of one slow function.
    signal.setitimer(signal.ITIMER_REAL, job["seconds"])
    rows = database.execute(job["query"]).fetchmany(len(expected) + 1)
    if len(rows) == len(expected) and matches(columns(rows), columns(expected), job["ordered"]):
        print("passed")


def connect(uri: str) -> sqlite3.Connection:
    database = sqlite3.connect(f"{uri}?mode=ro", uri=True)
    database.text_factory = lambda raw: raw.decode(errors="replace")
    database.execute("PRAGMA temp_store = MEMORY")  # so that a large sort cannot fill the disk
    # A read-only connection could still ATTACH, or VACUUM INTO, another file.
    database.set_authorizer(lambda what, *_: sqlite3.SQLITE_OK if what in READING else sqlite3.SQLITE_DENY)
    return database


def columns(rows: Sequence[Sequence[Any]]) -> list[Column]:
    return [tuple(map(rounded, column)) for column in zip(*rows, strict=True)]


def rounded(value: Any) -> Any:
    """The last digits of a sum of floats depend on the order of its terms."""
    return float(f"{value:.10g}") if isinstance(value, float) and not value.is_integer() else value


def matches(got: list[Column], expected: list[Column], ordered: bool) -> bool:
    """Whether some order of the columns makes the rows equal."""
    if ordered or len(got) != len(expected):
        return Counter(got) == Counter(expected)

    def extends(chosen: list[Column], left: Counter[Column]) -> bool:
        if Counter(zip(*chosen, strict=True)) != Counter(zip(*expected[: len(chosen)], strict=True)):
            return False
        return not left or any(extends([*chosen, column], left - Counter([column])) for column in left)

    return extends([], Counter(got))


if __name__ == "__main__":
    main()
