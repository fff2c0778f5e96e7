"""Opening a run folder: one process at a time, and no settings changed under finished work."""

import logging
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from fic.core.errors import FicError
from fic.core.settings import Recipe
from fic.runs.files import FORMAT, read_json, write_json, write_text
from fic.runs.progress import log

PACKAGES = (
    "fic",
    "torch",
    "transformers",
    "peft",
    "tokenizers",
    "numpy",
    "math-verify",
    "sacrebleu",
    "lm_eval",
)

# Settings, and the files that would be wrong under other values of them.
_ALL = ("conversations.jsonl", "rollouts/*", "lm_eval/*", "model")
_TRAINING = ("rollouts/*", "model")
FIXED = {
    "model": _ALL,
    "model_revision": _ALL,
    "seed": _ALL,
    "chat": _ALL,
    "training_items": _TRAINING,
    "data.vary": _TRAINING,
    "lora": _TRAINING,
    "warm_start": _TRAINING,
    "distil": ("rollouts/distil-*", "model"),
}


@contextmanager
def opened(folder: Path) -> Iterator[None]:
    """Hold the folder, and copy the log into it."""
    if folder.is_file():
        raise FicError(f"{folder} is a file. Name a folder for the results.")
    if not (folder / "provenance.json").exists():
        for name in ("model", "adapter", "checkpoints", "results.json", "conversations.jsonl", "recipe.yaml"):
            if (folder / name).exists():
                raise FicError(f"{folder} holds a {name} that is not from a run of fic. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise FicError(
            f"Another fic process is using {folder}. Wait for it, or name another folder."
        ) from None
    handler, level = logging.FileHandler(folder / "run.log", encoding="utf-8", errors="replace"), log.level
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with lock:
            yield
    finally:
        log.setLevel(level)
        log.removeHandler(handler)
        handler.close()


def _flat(tree: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(tree, dict):
        return {prefix: tree}
    return {
        k: v for key, branch in tree.items() for k, v in _flat(branch, f"{prefix}.{key}".lstrip(".")).items()
    }


def earlier(folder: Path) -> dict[str, Any]:
    """The provenance of the run that the folder holds, if it holds one."""
    return read_json(folder / "provenance.json") if (folder / "provenance.json").exists() else {}


def refuse_changes(folder: Path, recipe: Recipe, **facts: Any) -> None:
    if not (before := earlier(folder)):
        return
    # Through the schema, so that keys added since then take their defaults.
    old = _flat(Recipe(**before["recipe"]).model_dump(mode="json") | {key: before.get(key) for key in facts})
    new = _flat(recipe.model_dump(mode="json") | facts)
    for key in sorted(old | new):
        patterns = next((FIXED[fixed] for fixed in FIXED if f"{key}.".startswith(f"{fixed}.")), ())
        if old.get(key) != new.get(key) and any(any(folder.glob(pattern)) for pattern in patterns):
            raise FicError(
                f"{folder} holds work done with {key} = {old.get(key)}, which is now {new.get(key)}. "
                "Go back to that, or name another folder."
            )


def record(folder: Path, recipe: Recipe, facts: dict[str, Any]) -> None:
    """Write the provenance and the resolved recipe."""
    settings = recipe.model_dump(mode="json")
    versions = {d.name: d.version for name in PACKAGES for d in metadata.distributions(name=name)}
    started = earlier(folder).get("started") or datetime.now(UTC).isoformat(timespec="seconds")
    general = {"started": started, "versions": {"python": platform.python_version(), **versions}}
    write_json(folder / "provenance.json", general | facts | {"recipe": settings})
    write_text(folder / "recipe.yaml", yaml.safe_dump({"format": FORMAT, **settings}, sort_keys=False))
