"""The folders that a report is about, and the models in them that it sets side by side."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fic.core.errors import FicError
from fic.core.records import LM_EVAL
from fic.evaluation.tables.folders import runs_under
from fic.runs.folder import FOUND, check_whole, earlier
from fic.runs.results import Results, Row, results_so_far


@dataclass(frozen=True)
class Run:
    name: str
    folder: Path
    provenance: dict[str, Any]
    results: Results

    @property
    def model(self) -> str:
        return str(self.provenance["model"])

    @cached_property
    def rows(self) -> list[Row]:
        """Those of conversations, without lm-eval's."""
        return [row for row in self.results.rows if row.view != LM_EVAL]

    @cached_property
    def benchmarks(self) -> list[Row]:
        return [row for row in self.results.rows if row.view == LM_EVAL]

    @cached_property
    def stages(self) -> list[str]:
        return list(dict.fromkeys(row.stage for row in self.rows))

    @cached_property
    def audits(self) -> list[str]:
        """The suites and chat logs, which have metrics of their own."""
        return list(dict.fromkeys(r.task for r in self.rows if r.view == "multi_turn" and r.task != "all"))

    @cached_property
    def families(self) -> list[str]:
        return list(dict.fromkeys(r.task for r in self.rows if r.task not in ("all", *self.audits)))

    @cached_property
    def view(self) -> str:
        """The view that stands for the conversation: `sharded`, or the nearest that was measured."""
        views = [row.view for row in self.rows if row.task in self.families and row.view != "full"]
        return min(views, key=lambda view: (view != "sharded", view == "concat"), default="sharded")

    def view_of(self, task: str) -> str:
        return "multi_turn" if task in self.audits else self.view


@dataclass(frozen=True)
class Subject:
    """A model at one stage of a run."""

    label: str
    run: Run
    stage: str
    colour: int = 0
    """The same in every plot. 0 is grey."""

    @cached_property
    def rows(self) -> list[Row]:
        return [row for row in self.run.rows if row.stage == self.stage]

    def find(self, metric: str, view: str, task: str = "all") -> Row | None:
        return self.run.results.find(stage=self.stage, task=task, view=view, metric=metric)


def _names(folders: Sequence[Path]) -> list[str]:
    """The shortest ends of the paths that tell them apart."""
    for count in range(1, max(len(folder.parts) for folder in folders) + 1):
        names = ["/".join(folder.parts[-count:]) for folder in folders]
        if len(set(names)) == len(names):
            break
    return names


def _provenance(folder: Path) -> dict[str, Any]:
    """`found/` has that of its run, but tests on the training items and runs no lm-eval."""
    place = folder.resolve()
    if (own := earlier(folder)) or place.name != FOUND or not (run := earlier(place.parent)):
        return own
    audited = [source for source in run.get("data", {}).get("train", ()) if source["suite"]]
    return run | {"data": {"test": audited}, "recipe": run.get("recipe", {}) | {"retention": {}}}


def _runs_at(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise FicError(f"There is no folder {folder}. Name one that `fic run`, `eval` or `audit` wrote.")
    if not (found := [folder] if _provenance(folder) else list(runs_under(folder))):
        raise FicError(
            f"{folder} holds no provenance.json at any depth. Name a run, eval or audit, or its parent."
        )
    return found


def _open(name: str, folder: Path) -> Run:
    check_whole(folder, provenance := _provenance(folder))
    return Run(name, folder, provenance, results_so_far(folder))


def open_runs(folders: Sequence[Path]) -> list[Run]:
    """Each folder is a run, or has runs below it. One that is named twice counts once."""
    if not folders:
        raise FicError("A report needs at least one folder.")
    distinct = {run.resolve(): run for folder in folders for run in _runs_at(folder)}
    return list(map(_open, _names(list(distinct)), distinct.values()))


def subjects(runs: Sequence[Run]) -> list[Subject]:
    """Every stage of every run. A base model that repeats an earlier run's is shown once."""
    if len(runs) == 1:
        run, *_ = runs
        colours = {"base": int(len(run.stages) == 1), "warm_start": 2}
        return [Subject(stage, run, stage, colours.get(stage, 1)) for stage in run.stages]
    bases: list[tuple[str, list[Row]]] = []
    found = []
    # A last stage has the colour of its run's training curves.
    spare_colours = itertools.count(len(runs) + 1)
    for colour, run in enumerate(runs, 1):
        for stage in run.stages:
            subject = Subject(f"{run.name}: {stage}", run, stage)
            if stage == run.stages[-1]:
                label = subject.label if len(run.stages) > 2 else run.name
                found.append(replace(subject, label=label, colour=colour))
            elif stage != "base":
                found.append(replace(subject, colour=next(spare_colours)))
            elif (run.model, subject.rows) not in bases:
                found.append(replace(subject, colour=next(spare_colours) if bases else 0))
                bases.append((run.model, subject.rows))
    return [replace(s, label="base") if len(bases) == 1 and not s.colour else s for s in found]
