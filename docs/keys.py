"""Writes the table of keys in docs/recipes.md from the schema."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from fic.config.recipes import section
from fic.config.settings import Recipe

PAGE = Path(__file__).with_name("recipes.md")
HEAD = "| Key | Default | Meaning |\n| --- | --- | --- |\n"


def rows(schema: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in schema.model_fields.items():
        inner, default = section(field.annotation), field.default
        shown = "" if field.is_required() or inner else f"`{json.dumps(to_jsonable_python(default))}`"
        if field.description:
            cells = f"`{prefix}{name}`", shown.replace('"', ""), " ".join(field.description.split())
            yield f"| {' | '.join(cells)} |\n"
        if inner and prefix + name not in ("data.dev", "data.test"):
            yield from rows(inner, f"{prefix}{name}{'.NAME' * isinstance(default, dict)}.")


def page() -> str:
    return PAGE.read_text(encoding="utf-8").partition(HEAD)[0] + HEAD + "".join(rows(Recipe))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
