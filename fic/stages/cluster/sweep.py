"""The runs of one job: each recipe with each seed, completed by the site file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fic.core.errors import FicError
from fic.core.settings import Recipe
from fic.stages.recipes import Overrides, build_recipe, read_recipe, read_yaml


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
    """The recipes by their run folders."""
    if not names:
        raise FicError("Name a recipe to submit.")
    site_keys, found = _site_keys(site), dict[Path, Recipe]()
    for name in names:
        for seed in [{"seed": seed} for seed in seeds] or [{}]:
            parts = [Path(name).stem] * (len(names) > 1) + [f"seed-{number}" for number in seed.values()]
            if (folder := out.joinpath(*parts)) in found:
                raise FicError(f"Two runs would share {folder}. Give each seed and recipe name once.")
            found[folder] = _completed(name, {**overrides, **seed}, site_keys)
    first, *others = (recipe.slurm.model_dump() for recipe in found.values())
    if differing := [key for key in first if any(other[key] != first[key] for other in others)]:
        raise FicError(
            f"The runs of a sweep share one job's settings, and these differ in slurm.{differing[0]}. "
            f"Add slurm.{differing[0]}=VALUE, or submit them one by one."
        )
    return found
