"""Finding the runs under some folders, and what each says of how it was trained and measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ValidationError

from fic.config.schema import dotted, first_problem, told
from fic.config.settings import Recipe
from fic.core.errors import FicError
from fic.evaluation.metrics import Cells, tally
from fic.runs.conversations import read_conversations
from fic.runs.folder import check_whole, earlier, stored_recipe
from fic.runs.results import Results, results_so_far

Keys = dict[str, Any]
"""Values by dotted key."""

# What does not change how a reply is graded.
_PLACES = {"judge", "databases", "sandbox"}


def short(name: str) -> str:
    """A model's name without its server, or a path's last two parts."""
    return "/".join(PurePosixPath(name.partition("@http")[0]).parts[-2:]).lstrip("/")


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    provenance: dict[str, Any]
    recipe: Recipe
    results: Results

    @cached_property
    def cells(self) -> dict[str, Cells]:
        """By stage. Only paired figures need them, so they are read late."""
        return tally(read_conversations(self.folder))

    def _sources(self, split: str) -> str:
        sources = self.provenance["data"].get(split, [])
        return " + ".join(f"{Path(s['path']).name} ({s['items']} items, {s['hash'][:6]})" for s in sources)

    def families(self, split: str) -> set[str]:
        return {name for source in self.provenance["data"][split] for name in source.get("families", ())}

    @cached_property
    def protocol(self) -> Keys:
        """All that bears on a measurement, but the model. The example prompts follow from the items."""
        stored, recipe = dict(self.provenance["protocol"]), self.recipe
        del stored["system_prompt"]
        sampling = stored.pop("sampling")
        return {
            "items": self._sources("test"),
            "limit": recipe.eval.limit,
            "prompts": "fic",
            "grader": "fic",
            **{role: short(name) if isinstance(name, str) else name for role, name in stored.items()},
            **sampling,
            **dotted(recipe.chat.model_dump(exclude_defaults=True), "chat"),
            **dotted(recipe.grading.model_dump(exclude=_PLACES, exclude_defaults=True), "grading"),
        }

    def training(self, stage: str) -> Keys:
        """The settings that shaped the weights of a stage."""
        recipe, keys = self.recipe, {"revision": self.provenance.get("model_revision")}
        if stage == "base":
            return keys
        keys |= dotted(
            recipe.data.model_dump(mode="json", exclude={"train", "dev", "test", "overlap"}), "data"
        )
        keys |= {"data.train": self._sources("train"), "lora": bool(recipe.lora)}
        keys |= {"data.dev": self._sources("dev") or None}
        keys |= dotted(recipe.lora.model_dump(), "lora") if recipe.lora else {}
        items = sum(source["items"] for source in self.provenance["data"]["train"])
        sections = {
            "warm_start": recipe.warm_start if "warm_start" in self.results.stages else None,
            "distil": recipe.distil if stage == "trained" else None,
        }
        for name, section in sections.items():
            if section:
                amount = {"conversations": section.count(items)}
                keys |= dotted(section.model_dump(mode="json", exclude={"epochs"}) | amount, name)
        return keys


def _holding_runs(folder: Path) -> Iterator[Path]:
    if (folder / "provenance.json").exists():
        yield folder
        return
    for child in sorted(folder.iterdir()):
        if child.is_dir() and not child.name.startswith("."):
            yield from _holding_runs(child)


def _read(folder: Path) -> Run:
    check_whole(folder, provenance := earlier(folder))
    try:
        recipe = stored_recipe(provenance)
    except ValidationError as error:
        raise FicError(
            f"The recipe in {folder / 'provenance.json'} is damaged, or from another version of fic, "
            f"at {told(first_problem(error))}."
        ) from None
    return Run(folder, provenance, recipe, results_so_far(folder))


def find_runs(folders: Sequence[Path]) -> list[Run]:
    """Each folder is a run, or has runs below it. One that is named twice counts once."""
    found: dict[Path, Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise FicError(f"There is no folder {folder}.")
        if not (below := list(_holding_runs(folder))):
            raise FicError(f"{folder} holds no run. Name a folder of `fic run` or `fic eval`, or its parent.")
        found |= {path.resolve(): path for path in below}
    return [_read(path) for path in found.values()]
