"""Finding the runs under some folders, and what each says of how it was trained and measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fic.config.schema import dotted, first_problem, told
from fic.config.settings import Recipe, Training
from fic.core.errors import FicError
from fic.evaluation.metrics import Cells, tally
from fic.runs.conversations import read_conversations
from fic.runs.folder import check_whole, earlier, stored_recipe
from fic.runs.provenance import own_code, short, stored_protocol
from fic.runs.results import Results, results_so_far

Keys = dict[str, Any]
"""Values by dotted key."""

# What does not change how a reply is graded.
_PLACES = {"judge", "databases", "sandbox"}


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

    def _sharders(self, split: str) -> Keys:
        sources = getattr(self.recipe.data, split) or []
        return {f"data.{split}.{n}.sharder": short(source.sharder) for n, source in enumerate(sources)}

    def families(self, split: str) -> set[str]:
        return {name for source in self.provenance["data"][split] for name in source.get("families", ())}

    @cached_property
    def protocol(self) -> Keys:
        """All that bears on a measurement, but the model. The example prompts follow from the items."""
        stored, recipe = stored_protocol(self.provenance), self.recipe
        del stored["system_prompt"]
        sampling = stored.pop("sampling")
        return {
            "items": self._sources("test"),
            "limit": recipe.eval.limit,
            "prompts": "fic",
            "grader": "fic",
            **stored,
            **sampling,
            **dotted(recipe.chat.model_dump(exclude_defaults=True), "chat"),
            **dotted(recipe.grading.model_dump(exclude=_PLACES, exclude_defaults=True), "grading"),
            **{key: name for key, name in self._sharders("test").items() if name},
            **own_code(self.provenance, "data.test.", "grading."),
        }

    def training(self, stage: str) -> Keys:
        """The settings that shaped the weights of a stage."""
        recipe, keys = self.recipe, {"revision": self.provenance.get("model_revision")}
        if stage == "base":
            return keys
        keys |= dotted(recipe.data.model_dump(exclude={"train", "dev", "test", "overlap"}), "data")
        for split in ("train", "dev"):
            keys |= {f"data.{split}": self._sources(split) or None} | self._sharders(split)
            keys |= own_code(self.provenance, f"data.{split}.")
        if unsplit := self.provenance.get("before_holding_out"):  # each seed holds out other items
            names = " + ".join(Path(source["path"]).name for source in self.provenance["data"]["train"])
            keys |= {"data.train": f"{names} ({unsplit[:6]})", "data.dev": "held out"}
        keys["lora"] = bool(recipe.lora)
        keys |= dotted(recipe.lora.model_dump(mode="json"), "lora") if recipe.lora else {}
        if recipe.warm_start and "warm_start" in self.results.stages:
            keys |= self._section("warm_start", recipe.warm_start)
        if recipe.distil and stage == "trained":
            keys |= self._section("distil", recipe.distil) | {"distil.user": short(recipe.distil.user)}
            keys |= own_code(self.provenance, "distil.")
        return keys

    def _section(self, name: str, section: Training) -> Keys:
        """With its length in conversations, however the recipe gave it."""
        items = sum(source["items"] for source in self.provenance["data"]["train"])
        length = {"conversations": section.count(items)}
        return dotted(section.model_dump(mode="json", exclude={"epochs"}) | length, name)


def runs_under(folder: Path) -> Iterator[Path]:
    """The folder itself if it is a run, and else the runs at any depth below it."""
    if (folder / "provenance.json").exists():
        yield folder
        return
    for child in sorted(folder.iterdir()):
        if child.is_dir() and not child.name.startswith("."):
            yield from runs_under(child)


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
        if not (below := list(runs_under(folder))):
            raise FicError(f"{folder} holds no run. Name a folder of `fic run` or `fic eval`, or its parent.")
        found |= {path.resolve(): path for path in below}
    return [_read(path) for path in found.values()]
