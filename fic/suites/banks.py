"""The YAML file beside a suite that holds its wording and its built-in items."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import chain, zip_longest
from typing import Any, TypeVar

import yaml

from fic.data.built_in.generated import PLACES

T = TypeVar("T")


@cache
def bank(package: str, name: str) -> Any:
    return yaml.safe_load(files(package).joinpath(f"{name}.yaml").read_bytes())


def part(entries: list[T], split: str) -> list[T]:
    """Of each five entries, three are for training, one for development and one for the test."""
    return [entry for place, entry in enumerate(entries) if place % 5 in PLACES[split]]


def in_turn(groups: Iterable[list[T]]) -> list[T]:
    """The first of each group, then the second of each, and so on, so that a limit keeps some of all."""
    return [one for one in chain.from_iterable(zip_longest(*groups)) if one is not None]
