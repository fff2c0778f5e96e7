"""Data sets on the hub or in a local folder, read through `datasets`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fic.core.errors import FicError, suggest
from fic.data.readers.records import Located, checked, numbered, unpadded
from fic.data.readers.workbooks import sheet_of

_SPELLING = re.compile(r"(?P<name>[^:]+)(?::(?P<first>[\w.-]*))?(?::(?P<second>[\w.-]+))?")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE_ENDING = re.compile(r"\.[A-Za-z]{2,8}$")
_USUAL_SPLIT = re.compile(r"(?:train|test|validation|valid|val|dev)(?:_\w+)?")


def is_data_set(path: str) -> bool:
    """Whether `path` is a folder or a hub id. What looks like a mistyped file's path is neither."""
    match = _SPELLING.fullmatch(path)
    if not match or Path(path).is_file() or sheet_of(Path(path)):
        return False
    name = match["name"]
    local = _FILE_ENDING.search(path) or Path(name).parent.is_dir()
    return Path(name).is_dir() or bool(_HUB_ID.fullmatch(name) and not local)


def hub_id(path: str) -> str | None:
    """The data set on the hub that `path` names, if it names one."""
    name = path.partition(":")[0]
    return name if is_data_set(path) and not Path(name).is_dir() else None


def read_data_set(path: str) -> Iterator[Located]:
    """The rows of `NAME[:CONFIG][:SPLIT]`."""
    name, *parts = path.split(":")
    if len(parts) == 1 and _USUAL_SPLIT.fullmatch(parts[0]):
        parts.insert(0, "")
    config, split = [*parts, "", ""][:2]
    splits = _open(name, config)
    if not split and len(splits) == 1:
        [split] = splits
    if split not in splits:
        spelling = f"{name}:{config}:SPLIT"
        raise FicError(
            f"{path} names none of the data set's splits. Write {spelling}. {suggest(split, splits)}"
        )
    return checked(path, numbered(path, map(unpadded, splits[split])))


def _open(name: str, config: str) -> dict[str, Any]:
    import datasets

    saved = any((Path(name) / marker).is_file() for marker in ("state.json", "dataset_dict.json"))
    try:
        data = datasets.load_from_disk(name) if saved else datasets.load_dataset(name, config or None)
    except Exception as error:  # `datasets` passes on those of its readers and of the network
        local = Path(name).is_dir()
        kind = "a data set folder" if local else "a data set on the hub, and there is no such file"
        cause = " ".join(str(error.__cause__ or error).split()).rstrip(".")
        raise FicError(
            f"{name} cannot be read as {kind}: {cause}. Check the name, or name a file."
        ) from error
    return data if isinstance(data, dict) else {str(data.split or "train"): data}
