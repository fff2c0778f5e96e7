"""The part of a table that is about some tasks, views and protocols."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fic.core.errors import FicError, suggest
from fic.evaluation.tables.definition import Column, Definition
from fic.evaluation.tables.folders import Keys
from fic.evaluation.tables.layout import Line, fixed_keys

Wanted = Mapping[str, Sequence[str]]
"""The values to keep of `task`, `view` or `protocol`."""


def narrowed(
    definition: Definition, columns: Sequence[Column], lines: Sequence[Line], wanted: Wanted
) -> tuple[list[Column], list[Line]]:
    """A table may have a key in its rows or in its columns. No figure changes."""
    of_columns = [fixed_keys(definition, column) for column in columns]
    for key, names in wanted.items():
        known = {str(keys[key]) for keys in [*of_columns, *(line.keys for line in lines)] if key in keys}
        for name in (name for name in names if name not in known):
            raise FicError(f"The table '{definition.title}' has no {key} '{name}'. {suggest(name, known)}")

    def is_wanted(keys: Keys) -> bool:
        return all(str(keys[key]) in names for key, names in wanted.items() if key in keys)

    places = [place for place, keys in enumerate(of_columns) if is_wanted(keys)]
    kept = [
        replace(line, figures=figures)
        for line in lines
        if is_wanted(line.keys) and any(figures := [line.figures[place] for place in places])
    ]
    if not kept:
        asked = " and ".join(f"the {key} {' or '.join(names)}" for key, names in wanted.items())
        raise FicError(f"No figure of the table '{definition.title}' has {asked}. Ask for more.")
    return [columns[place] for place in places], kept
