"""Published figures, as rows to set beside those that were measured."""

import csv
from collections.abc import Collection

from fic.core.errors import FicError
from fic.evaluation.tables.definition import Published


def published_rows(published: Published, models: Collection[str]) -> list[dict[str, str]]:
    """Those of `models`, under their names; if it has none of them, those of the nearest."""
    with published.file.open(encoding="utf-8", newline="") as file:
        rows = [
            {published.headings.get(k, k): text for k, text in row.items()} for row in csv.DictReader(file)
        ]
    if not all(row.get("model") for row in rows):
        raise FicError(f"{published.file} needs a `model` in every row.")
    theirs = {}
    for model in models:
        name = model.rpartition("/")[2]
        theirs[published.names.get(name, name).casefold()] = model
    shown = [row | {"model": theirs[name]} for row in rows if (name := row["model"].casefold()) in theirs]
    return shown or [row for row in rows if row["model"] in published.nearest]
