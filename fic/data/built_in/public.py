"""Public data by name: downloaded once into a cache, and held to its checksum."""

import hashlib
import tempfile
from dataclasses import dataclass
from pathlib import Path

from fic.core.errors import FicError, Unreachable, suggest
from fic.core.places import cache


@dataclass(frozen=True)
class Download:
    file: str
    url: str
    sha256: str


_GSM8K = "https://raw.githubusercontent.com/openai/grade-school-math/3101c7d50724/grade_school_math/data"
_GSM8K_TEST = Download(
    "gsm8k/test.jsonl",
    f"{_GSM8K}/test.jsonl",
    "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
)
_LIC = Download(
    "lic/lost_in_conversation.json",
    "https://huggingface.co/datasets/microsoft/lost_in_conversation/resolve/main/lost_in_conversation.json",
    "692d588c17c878dce1593c816e0d755582b6e73ae0f6c2fb5148defab2082b9f",
)
DOWNLOADS = {
    "lic": _LIC,
    # Its families have different keys, which `datasets` would force into one table.
    "microsoft/lost_in_conversation": _LIC,
    "gsm8k": _GSM8K_TEST,
    "gsm8k:test": _GSM8K_TEST,
    "gsm8k:train": Download(
        "gsm8k/train.jsonl",
        f"{_GSM8K}/train.jsonl",
        "17f347dc51477c50d4efb83959dbb7c56297aba886e5544ee2aaed3024813465",
    ),
}
SHARDED_GSM8K = {"gsm8k-shards:train": "train.jsonl", "gsm8k-shards:dev": "dev.jsonl"}
"""Model-written shards in the package, each set under its problem's row in GSM8K's training file."""
DOWNLOADS |= dict.fromkeys(SHARDED_GSM8K, DOWNLOADS["gsm8k:train"])
SPIDER = "spider"


def fetch(name: str) -> Path:
    """The local copy of a public file; for `spider`, the folder that holds `DB_ID/DB_ID.sqlite`."""
    if name == SPIDER:
        return _spider()
    if name not in DOWNLOADS:
        raise FicError(f"There is no public data set '{name}'. {suggest(name, [*DOWNLOADS, SPIDER])}")
    download = DOWNLOADS[name]
    path = cache() / download.file
    if not path.is_file():
        _download(name, download, path)
    elif _sha256(path) != download.sha256:
        raise FicError(f"{path} fails its checksum. Delete it and try again, or save {download.url} there.")
    return path


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download(name: str, download: Download, path: Path) -> None:
    import httpx

    by_hand = f"To get it by hand, save {download.url} as {path} (SHA-256 {download.sha256})."
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A folder for each process, since all the ranks of a job may come here at once.
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
            scratch = Path(folder) / path.name
            with httpx.stream("GET", download.url, follow_redirects=True, timeout=30) as response:
                if not response.is_success:
                    raise Unreachable(
                        f"'{name}' could not be downloaded: HTTP {response.status_code}. {by_hand}"
                    )
                with scratch.open("wb") as file:
                    file.writelines(response.iter_bytes())
            if _sha256(scratch) != download.sha256:
                raise FicError(f"The download of '{name}' fails its checksum and was discarded. {by_hand}")
            scratch.replace(path)
    except httpx.HTTPError as error:
        raise Unreachable(f"'{name}' could not be downloaded: {error}. {by_hand}") from error
    except OSError as error:
        raise FicError(
            f"'{name}' could not be stored: {error}. Set FIC_CACHE to a writable folder."
        ) from error


def _spider() -> Path:
    folder = cache() / SPIDER
    if not any(folder.glob("*/*.sqlite")):
        raise FicError(
            "Spider's databases have to be fetched by hand. Download the data set from "
            f"https://yale-lily.github.io/spider, and copy what its `database` folder holds into {folder}, "
            f"so that each is {folder}/DB_ID/DB_ID.sqlite."
        )
    return folder
