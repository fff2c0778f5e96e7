"""`fic table`: a definition, found by its name or path, filled from run folders."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from fic.config.recipes import SHIPPED
from fic.config.schema import first_problem, listed, told
from fic.config.yaml_files import read_yaml
from fic.core.errors import FicError, suggest
from fic.evaluation.tables.definition import Definition
from fic.evaluation.tables.formats import as_csv, latex, markdown
from fic.evaluation.tables.table import make_table
from fic.evaluation.tables.terminal import for_terminal
from fic.runs.progress import log

DEFINITIONS = SHIPPED.parent / "eval" / "tables"
FORMATS = {"terminal": for_terminal, "markdown": markdown, "csv": as_csv, "latex": latex}


def shipped_tables() -> dict[str, Path]:
    return {path.stem: path for path in sorted(DEFINITIONS.glob("*.yaml"))}


def read_definition(name: str | Path) -> Definition:
    path = shipped_tables().get(str(name)) or Path(name)
    if not path.is_file():
        raise FicError(f"There is no table or file '{name}'. {suggest(path.stem, shipped_tables())}")
    try:
        definition = Definition.model_validate(read_yaml(path.read_bytes(), str(path)))
    except ValidationError as error:
        raise FicError(f"{path} is no table definition: {told(first_problem(error))}.") from None
    if not (published := definition.published):
        return definition
    if not (file := path.parent / published.file).is_file():
        raise FicError(f"{path}: published.file: there is no file {file}.")
    return definition.model_copy(update={"published": published.model_copy(update={"file": file})})


def table(
    name: str | Path,
    folders: str | Path | Sequence[str | Path],
    format: str = "markdown",
    reference: str | Path | None = None,
    tasks: str | Sequence[str] | None = None,
    views: str | Sequence[str] | None = None,
    protocol: str | Sequence[str] | None = None,
) -> str:
    """A table over runs, or folders of them, as `markdown`, `csv`, `latex` or `terminal`.

    `tasks`, `views` and `protocol`, which is a flag such as `P1`, each keep only what they name.
    """
    if format not in FORMATS:
        raise FicError(f"There is no format '{format}'. {suggest(format, FORMATS)}")
    paths = [Path(folders)] if isinstance(folders, str | Path) else list(map(Path, folders))
    asked = {"task": tasks, "view": views, "protocol": protocol}
    wanted = {key: listed(names) for key, names in asked.items() if names}
    made = make_table(read_definition(name), paths, Path(reference) if reference else None, wanted)
    for note in made.notes if format == "csv" else ():
        log.info("%s", note)
    return FORMATS[format](made)
