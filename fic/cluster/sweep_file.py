"""Reading a sweep: a shipped one, or a YAML file of the user's own."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from fic.config.cluster import matching
from fic.config.recipes import SHIPPED, shipped
from fic.config.schema import Many, Settings, first_problem, told
from fic.config.yaml_files import read_yaml
from fic.core.errors import FicError, suggest

VariantName = Annotated[str, matching(r"\w[\w.+-]*", "it names a folder, so use letters, digits and . + - _")]


class Sweep(Settings):
    """Each of its recipes is run in each variant with each seed."""

    recipes: Many[str] = Field(min_length=1)
    seeds: Many[int] = Field([0], min_length=1)
    keys: dict[str, Any] = Field({})
    """Overrides of every recipe."""
    variants: dict[VariantName, dict[str, Any]] = Field({"main": {}}, min_length=1)
    """The overrides that make each variant, by its name."""


def shipped_sweeps() -> dict[str, Path]:
    return {path.stem: path for path in (SHIPPED / "sweeps").glob("*.yaml")}


def is_sweep(name: str | Path, heirs: tuple[Path, ...] = ()) -> bool:
    """Whether it has a key that only sweeps have, or extends one that does."""
    path = (heirs[-1].parent if heirs else Path()) / name
    if name in shipped() or name in shipped_sweeps() or not path.is_file() or any(map(path.samefile, heirs)):
        return name in shipped_sweeps()
    tree = read_yaml(path.read_bytes(), str(path))
    if not isinstance(tree, dict):
        return False
    base = tree.get("extends")
    return bool(tree.keys() & Sweep.model_fields.keys() or (base and is_sweep(str(base), (*heirs, path))))


def read_sweep(name: str | Path, heirs: tuple[Path, ...] = ()) -> Sweep:
    """One that extends another adds to its `keys`, and replaces the rest. `heirs` led here."""
    path = shipped_sweeps().get(str(name)) or (heirs[-1].parent if heirs else Path()) / name
    if heirs and not is_sweep(name, heirs):
        raise FicError(f"{heirs[-1]} extends '{name}', which is no other sweep. Name one, or its file.")
    tree = read_yaml(path.read_bytes(), str(path))
    below = read_sweep(str(tree.pop("extends")), (*heirs, path)).model_dump() if "extends" in tree else {}
    try:
        sweep = Sweep.model_validate(below | tree)
    except ValidationError as error:
        if (problem := first_problem(error))["type"] == "extra_forbidden":
            hint = suggest(key := str(problem["loc"][0]), [*Sweep.model_fields, "extends"])
            raise FicError(f"Sweep {path}: there is no key {key}. {hint}") from error
        raise FicError(f"Sweep {path}: {told(problem)}.") from error
    recipes = [r if r in shipped() or "recipes" not in tree else str(path.parent / r) for r in sweep.recipes]
    for missing in (Path(r) for r in recipes if r not in shipped() and not Path(r).is_file()):
        raise FicError(
            f"Sweep {path}: there is no recipe or file {missing}. {suggest(missing.name, shipped())}"
        )
    return sweep.model_copy(update={"recipes": recipes, "keys": below.get("keys", {}) | sweep.keys})
