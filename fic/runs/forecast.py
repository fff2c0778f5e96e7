"""The time that a run has left: the work ahead, at the pace that this process has seen so far."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fic.config.settings import Training


@dataclass
class Work:
    """Something that a run does many times. `size` sets it beside work of its kind, as a count of replies."""

    size: float
    times: float = 0
    seconds: float = 0

    @contextmanager
    def timed(self, times: float = 1) -> Iterator[None]:
        started = time.monotonic()
        yield
        if times and self.size:
            self.times, self.seconds = self.times + times, self.seconds + time.monotonic() - started


def _seconds(ahead: Sequence[tuple[Work, float]]) -> float:
    """To do each so many times. What has not been timed yet goes at the pace of the others."""
    done = sum(work.times * work.size for work, _ in ahead)
    pace = sum(work.seconds for work, _ in ahead) / done if done else math.nan
    return sum(
        times * (work.seconds / work.times if work.times else pace * work.size)
        for work, times in ahead
        if times and work.size
    )


class Stage:
    def __init__(self, settings: Training, items: int, replies: float) -> None:
        """One of its rollouts takes so many `replies`."""
        self.settings, self.conversations = settings, settings.count(items)
        self.rollout, self.update = Work(replies), Work(settings.batch)


@dataclass(frozen=True)
class Forecast:
    """It leaves out the export and lm-eval."""

    stages: dict[str, Stage]
    """In their order, by the name under which each is measured."""
    test: Work
    """Measuring one stage."""
    dev: Work
    """Measuring one checkpoint."""
    every: int

    def seconds_left(self, name: str, step: int) -> float:
        """After so many updates of that stage, and their checkpoint. NaN until there is a pace."""
        names = list(self.stages)
        later = names[names.index(name) :]
        generating: list[tuple[Work, float]] = [(self.test, len(later))]
        learning: list[tuple[Work, float]] = []
        checkpoints = 0
        for each, stage in self.stages.items():
            batch, per_round = stage.settings.batch, stage.settings.round
            updates = math.ceil(stage.conversations / batch)
            done = min(step, updates) if each == name else 0 if each in later else updates
            played = math.ceil(done * batch / per_round) * per_round
            generating.append((stage.rollout, max(0, stage.conversations - played)))
            learning.append((stage.update, updates - done))
            if done < updates:
                checkpoints += math.ceil(updates / self.every) - done // self.every
        return _seconds([*generating, (self.dev, checkpoints)]) + _seconds(learning)
