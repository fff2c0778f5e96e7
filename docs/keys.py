"""Writes the table of keys in docs/recipes.md from the schema."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from fic.config.recipes import section
from fic.config.settings import Recipe

PAGE = Path(__file__).with_name("recipes.md")
HEAD = "| Key and default | Meaning |\n| --- | --- |\n"


def keys(schema: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """Each dotted key, its default as an override spells it, and its meaning."""
    for name, field in schema.model_fields.items():
        inner, default = section(field.annotation), field.default
        if field.description:
            unset = field.is_required() or inner or default is None
            shown = "" if unset else "=" + json.dumps(to_jsonable_python(default), separators=(",", ":"))
            yield prefix + name, shown.replace('"', ""), " ".join(field.description.split())
        if inner and prefix + name not in ("data.dev", "data.test"):
            yield from keys(inner, f"{prefix}{name}{'.NAME' * isinstance(default, dict)}.")


def page() -> str:
    """Keys with the same meaning share a row."""
    by_meaning = defaultdict(list)
    for key, default, meaning in keys(Recipe):
        by_meaning[meaning].append(f"`{key}{default}`")
    rows = "".join(f"| {', '.join(names)} | {meaning} |\n" for meaning, names in by_meaning.items())
    return PAGE.read_text(encoding="utf-8").partition(HEAD)[0] + HEAD + rows


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
