"""The training loop of every method: a round of rollouts, then the updates on it."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from fic.core.errors import FicError, Stopped
from fic.runs import distributed
from fic.runs.files import Journal
from fic.runs.forecast import Forecast
from fic.runs.progress import Progress, log
from fic.runs.results import DevScore
from fic.training import checkpoints
from fic.training.method import Method
from fic.training.rollouts import round_file, round_numbers, round_of
from fic.training.student import Student
from fic.training.trackers import Trackers


def learning_rate(peak: float, step: int, steps: int) -> float:
    rise = math.ceil(steps / 20)
    return peak * min((step + 1) / rise, (steps - step) / (steps - rise + 1))


def _status(losses: Mapping[str, float], dev: Mapping[str, DevScore]) -> str:
    terms = ", ".join(f"{term} {loss:.3g}" for term, loss in losses.items())
    return "; ".join(filter(None, [terms, *(f"dev {score}" for score in list(dev.values())[-1:])]))


async def train(
    student: Student,
    method: Method,
    folder: Path,
    every: int,
    trackers: Trackers,
    on_checkpoint: Callable[[int], Awaitable[None]],
    forecast: Forecast,
    dev: Mapping[str, DevScore],
) -> None:
    """Go on from the method's latest checkpoint to its end. Asked to stop, all ranks save the same update.

    `dev` holds the development scores, to which `on_checkpoint` adds.
    """
    name, settings, steps, terms = method.name, method.settings, method.updates, method.terms()
    store, metrics = folder / "checkpoints", Journal(folder / "metrics.jsonl")
    per_round = settings.round // settings.batch

    async def save(step: int) -> None:
        checkpoints.save(student, store, name, step, step == steps)
        await on_checkpoint(step)

    def note(line: dict[str, Any]) -> None:
        metrics.append(line)
        trackers.update(line)

    student.begin_stage()
    earlier = distributed.first(lambda: checkpoints.saved(store, name))
    done = checkpoints.restore(student, earlier[-1]) if earlier else 0
    distributed.first(
        lambda: metrics.rewrite([m for m in metrics if m["stage"] != name or m["step"] <= done])
    )
    if done:
        await on_checkpoint(done)
        if done == steps:
            return
        log.info("%s: resumed after update %d of %d", name, done, steps)

    work, latest = forecast.stages[method.stage], dict[str, float]()  # not every update has every term
    with Progress(f"{name}, updates", steps, done, "left in the run") as bar:
        for step in range(done, steps):
            index, place = divmod(step, per_round)
            try:
                distributed.first(partial(distributed.heed_stop, folder))
                if step == done or place == 0:
                    size = len(round_numbers(method, index))
                    with work.rollout.timed(0 if round_file(method, folder, index).exists() else size):
                        rollouts = await round_of(method, student, folder, index)
            except Stopped:
                if step > done and step % every:
                    await save(step)
                log.info("%s: stopped, and saved, after update %d of %d", name, step, steps)
                raise
            batch = rollouts[place * settings.batch : (place + 1) * settings.batch]
            if examples := [example for rollout in batch for example in rollout.examples]:
                rate = learning_rate(settings.learning_rate, step, steps)
                with work.update.timed():
                    losses = student.update(examples, terms, rate)
                latest |= losses
                tokens = sum(len(example.reply) for example in examples)
                line = {"stage": name, "step": step + 1, "rate": rate, "tokens": tokens, **losses}
                distributed.first(partial(note, line))
            if step + 1 == steps and not student.steps:
                causes = sorted({note for rollout in rollouts for note in rollout.notes})
                raise FicError(f"The {name} stage had nothing to learn from: {'; '.join(causes)}.")
            if saves := step + 1 == steps or (step + 1) % every == 0:
                with forecast.dev.timed():
                    await save(step + 1)
            left = forecast.seconds_left(method.stage, step + 1)
            bar.advance(left, _status(latest, dev), milestone=saves or step == done)
            await asyncio.sleep(0)  # lets Ctrl-C through
