"""Progress: a bar with the time left on a terminal, and plain lines in the log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

log = logging.getLogger("fic")
console = Console(stderr=True, markup=False, highlight=False, emoji=False)

SECONDS_BETWEEN_LINES = 30


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields a function to call after each unit of work."""
    columns = TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    started = logged = time.monotonic()
    # Rounds alternate between generating and updating, so the estimate must look far back.
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, speed_estimate_period=3600
    ) as bar:
        task = bar.add_task(title, total=total, completed=done)

        def advance() -> None:
            nonlocal logged
            bar.advance(task)
            now, count = time.monotonic(), int(bar.tasks[0].completed)
            if now - logged > SECONDS_BETWEEN_LINES:
                logged, left = now, (now - started) / (count - done) * (total - count)
                log.info("%s: %d of %d, about %s left", title, count, total, clock(left), extra={"bar": True})

        yield advance
    log.info("%s: %d done in %s", title, total - done, clock(time.monotonic() - started))
