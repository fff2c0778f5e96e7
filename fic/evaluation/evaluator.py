"""Measuring a model: play the conversations that a folder lacks, store each as it ends, and write results."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fic.config.settings import Eval
from fic.conversation.loop import Player, each
from fic.conversation.views import SINGLE_TURN
from fic.core.errors import Fault, FicError
from fic.core.records import JUDGE
from fic.core.seeds import derive, digest
from fic.data.items import Form, Item
from fic.evaluation.gap import gap_rows
from fic.evaluation.report.command import report
from fic.models.named import Measured
from fic.runs import distributed
from fic.runs.conversations import Conversation, Conversations, Key
from fic.runs.divergences import chosen, copy_divergences, write_divergences
from fic.runs.findings import write_findings
from fic.runs.progress import Progress, log
from fic.runs.ranks import rank, whose, world
from fic.runs.results import DevScore, Results


@dataclass(frozen=True)
class Checkpoint:
    """A trained model, and how it was chosen."""

    load: Callable[[bool], Awaitable[Measured]]
    """With its teacher, or without. All ranks call it together."""
    chosen: dict[str, str]
    """The checkpoint of each stage so far. This one is the last."""
    dev: list[DevScore]
    rejected: str | None


class Evaluator:
    def __init__(
        self,
        items: Sequence[Item],
        stages: Sequence[str],
        settings: Eval,
        seed: int,
        folder: Path,
        store: Path | None = None,
        uses_labels: bool = False,
        sources: Sequence[Path] = (),
    ) -> None:
        """`store` holds the conversations, if `folder` does not. `sources` are never written over."""
        self.stages, self.settings, self.seed, self.folder = stages, settings, seed, folder
        self.uses_labels, self.sources = uses_labels, list(sources)
        for view, count in Counter(view for item in items for view in item.missing_views()).items():
            log.warning("%d of %d items have no %s view.", count, len(items), view)
        self.wanted = self._wanted(items)
        if not self.wanted:
            raise FicError(f"No test item has the view {' or '.join(settings.views)}. Name another.")
        self.stored = Conversations(store or folder, self.wanted)
        self.with_divergences = chosen(self.wanted, settings.divergences)
        if self.stored.unwanted:
            log.warning(
                "%d stored conversations are of other items or settings, and move to set_aside.jsonl.",
                self.stored.unwanted,
            )
        if not store and (self.stored.unwanted or any(map(self.missing, stages))):
            distributed.first(partial(Results(rows=[], finished=False).write, folder))  # its rows are stale

    def _wanted(self, items: Sequence[Item]) -> dict[Key, tuple[Item, Form]]:
        wanted = {}
        for item in items:
            task, content = item.task, digest(item.task.record())[:16]
            for stage, form in ((s, f) for s in self.stages for f in item.forms(s)):
                for sample in range(item.samples(self.settings.samples)):
                    key = Key(
                        stage,
                        task.family,
                        form.view,
                        task.task_id,
                        sample,
                        content,
                        item.protocol(form),
                        form.name,
                    )
                    wanted[key] = item, form
        views = list[str]([*self.settings.views, *self.settings.baselines, "full", "multi_turn", JUDGE])
        return {
            k: wanted[k]
            for k in sorted(wanted, key=lambda k: (self.stages.index(k.stage), views.index(k.view)))
        }

    def missing(self, stage: str) -> list[Key]:
        return [key for key in self.wanted if key.stage == stage and key not in self.stored.held]

    def share_missing(self, stage: str) -> float:
        """Over the last stage's conversations. With its baselines, the base model's may be above 1."""
        return len(self.missing(stage)) / max(1, sum(key.stage == self.stages[-1] for key in self.wanted))

    def conversations(self) -> list[Conversation]:
        return [self.stored.held[key] for key in self.wanted if key in self.stored.held]

    async def evaluate(self, stage: str, model: Measured | Checkpoint) -> Results:
        """Measure what is missing of `stage`, and write the results of all stages so far."""
        if not self.missing(stage):
            log.info("measure %s: finished earlier", stage)
        elif isinstance(model, Checkpoint):
            await self._measure_checkpoint(stage, model)
        else:
            await self.measure(stage, model)
        errors = [c.error for c in self.conversations() if c.stage == stage and c.view != JUDGE]
        finished = stage == self.stages[-1] and not all(errors)
        with distributed.together():
            results = Results(
                rows=gap_rows(self.conversations()), uses_labels=self.uses_labels, finished=finished
            )
        if isinstance(model, Checkpoint):
            results.checkpoints, results.dev = model.chosen, model.dev
            results.rejected = model.rejected if finished else None
        distributed.first(partial(write_findings, self.folder, self.conversations(), self.sources))
        distributed.first(partial(results.write, self.folder))
        if all(errors):
            raise FicError(
                f"All {len(errors)} conversations of the {stage} model were lost to faults, so nothing was "
                f"measured. The same command asks again. The first: {errors[0]}"
            )
        return results

    def report(self) -> None:
        distributed.first(partial(report, [self.folder]))

    async def _measure_checkpoint(self, stage: str, checkpoint: Checkpoint) -> None:
        """If an earlier stage chose it too, its conversations need not be played again."""
        same = next(name for name, chosen in checkpoint.chosen.items() if chosen == checkpoint.chosen[stage])
        for key in self.missing(stage)[rank() :: world()]:
            if (played := self.stored.held.get(key._replace(stage=same))) and not played.error:
                copy_divergences(self.folder, played.key, key)
                self.stored.add(played.model_copy(update={"stage": stage}))
        self.stored.merge()
        if keys := self.missing(stage):
            with_teacher = any(
                key in self.with_divergences or self.wanted[key][0].needs_teacher for key in keys
            )
            await self.measure(stage, await checkpoint.load(with_teacher))

    async def measure(self, stage: str, model: Measured) -> None:
        # The longest first, so that the batch does not end on a few long conversations.
        keys = sorted(self.missing(stage), key=lambda k: (k.view in SINGLE_TURN, -self.wanted[k][1].turns))
        if done := sum(key.stage == stage for key in self.stored.held):
            log.info("measure %s: resumed with %d conversations stored", stage, done)
        mine = keys[rank() :: world()]
        replies = sum(max(1, self.wanted[key][1].turns) for key in mine)
        with Progress(f"measure {stage}, replies{whose()}", replies) as bar:
            one = partial(self._play, model, Player(model, self.settings.sampling, bar.advance))
            await distributed.each_rank(lambda: each(one, mine), self.folder)
        self.stored.merge()
        if errors := [c.error for key in keys if (c := self.stored.held[key]).error]:
            log.warning(
                "%d conversations were lost to faults; the same command asks again. The first: %s",
                len(errors),
                errors[0],
            )

    async def _play(self, model: Measured, player: Player, key: Key) -> None:
        item, form = self.wanted[key]
        # Every stage and view of an item draws the same random numbers, which pairs them more closely.
        trial = await item.trial(form, derive(self.seed, key.task_id, key.sample), player)
        played = Conversation.of(
            key, trial.transcript, shards=trial.shards, counts=trial.counts, findings=trial.findings
        )
        if not played.error:
            base = self.stored.held.get(key._replace(stage="base"))
            try:
                reply = base.messages[-1] if base and not base.error else None
                played.measures = await item.measures(trial.transcript, model, reply)
            except Fault as fault:
                played.error = str(fault)
        if (
            key in self.with_divergences
            and not played.error
            and (found := model.divergences(trial.transcript))
        ):
            write_divergences(self.folder, key, played.messages, found)
        self.stored.add(played)
