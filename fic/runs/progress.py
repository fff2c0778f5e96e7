"""Progress: a bar with the time left on a terminal, and plain lines in the log."""

import logging
import math
import time
from collections.abc import Iterator
from datetime import timedelta

from rich import progress as bars
from rich.console import Console, RenderableType
from rich.text import Text

from fic.runs.ranks import rank

log = logging.getLogger("fic")
console = Console(stderr=True, markup=False, highlight=False, emoji=False)

SECONDS_BETWEEN_LINES = 30
TELLING_SHARE = 0.05
"""Many replies are generated at once, so the first to end say nothing of the pace."""


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class _Bar(bars.Progress):
    status = ""
    """Stands under the bar."""

    def get_renderables(self) -> Iterator[RenderableType]:
        yield from super().get_renderables()
        if self.status:
            yield Text(self.status)


class Progress:
    def __init__(self, title: str, total: int, done: int = 0, left: str = "left") -> None:
        """`left` follows the time that is left."""
        self.title, self.total, self.first, self.done, self.left = title, total, done, done, left
        self._bar = _Bar(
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

    def advance(self, seconds_left: float | None = None, status: str = "", milestone: bool = False) -> None:
        """Count one unit. Without `seconds_left`, the rest is taken to go as fast as it has so far.

        A `milestone` is always logged, and its line stays on a terminal too.
        """
        self.done += 1
        self.total = max(self.total, self.done)  # a view may take more turns than its task has shards
        now = time.monotonic()
        if seconds_left is None:
            seen, rest = self.done - self.first, self.total - self.done
            telling = seen >= TELLING_SHARE * (seen + rest)
            seconds_left = (now - self._started) / seen * rest if telling else math.nan
        left = "under way" if math.isnan(seconds_left) else f"about {clock(seconds_left)} {self.left}"
        self._bar.update(self._task, completed=self.done, total=self.total, description=left)
        self._bar.status = status
        if milestone or now - self._logged > SECONDS_BETWEEN_LINES:
            self._logged = now
            line = "; ".join(filter(None, [f"{self.title}: {self.done} of {self.total}, {left}", status]))
            log.info("%s", line, extra={} if milestone else {"bar": True})
