"""Reading a recipe and its overrides."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from fic.config.formats import FORMAT, check_format, with_defaults_of
from fic.config.schema import first_problem, told
from fic.config.settings import Recipe
from fic.config.yaml_files import read_yaml
from fic.core.errors import FicError, suggest

_PACKAGE = Path(__file__).parents[1]
# Inside the package when it comes from a wheel; beside it in a checkout.
SHIPPED = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "recipes"

Overrides = Mapping[str, Any]
"""Values by dotted key."""


def parse_overrides(arguments: Sequence[str]) -> dict[str, Any]:
    overrides = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not (key and equals):
            raise FicError(f"'{argument}' is not an override. Write key=value, such as distil.batch=4.")
        overrides[key] = read_yaml(value, f"The value of {key}")
    return overrides


def read_recipe(name: str | Path, overrides: Overrides) -> Recipe:
    """`name` is a shipped recipe's or a YAML file's."""
    tree = _tree(str(name), ())
    version = tree.pop("format", FORMAT)
    return with_defaults_of(version, build_recipe(tree, overrides, f"Recipe {name}"))


def own_keys(name: str | Path, place: Path = Path()) -> dict[str, Any]:
    """What the user wrote in a recipe's files. Not so one that fic wrote, which has a `format`."""
    tree = {} if str(name) in shipped() else read_yaml((place / name).read_bytes(), str(name))
    if "format" in tree:
        return {}
    return _merged(own_keys(tree["extends"], (place / name).parent), tree) if "extends" in tree else tree


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in SHIPPED.glob("*.yaml")}


def _tree(name: str, heirs: tuple[Path, ...]) -> dict[str, Any]:
    """A recipe's keys over those of the one that it extends. `heirs` are the files that led here."""
    path = shipped().get(name) or (heirs[-1].parent if heirs else Path()) / name
    if not path.is_file():
        where = (
            f"{heirs[-1]} extends '{name}', but there is no such recipe, and no file {path}." if heirs else ""
        )
        raise FicError(f"{where or f'There is no recipe or file {name!r}.'} {suggest(path.stem, shipped())}")
    if any(map(path.samefile, heirs)):
        raise FicError(f"A recipe extends itself: {' extends '.join(map(str, [*heirs, path]))}.")
    tree = read_yaml(path.read_bytes(), str(path))
    if not isinstance(tree, dict):
        raise FicError(
            f"{path} is {'no recipe' if tree else 'empty'}. A recipe has keys, such as `model: NAME`."
        )
    if "recipes" in tree:
        raise FicError(f"{path} is a sweep, and a recipe is needed here. Queue it with: fic submit {path}")
    check_format(path, tree.get("format", FORMAT))
    if "extends" not in tree:
        return tree
    if not isinstance(base := tree.pop("extends"), str):
        raise FicError(f"{path}: extends takes one recipe's name or file (it is {base!r}).")
    return dict(_merged(_tree(base, (*heirs, path)), tree))


def _merged(base: Any, own: Any) -> Any:
    """Sections are joined key by key. Any other value, a list or null included, replaces the base's."""
    if not isinstance(own, dict):
        return own
    below = _giving_way(_branches(base), own)
    return below | {key: _merged(below.get(key), value) for key, value in own.items()}


def _giving_way(section: dict[str, Any], later: Container[str]) -> dict[str, Any]:
    """A stage's `epochs` replace an earlier `conversations`, which would otherwise overrule them."""
    return {key: value for key, value in section.items() if key != "conversations" or "epochs" not in later}


def _branches(tree: Any) -> dict[str, Any]:
    """A plain string stands for a source's `path`."""
    return tree if isinstance(tree, dict) else {"path": tree} if isinstance(tree, str) else {}


def build_recipe(tree: dict[str, Any], overrides: Overrides, where: str = "Settings") -> Recipe:
    if "extends" in overrides:
        raise FicError("extends is for recipe files, and cannot be overridden. Name that recipe itself.")
    for key, value in overrides.items():
        tree = _with(tree, key.split("."), value)
    try:
        return Recipe.model_validate(tree)
    except ValidationError as error:
        first = first_problem(error)
        if first["type"] == "extra_forbidden":
            key = ".".join(map(str, first["loc"]))
            hint = suggest(str(first["loc"][-1]), _keys_at(first["loc"][:-1]))
            raise FicError(f"{where}: there is no key {key}. {hint}") from error
        given = "" if isinstance(first["input"], dict) else f" (it is {first['input']!r})"
        raise FicError(f"{where}: {told(first)}{given}.") from error


def _with(tree: Any, path: list[str], value: Any) -> Any:
    """A copy of `tree` with a value set. In a list, a number picks one entry and a key goes to them all."""
    if not path:
        return value
    key, *rest = path
    if isinstance(tree, list):
        if key.isdigit() and int(key) < len(tree):
            return [_with(entry, rest, value) if i == int(key) else entry for i, entry in enumerate(tree)]
        return [_with(entry, path, value) for entry in tree]
    branches = _giving_way(_branches(tree), [key])
    return {**branches, key: _with(branches.get(key), rest, value)}


def section(annotation: Any) -> type[BaseModel] | None:
    """The settings class inside a key's type, if it has one."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section, get_args(annotation))), None)


def _keys_at(location: Sequence[str | int]) -> list[str]:
    schema: type[BaseModel] = Recipe
    for step in location:
        if step in schema.model_fields:
            schema = section(schema.model_fields[str(step)].annotation) or schema
    return [*schema.model_fields, *([] if location else ["extends"])]
