"""Reading a recipe and its overrides."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from fic.core.errors import FicError, suggest
from fic.core.settings import Recipe
from fic.runs.files import FORMAT

_PACKAGE = Path(__file__).parents[1]
# Inside the package when it comes from a wheel; beside it in a checkout.
SHIPPED = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "recipes"

Overrides = Mapping[str, Any]
"""Values by dotted key."""


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML's usual reading lets the second of two equal keys win without a word."""
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value} is given twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


def _yaml(text: str | bytes, where: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FicError(f"{where}{line} is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise FicError(f"{where} is not YAML in UTF-8: {str(error).splitlines()[0]}.") from error


def parse_overrides(arguments: Sequence[str]) -> dict[str, Any]:
    overrides = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not (key and equals):
            raise FicError(f"'{argument}' is not an override. Write key=value, such as distil.batch=4.")
        overrides[key] = _yaml(value, f"The value of {key}")
    return overrides


def read_recipe(name: str | Path, overrides: Overrides) -> Recipe:
    """`name` is a shipped recipe's or a YAML file's."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise FicError(f"There is no recipe or file '{name}'. {suggest(path.stem, shipped)}")
    tree = _yaml(path.read_bytes(), str(path))
    if not isinstance(tree, dict):
        raise FicError(
            f"{path} is {'no recipe' if tree else 'empty'}. A recipe has keys, such as `model: NAME`."
        )
    if (version := tree.pop("format", FORMAT)) != FORMAT:
        raise FicError(f"{path} has format {version}, and this fic reads format {FORMAT}. Upgrade fic.")
    return build_recipe(tree, overrides, f"Recipe {name}")


def build_recipe(tree: dict[str, Any], overrides: Overrides, where: str = "Settings") -> Recipe:
    for key, value in overrides.items():
        tree = _with(tree, key.split("."), value)
    try:
        return Recipe.model_validate(tree)
    except ValidationError as error:
        # A misspelt key explains the missing one that it was meant to be.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            hint = suggest(str(first["loc"][-1]), _keys_at(first["loc"][:-1]))
            raise FicError(f"{where}: there is no key {key}. {hint}") from error
        given = "" if isinstance(first["input"], dict) else f" (it is {first['input']!r})"
        raise FicError(f"{where}: {key}: {first['msg'].removeprefix('Value error, ')}{given}.") from error


def _with(tree: Any, path: list[str], value: Any) -> Any:
    """A copy of `tree` with a value set. In a list, a number picks one entry and a key goes to them all."""
    if not path:
        return value
    key, *rest = path
    if isinstance(tree, list):
        if key.isdigit() and int(key) < len(tree):
            return [_with(entry, rest, value) if i == int(key) else entry for i, entry in enumerate(tree)]
        return [_with(entry, path, value) for entry in tree]
    branches = tree if isinstance(tree, dict) else {"path": tree} if isinstance(tree, str) else {}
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
    return list(schema.model_fields)
