"""Progress: a bar with the time left on a terminal, and plain lines in the log."""

import logging
import math
import time
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from fic.runs.ranks import rank

log = logging.getLogger("fic")
console = Console(stderr=True, markup=False, highlight=False, emoji=False)

SECONDS_BETWEEN_LINES = 30
TELLING_SHARE = 0.05
"""Many replies are generated at once, so the first to end say nothing of the pace."""


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Progress:
    def __init__(self, title: str, total: int, done: int = 0) -> None:
        self.title, self.total, self.first, self.done = title, total, done, done
        self._bar = bars.Progress(
            bars.TextColumn(title, markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TextColumn("{task.description}"),
            console=console,
            transient=True,
            disable=not console.is_terminal or rank() > 0,
        )
        self._task = self._bar.add_task("", total=total, completed=done)

    def __enter__(self) -> "Progress":
        self._started = self._logged = time.monotonic()
        self._bar.start()
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        self._bar.stop()
        if not error:
            log.info(
                "%s: %d in %s", self.title, self.done - self.first, clock(time.monotonic() - self._started)
            )

    def advance(self, seconds_left: float | None = None) -> None:
        """Count one unit. Without `seconds_left`, the rest is taken to go as fast as it has so far."""
        self.done += 1
        self.total = max(self.total, self.done)  # a view may take more turns than its task has shards
        now = time.monotonic()
        if seconds_left is None:
            seen, rest = self.done - self.first, self.total - self.done
            telling = seen >= TELLING_SHARE * (seen + rest)
            seconds_left = (now - self._started) / seen * rest if telling else math.nan
        left = "under way" if math.isnan(seconds_left) else f"about {clock(seconds_left)} left"
        self._bar.update(self._task, completed=self.done, total=self.total, description=left)
        if now - self._logged > SECONDS_BETWEEN_LINES:
            self._logged = now
            log.info("%s: %d of %d, %s", self.title, self.done, self.total, left, extra={"bar": True})
