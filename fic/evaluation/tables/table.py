"""A table ready to be written: its labels, its figures, and the notes that qualify them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from fic.core.errors import FicError
from fic.evaluation.tables import layout
from fic.evaluation.tables.arms import Arm, find_arms, setting, spelt
from fic.evaluation.tables.cells import Study
from fic.evaluation.tables.definition import Column, Definition
from fic.evaluation.tables.folders import Keys, Run, find_runs
from fic.evaluation.tables.layout import Line
from fic.evaluation.tables.narrowing import Wanted, narrowed
from fic.evaluation.tables.pooling import Figure

FAULT_MARK = "†"


@dataclass(frozen=True)
class Table:
    """`labels` holds each row's text by heading, and `figures` each row's figure for each of `columns`."""

    title: str
    caption: str
    labels: list[dict[str, str]]
    columns: list[Column]
    figures: list[list[Figure | None]]
    protocols: dict[str, Keys]
    """By the flag that stands in `labels`."""
    notes: list[str]


def described(protocol: Keys) -> str:
    return ", ".join(setting(key, value) for key, value in protocol.items() if value is not None)


def _protocol_notes(protocols: dict[str, Keys]) -> Iterator[str]:
    (first, own), *others = protocols.items()
    if not others:
        yield f"Protocol: {described(own)}."
        return
    yield "The protocols differ, so compare only rows with the same flag."
    yield f"Protocol {first}: {described(own)}."
    for flag, other in others:
        changes = ", ".join(setting(key, value) for key, value in other.items() if value != own.get(key))
        is_variant = other.keys() >= own.keys()
        yield f"Protocol {flag}: {f'as {first}, but {changes}' if is_variant else described(other)}."


def _implied_notes(arms: Sequence[Arm]) -> list[str]:
    """What the rows have that leave out a setting which another row names."""
    named = dict.fromkeys((arm.model, key) for arm in arms for key in arm.named)
    implied: dict[str, dict[str, None]] = {}
    for (model, key), arm in product(named, arms):
        if arm.model == model and key in arm.settings and key not in arm.named:
            implied.setdefault(model, {})[setting(key, arm.settings[key])] = None
    texts = {model: ", ".join(settings) for model, settings in implied.items()}
    if len(set(texts.values())) == 1:
        return [f"Unless a row says otherwise: {next(iter(texts.values()))}."]
    return [f"Unless a row of {model} says otherwise: {text}." for model, text in texts.items()]


def _run_notes(runs: Sequence[Run], shown: Sequence[Arm], is_paired: bool) -> Iterator[str]:
    used = {run for arm in shown for run in arm.runs}
    for run in runs:
        if not run.results.finished:
            yield f"{run.folder} is not finished, and gives only the stages that it has measured."
        if run in used and run.results.errors:
            yield f"{FAULT_MARK} Faults lost {run.results.errors} conversations of {run.folder}, unscored."
        if run in used and is_paired and not run.cells:
            yield f"{run.folder} holds no conversations, so the paired cells that need them are empty."
    for arm in shown:
        seeds = [run.recipe.seed for run in arm.runs if arm.stage == "trained"]
        for seed in sorted({seed for seed in seeds if seeds.count(seed) > 1}):
            first, *later = (str(run.folder) for run in arm.runs if run.recipe.seed == seed)
            yield f"{', '.join(later)} repeats the training and seed of {first}, and is no further seed."


def _labels(line: Line, rows: Sequence[str], is_reference: bool) -> dict[str, str]:
    labels = {key: "" if line.keys[key] is None else spelt(line.keys[key]) for key in rows}
    labels["training"] += " (reference)" * is_reference
    if arm := line.arm:
        trained, tested = arm.runs[0].families("train"), arm.runs[0].families("test")
        if arm.stage != "base" and labels.get("task") in tested - trained:
            labels["task"] += " (transfer)"
    seeds = sorted({figure.seeds for figure in line.figures if figure and figure.seeds})
    return labels | {"seeds": " to ".join(map(str, dict.fromkeys(seeds[:1] + seeds[-1:])))}


def _flagged(lines: Sequence[Line]) -> list[Line]:
    """With its protocol's flag among each line's keys."""
    protocols = list({spelt(line.protocol): line.protocol for line in lines}.values())
    return [
        replace(line, keys=line.keys | {"protocol": f"P{protocols.index(line.protocol) + 1}"})
        for line in lines
    ]


def make_table(
    definition: Definition, folders: Sequence[Path], reference: Path | None, wanted: Wanted
) -> Table:
    """`reference` holds the runs that the definition's `training: reference` stands for."""
    contrasts = [c.less or c.over or {} for c in definition.columns]
    has_reference = any(contrast.get("training") == "reference" for contrast in contrasts)
    if reference and not has_reference:
        raise FicError(f"The table '{definition.title}' has no reference row. Leave the reference out.")
    runs = find_runs([*folders, *filter(None, [reference])])
    study = Study(find_arms(runs), find_runs([reference]) if reference else [])
    columns = layout.columns(definition, study.arms)
    lines = _flagged(layout.lines(definition, columns, study))
    if wanted:
        columns, lines = narrowed(definition, columns, lines, wanted)
    flags = {line.keys["protocol"]: line.protocol for line in lines}
    labels = []
    for line in lines:
        is_reference = bool(has_reference and line.arm and study.partner(line.arm, "reference") is line.arm)
        labels.append(_labels(line, definition.rows, is_reference) | {"protocol": line.keys["protocol"]})
    shown = list(dict.fromkeys(line.arm for line in lines if line.arm))
    notes = [*_implied_notes(shown), *_protocol_notes(flags), *_run_notes(runs, shown, any(contrasts))]
    if reference and not all(study.partner(arm, "reference") for arm in shown):
        notes.append(f"Rows whose model and protocol no run in {reference} shares have no reference.")
    if definition.published and not all(line.arm for line in lines):
        notes.insert(0, f"Published rows: {definition.published.source}")
    figures = [line.figures for line in lines]
    return Table(definition.title, definition.caption, labels, columns, figures, flags, notes)
