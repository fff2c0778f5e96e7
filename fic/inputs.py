"""Models and data that are given as Python objects. Each is stored under its hash, and named by that path.

So the rest of fic sees only files: ranks and jobs can read them, the same object resumes a run, and another
is refused or measured anew as another file would be.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias

from fic.core.errors import FicError
from fic.core.seeds import digest
from fic.data.readers.records import unpadded
from fic.runs.files import discard, flush
from fic.runs.folder import earlier

if TYPE_CHECKING:
    from datasets import Dataset

ModelInput: TypeAlias = str | Path | tuple[Any, Any]
"""A name, a folder, or transformers' `(model, tokenizer)`."""
DataInput: TypeAlias = "str | Path | Dataset | Sequence[Mapping[str, Any]]"

_SOURCE = r"data\.(train|dev|test)(\.\d+)?"
_DATA_KEY = re.compile(rf"{_SOURCE}(\.path|\.join)?")
_MODEL_KEY = re.compile(
    rf"model|grading\.judge|distil\.user|eval\.(user|labeller|extractor)|{_SOURCE}\.sharder"
)


def _are_sources(key: str, values: Sequence[Any]) -> bool:
    """And not records. A dict is a source if it has a `path` or a `suite`."""
    records = (v for v in values if _is_plain_dict(v) and not v.keys() & {"path", "suite"})
    return bool(re.fullmatch(r"data\.(train|dev|test)", key)) and next(records, None) is None


def _is_plain_dict(value: Any) -> bool:
    return isinstance(value, Mapping) and not hasattr(value, "save_to_disk")  # as a DatasetDict has


def _records(given: Any) -> Iterable[Any]:
    if isinstance(given, list | tuple):
        return given
    from datasets import Dataset, DatasetDict

    if isinstance(given, DatasetDict):
        raise FicError(f"The data is a DatasetDict. Give one of its splits: {', '.join(map(str, given))}.")
    if not isinstance(given, Dataset):
        raise FicError(
            f"Data is a name, a path, a Dataset or a list of dicts, and not {type(given).__name__}."
        )
    # A transform makes the rows what they are, and any other format only changes their types.
    return map(unpadded, given if given.format["type"] == "custom" else given.with_format(None))


def _as_json(value: Any) -> Any:
    if isinstance(value, date | time | Decimal | Path):
        return str(value)
    if hasattr(value, "tolist"):  # numpy's and torch's
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


def _line(number: int, record: Any) -> str:
    if not isinstance(record, Mapping):
        raise FicError(f"Item {number} of the data is a {type(record).__name__}. Give each as a dict.")
    try:
        return json.dumps(dict(record), default=_as_json) + "\n"
    except (TypeError, ValueError) as error:
        raise FicError(f"Item {number} of the data is not JSON: {error}. Leave that column out.") from None


def _hash(files: Iterable[Path]) -> str:
    hashes = {}
    for path in files:
        with path.open("rb") as file:
            hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(hashes)[:16]


@dataclass
class Inputs:
    folder: Path
    known: Path | None = None
    """What this folder holds already is named there."""
    new_models: list[Path] = field(default_factory=list)

    def model(self, given: ModelInput) -> str:
        if isinstance(given, str | Path):
            return str(given)
        from fic.models.in_memory import save_pair

        with self._scratch() as scratch:
            save_pair(given, made := scratch / "model")
            return self._keep(made, [path for path in made.rglob("*") if path.is_file()])

    def data(self, given: DataInput) -> str:
        if isinstance(given, Path) and len(given.parts) == 1 and not given.suffix and given.exists():
            return f"./{given}"  # and not the built-in data of that name
        if isinstance(given, str | Path):
            return str(given)
        if not (lines := [_line(number, record) for number, record in enumerate(_records(given), 1)]):
            raise FicError("The data is empty. Give at least one item.")
        with self._scratch() as scratch:
            (made := scratch / "data.jsonl").write_text("".join(lines), encoding="utf-8")
            return self._keep(made, [made])

    def overrides(self, given: Mapping[str, Any] | None) -> dict[str, Any]:
        return {key: self._value(key, value) for key, value in (given or {}).items()}

    def _value(self, key: str, value: Any) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if _is_plain_dict(value):
            return {name: self._value(f"{key}.{name}", part) for name, part in value.items()}
        if isinstance(value, list | tuple) and _are_sources(key, value):
            return [self._value(f"{key}.{number}", source) for number, source in enumerate(value)]
        if _DATA_KEY.fullmatch(key):
            return self.data(value)
        if _MODEL_KEY.fullmatch(key):
            return self.model(value)
        return str(value) if isinstance(value, Path) else value

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """One for each process, as ranks may store the same thing at once."""
        if self.folder.parent.is_file():
            raise FicError(f"{self.folder.parent} is a file. Name a folder for the results.")
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", ".", self.folder) as scratch:
            yield Path(scratch)

    def _keep(self, made: Path, files: Sequence[Path]) -> str:
        name = f"{made.stem}-{_hash(files)}{made.suffix}"
        if self.known and (self.known / name).exists():
            return str(self.known / name)
        path = self.folder / name
        for part in [*files, made]:
            flush(part)
        try:
            made.replace(path)
        except OSError:
            if not path.is_dir():  # else another rank was first
                raise
        else:
            self.new_models += [path] * path.is_dir()
        return str(path)


def _place(run: str | Path) -> Path:
    """Absolute, as a run must find the same model however its folder is spelt."""
    return Path(run).resolve() / "inputs"


@contextmanager
def kept_in(run: str | Path) -> Iterator[Inputs]:
    """A model that the run refuses is not kept, as it may be large."""
    inputs = Inputs(_place(run), _place(run))
    try:
        yield inputs
    except FicError:
        for path in inputs.new_models:
            if path.name not in str(earlier(Path(run))):
                discard(path)
        raise


@contextmanager
def temporary(run: str | Path | None = None) -> Iterator[Inputs]:
    """For a call that has no run folder, or writes nothing in it."""
    with TemporaryDirectory() as scratch:
        yield Inputs(Path(scratch), _place(run) if run else None)
