"""Arms: one model, trained in one way and measured in one way, over its seeds.

An arm is named by its stages, and by each setting in which the arms of its model and protocol differ, unless
it has the default. The shortest warm start among them stands for the default length.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fic.config.schema import dotted
from fic.config.settings import Recipe
from fic.core.errors import FicError
from fic.evaluation.tables.folders import Keys, Run
from fic.runs.provenance import short
from fic.runs.results import Row

BASE, WARM_START, DISTILLATION = "base", "warm start alone", "distillation alone"
BOTH, LONGER, ONE_TURN = "warm start + distillation", "longer warm start", "one-turn fine-tuning"
METHODS = (BASE, WARM_START, DISTILLATION, BOTH, LONGER, ONE_TURN)

LENGTH, MULTI_TURN = "warm_start.conversations", "warm_start.multi_turn"
DEFAULTS = dotted(Recipe(model="").model_dump(mode="json")) | {"lora": True}
IN_WORDS = {
    "distil.divergence=reverse_kl": "reverse KL",
    "distil.divergence=forward_kl": "forward KL",
    "distil.divergence=jsd": "JSD",
    "distil.on_policy=true": "on-policy",
    "distil.on_policy=false": "off-policy",
    "lora=true": "LoRA",
    "lora=false": "all weights",
}

Address = frozenset[tuple[str, Any]]
"""The keys that tell a results row from the others of its stage."""


def address(keys: dict[str, Any]) -> Address:
    return frozenset((key, value) for key, value in keys.items() if value is not None)


def spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def setting(key: str, value: Any) -> str:
    text = f"{key}={spelt(value)}"
    return IN_WORDS.get(text, text)


@dataclass(frozen=True, eq=False)
class Arm:
    stage: str
    runs: Sequence[Run]
    implied: Keys
    """For each training key, the value that a name leaves out."""

    @property
    def model(self) -> str:
        return short(self.runs[0].recipe.model)

    @property
    def data(self) -> str:
        return " + ".join(dict.fromkeys(short(source.path) for source in self.runs[0].recipe.data.test))

    @property
    def protocol(self) -> Keys:
        return self.runs[0].protocol

    @cached_property
    def settings(self) -> Keys:
        return self.runs[0].training(self.stage)

    @property
    def method(self) -> str:
        if self.stage != "warm_start":
            return BASE if self.stage == "base" else BOTH if LENGTH in self.settings else DISTILLATION
        if not self.settings[MULTI_TURN]:
            return ONE_TURN
        return LONGER if self.settings[LENGTH] > self.implied[LENGTH] else WARM_START

    @cached_property
    def named(self) -> Keys:
        in_name = {MULTI_TURN} if self.stage == "warm_start" else set()
        return {k: v for k, v in self.settings.items() if v != self.implied[k] and k not in in_name}

    @property
    def training(self) -> str:
        details = ", ".join(setting(key, value) for key, value in self.named.items())
        labels = self.stage != "base" and all(run.results.uses_labels for run in self.runs)
        return self.method + f" ({details})" * bool(details) + ", in a run with labels" * labels

    @cached_property
    def rows(self) -> dict[Address, dict[int, tuple[Run, Row]]]:
        """By seed. Where two runs have measured the same thing with the same seed, the first counts."""
        found: dict[Address, dict[int, tuple[Run, Row]]] = defaultdict(dict)
        for run in self.runs:
            for row in run.results.rows:
                if row.stage == self.stage:
                    keys = row.model_dump(exclude={"stage", "value", "low", "high", "n", "errors"})
                    found[address(keys)].setdefault(run.recipe.seed, (run, row))
        return dict(found)


def _implied(settings: Sequence[Keys]) -> Keys:
    """For each key, the value that all share, or else the default."""
    implied = {}
    for key in {key for each in settings for key in each}:
        values = [each[key] for each in settings if key in each]
        implied[key] = values[0] if all(value == values[0] for value in values) else DEFAULTS.get(key)
    return implied | {LENGTH: min((each[LENGTH] for each in settings if LENGTH in each), default=None)}


def find_arms(runs: Sequence[Run]) -> list[Arm]:
    """In the order of a table. A stage that several runs share, as they all do the base, is one arm."""
    studies: dict[str, dict[str, tuple[str, list[Run]]]] = defaultdict(dict)
    for run in runs:
        groups = studies[spelt([short(run.recipe.model), run.protocol])]
        for stage in run.results.stages:
            groups.setdefault(spelt([stage, run.training(stage)]), (stage, []))[1].append(run)
    arms = []
    for groups in studies.values():
        implied = _implied([members[0].training(stage) for stage, members in groups.values()])
        found = [Arm(stage, members, implied) for stage, members in groups.values()]
        arms += sorted(found, key=lambda arm: (METHODS.index(arm.method), len(arm.named)))
    return arms


def peers(arm: Arm, arms: Sequence[Arm]) -> list[Arm]:
    """Those with the same base weights and protocol, itself included."""
    own = (arm.model, arm.settings["revision"], arm.protocol)
    return [other for other in arms if (other.model, other.settings["revision"], other.protocol) == own]


def reference(arms: Sequence[Arm], chosen: Sequence[Run]) -> Arm | None:
    """Among peers: the last stage of the `chosen` runs, or else the longest plain warm start."""
    if chosen:
        last = {run.folder.resolve(): run.results.stages[-1:] for run in chosen}
        named = [a for a in arms if any(last.get(run.folder.resolve()) == [a.stage] for run in a.runs)]
        if len(named) > 1:
            raise FicError(
                f"The reference holds several kinds of training of {named[0].model}: "
                f"{'; '.join(arm.training for arm in named)}. Name a folder that holds one."
            )
        return named[0] if named else None
    controls = [arm for arm in arms if arm.method in (BASE, WARM_START, LONGER)]
    return max(controls, key=lambda arm: arm.settings.get(LENGTH, 0), default=None)
