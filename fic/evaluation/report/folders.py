"""The folders that a report is about, and the models in them that it sets side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fic.core.errors import FicError
from fic.core.records import LM_EVAL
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


def _open(name: str, folder: Path) -> Run:
    if not folder.is_dir():
        raise FicError(f"There is no folder {folder}. Name one that `fic run`, `eval` or `audit` wrote.")
    if not (provenance := _provenance(folder)):
        inner = min(folder.glob("*/provenance.json"), default=None)
        fix = f"Name the runs in it, such as {inner.parent}" if inner else "Name a folder that has one"
        raise FicError(f"{folder} holds no provenance.json, so it is no run, eval or audit. {fix}.")
    check_whole(folder, provenance)
    return Run(name, folder, provenance, results_so_far(folder))


def open_runs(folders: Sequence[Path]) -> list[Run]:
    """A folder that is named twice counts once."""
    if not folders:
        raise FicError("A report needs at least one folder.")
    distinct = {folder.resolve(): folder for folder in folders}
    return list(map(_open, _names(list(distinct)), distinct.values()))


def subjects(runs: Sequence[Run]) -> list[Subject]:
    """Every stage of one run. Of several: each last stage, after its base model unless that is a repeat."""
    if len(runs) == 1:
        run, *_ = runs
        colours = {"base": int(len(run.stages) == 1), "warm_start": 2}
        return [Subject(stage, run, stage, colours.get(stage, 1)) for stage in run.stages]
    bases: list[tuple[str, list[Row]]] = []
    found = []
    for colour, run in enumerate(runs, 1):
        base = Subject(f"{run.name}: base", run, "base", len(runs) + len(bases) if bases else 0)
        if len(run.stages) > 1 and (run.model, base.rows) not in bases:
            bases.append((run.model, base.rows))
            found.append(base)
        if run.stages:
            found.append(Subject(run.name, run, run.stages[-1], colour))
    return [replace(s, label="base") if len(bases) == 1 and not s.colour else s for s in found]
