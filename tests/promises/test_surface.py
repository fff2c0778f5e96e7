"""What a program may rely on, one fact a line. A line of surface.txt that has been released never goes.

After adding to the surface on purpose: python -m tests.promises.test_surface
"""

import inspect
import re
import runpy
from pathlib import Path

from typer.main import get_command

import fic
import fic.suites
from fic.cli import app
from fic.config.recipes import shipped
from fic.config.settings import Recipe
from tests.support import ROOT

PINNED = Path(__file__).with_name("surface.txt")


def arguments(name, function):
    """Each with its place, so that a new last one changes no line."""
    for place, argument in enumerate(inspect.signature(function).parameters.values()):
        optional = " (optional)" * (argument.default is not argument.empty)
        yield f"{name} argument {place}: {argument.name}{optional}"


def python(module):
    for short in module.__all__:
        name, thing = f"{module.__name__}.{short}", getattr(module, short)
        yield name
        if not (inspect.isclass(thing) and issubclass(thing, Exception)):
            yield from arguments(name, thing)
        for part in vars(thing) if inspect.isclass(thing) else ():
            if not part.startswith(("_", "model_")):
                yield f"{name}.{part}"
                if inspect.isroutine(method := getattr(thing, part)):
                    yield from arguments(f"{name}.{part}", method)


def commands():
    for name, command in get_command(app).commands.items():
        if not command.hidden:
            places = [p.name for p in command.params if p.param_type_name == "argument"]
            yield " ".join(["fic", name, *map(str.upper, places)])
            yield from (f"fic {name} {flag}" for p in command.params for flag in p.opts if flag[0] == "-")


def surface():
    keys = [row.split("`")[1] for row in runpy.run_path(str(ROOT / "docs/keys.py"))["rows"](Recipe)]
    return [
        *python(fic),
        *python(fic.suites),
        *commands(),
        *(f"key {key}" for key in keys),
        *(f"recipe {name}" for name in sorted(shipped())),
        *(f"suite {suite.name}" for suite in fic.suites.BUILT_IN),
    ]


def test_nothing_public_has_gone():
    assert sorted(set(PINNED.read_text().splitlines()) - set(surface())) == []


def test_nothing_has_become_public_by_accident():
    assert sorted(set(surface()) - set(PINNED.read_text().splitlines())) == []


def test_the_manual_names_every_export_and_command():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    names = [f"fic.{name}" for name in fic.__all__] + fic.suites.__all__
    names += [f"fic {name}" for name, command in get_command(app).commands.items() if not command.hidden]
    assert [name for name in names if not re.search(rf"`{name}\b", manual)] == []


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()))
