"""The runs of one job: each recipe with each seed, or all that a sweep names, completed by the site file."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from fic.config.recipes import SHIPPED, Overrides, build_recipe, read_recipe, shipped
from fic.config.schema import Settings
from fic.config.settings import Recipe
from fic.config.yaml_files import read_yaml
from fic.core.errors import FicError, suggest
from fic.planning.idle_keys import planned_ranks, refuse_idle_keys
from fic.runs.folder import resumed


class Sweep(Settings):
    """A file of recipes/sweeps/: each of its recipes is run in each variant with each seed."""

    recipes: list[str] = Field(min_length=1)
    seeds: list[int] = Field(min_length=1)
    keys: dict[str, Any]
    """Overrides of every recipe."""
    variants: dict[str, dict[str, Any]] = Field(min_length=1)
    """The overrides that make each variant, by its name."""


def shipped_sweeps() -> dict[str, Path]:
    return {path.stem: path for path in (SHIPPED / "sweeps").glob("*.yaml")}


def read_sweep(name: str) -> Sweep:
    """One that extends another adds to its `keys`."""
    path = shipped_sweeps()[name]
    tree = read_yaml(path.read_bytes(), str(path))
    if base := tree.pop("extends", None):
        below = read_sweep(base).model_dump()
        tree = below | tree | {"keys": below["keys"] | tree["keys"]}
    return Sweep.model_validate(tree)


Job = tuple[list[str], str | Path, Overrides]
"""A run's folder under the job's, its recipe, and its overrides."""


def folder_name(recipe: str | Path) -> str:
    """Not its stem, which of qwen2.5-7b is qwen2."""
    return Path(recipe).name if recipe in shipped() else Path(recipe).stem


def _of_sweep(
    sweep: Sweep, chosen: Sequence[str | Path], overrides: Overrides, seeds: Sequence[int]
) -> Iterator[Job]:
    """`chosen` picks recipes and variants. A variant's keys come last, so that no override undoes one."""
    variants = [str(name) for name in chosen if name in sweep.variants]
    recipes = [name for name in chosen if name not in sweep.variants]
    for name in recipes:
        if name not in shipped() and not Path(name).is_file():
            hint = suggest(str(name), [*sweep.recipes, *sweep.variants])
            raise FicError(f"'{name}' is no recipe, and no variant of this sweep. {hint}")
    if "seed" in overrides:
        raise FicError("A sweep sets the seed of each run. Choose them with --seeds.")
    for name in recipes or sweep.recipes:
        for variant in variants or sweep.variants:
            for seed in seeds or sweep.seeds:
                keys = _layered(sweep.keys, overrides, sweep.variants[variant], {"seed": seed})
                yield [folder_name(name), variant, f"seed-{seed}"], name, keys


def _layered(*layers: Overrides) -> Overrides:
    """Overrides apply in their order, so a key that is given again moves to its later place."""
    joined: dict[str, Any] = {}
    for layer in layers:
        joined = {key: value for key, value in joined.items() if key not in layer} | dict(layer)
    return joined


def _of_recipes(names: Sequence[str | Path], overrides: Overrides, seeds: Sequence[int]) -> Iterator[Job]:
    for name in names:
        for seed in [{"seed": seed} for seed in seeds] or [{}]:
            parts = [folder_name(name)] * (len(names) > 1) + [f"seed-{number}" for number in seed.values()]
            yield parts, name, {**overrides, **seed}


def _site_keys(site: str | Path | None) -> dict[str, Any]:
    if not (name := site or os.environ.get("FIC_SITE")):
        return {}
    path = Path(name).expanduser()
    if not path.is_file():
        raise FicError(f"There is no site file {path}. Correct --site or FIC_SITE.")
    tree = read_yaml(path.read_bytes(), str(path))
    if not isinstance(tree, dict) or list(tree) != ["slurm"] or not isinstance(tree["slurm"], dict):
        raise FicError(f"The site file {path} must hold `slurm:`, with its keys under it, and nothing else.")
    return build_recipe({"model": "", **tree}, {}, f"Site file {path}").slurm.model_dump(exclude_unset=True)


def _completed(name: str | Path, overrides: Overrides, site: dict[str, Any]) -> Recipe:
    """A key at its default leaves the word to the site, since a run's recipe.yaml spells out every key."""
    own = read_recipe(name, overrides).slurm.model_dump(exclude_defaults=True)
    options = site.get("options", {}) | own.get("options", {})
    others = {key: value for key, value in overrides.items() if key not in ("slurm", "slurm.options")}
    return read_recipe(name, {"slurm": site | own | {"options": options}, **others})


def runs(
    names: Sequence[str | Path],
    out: Path,
    overrides: Overrides,
    seeds: Sequence[int],
    site: str | Path | None,
) -> dict[Path, Recipe]:
    """The recipes by their run folders. The first name may be that of a shipped sweep."""
    if not names:
        raise FicError("Name a recipe to submit.")
    jobs = (
        _of_sweep(read_sweep(str(names[0])), names[1:], overrides, seeds)
        if names[0] in shipped_sweeps()
        else _of_recipes(names, overrides, seeds)
    )
    site_keys, found = _site_keys(site), dict[Path, Recipe]()
    for parts, name, keys in jobs:
        if (folder := out.joinpath(*parts)) in found:
            raise FicError(f"Two runs would share {folder}. Give each seed and recipe name once.")
        found[folder] = recipe = resumed(_completed(name, keys, site_keys), folder)
        if names[0] not in shipped_sweeps():  # there an override need not bear on every variant
            refuse_idle_keys(recipe, name, overrides, planned_ranks(recipe), folder)
    first, *others = (recipe.slurm.model_dump() for recipe in found.values())
    if differing := [key for key in first if any(other[key] != first[key] for other in others)]:
        raise FicError(
            f"The runs of a sweep share one job's settings, and these differ in slurm.{differing[0]}. "
            f"Add slurm.{differing[0]}=VALUE, or submit them one by one."
        )
    return found
