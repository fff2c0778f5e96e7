"""Opening a run folder: one process at a time, and no settings changed under finished work."""

import logging
import platform
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import yaml
from filelock import FileLock, Timeout

from fic.config.formats import FORMAT, with_defaults_of
from fic.config.schema import dotted
from fic.config.settings import Recipe
from fic.core.errors import FicError, Stopped
from fic.runs import distributed
from fic.runs.conversations import KEPT
from fic.runs.files import discard, is_full_disk, read_json, remove, sweep, write_json, write_text
from fic.runs.progress import log
from fic.runs.ranks import rank

T = TypeVar("T")

PACKAGES = (
    *("fic", "torch", "transformers", "peft", "tokenizers", "numpy"),
    *("math-verify", "sacrebleu", "lm_eval", "deepspeed"),
)

FOUND = "found"
"""The folder in a run's that holds the audit of its training items."""
JUDGED = "judge"
"""The one that holds the judge's verdicts on the suites' labelled examples."""
DEV = "dev"
"""The one that holds each checkpoint's conversations on the development items."""
GENERATOR = "generator"
"""The one that holds the adapter of the user that `grpo` trained."""
CHOSEN = "chosen.json"

_WRITTEN = (
    *("model", "adapter", "checkpoints", "rollouts", "tasks", "findings", "divergences", "lm_eval", "vllm"),
    *("results.json", "recipe.yaml", "report.html", "metrics.jsonl", "set_aside.jsonl"),
    *("conversations.jsonl", "conversations.rank-*.jsonl", DEV, CHOSEN, FOUND, JUDGED, GENERATOR),
)
"""What a run may replace or remove, once it has recorded its provenance."""

# Settings, and the files that would be wrong under other values of them.
_ALL = ("conversations*.jsonl", f"{FOUND}/*", f"{DEV}/*", "rollouts/*", "lm_eval/*", "model")
_TRAINING = ("rollouts/*", "model")
FIXED = {
    "model": _ALL,
    "model_revision": _ALL,
    "template_and_config": _ALL,
    "seed": _ALL,
    "chat": _ALL,
    "training_items": _TRAINING,
    "dev_items": (f"{DEV}/*", *_TRAINING),
    "data.vary": _TRAINING,
    "lora": _TRAINING,
    "warm_start": _TRAINING,
    "distil": ("rollouts/distil-*", "model"),
    "code.distil": ("rollouts/distil-*", "model"),
    GENERATOR: ("rollouts/grpo-*",),
}


class _LogFile(logging.FileHandler):
    """A full disk is reported by the work that it stops, not by each line that is lost."""

    def handleError(self, record: logging.LogRecord) -> None:
        pass

    def close(self) -> None:
        with suppress(OSError):
            super().close()


@contextmanager
def opened(folder: Path) -> Iterator[None]:
    """Rank 0 holds the folder, and copies the log into it."""
    try:
        with ExitStack() as stack:
            distributed.first(lambda: stack.enter_context(_held(folder)))
            yield
    except Exception as error:
        if not is_full_disk(error):
            raise
        raise FicError(
            f"The disk is full, or over its quota, and the run in {folder} has stopped ({error}). Nothing "
            "that was stored is lost: make room, and the same command goes on."
        ) from error


async def once(folder: Path, work: Callable[[], Awaitable[T]]) -> T:
    """Work that must come out the same on any number of ranks. Rank 0 does it, and all get its result."""

    async def on_first() -> Any:
        return None if rank() else await work()

    return distributed.from_first(await distributed.each_rank(on_first, folder))


def locked(folder: Path, name: str) -> AbstractContextManager[Any]:
    try:
        return FileLock(folder / name).acquire(blocking=False)
    except Timeout:
        raise FicError(
            f"Another fic process is using {folder}. Wait for it, or name another folder."
        ) from None


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    if folder.is_file():
        raise FicError(f"{folder} is a file. Name a folder for the results.")
    if (folder / KEPT).exists():
        raise FicError(f"{folder} holds a kept run, which cannot go on. Name another folder.")
    if not (folder / "provenance.json").exists():
        for path in (path for pattern in _WRITTEN for path in folder.glob(pattern)):
            raise FicError(
                f"{folder} holds a {path.name} that is not from a run of fic. Name another folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder, ".lock"), _logged(folder / "run.log"):
        if earlier(folder):
            sweep(folder)
        try:
            yield
        except Stopped:
            remove(folder / distributed.STOP)
            raise
        remove(folder / distributed.STOP)  # one that came too late to matter


@contextmanager
def _logged(path: Path) -> Iterator[None]:
    handler, level = _LogFile(path, encoding="utf-8", errors="replace"), log.level
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.setLevel(level)
        log.removeHandler(handler)
        handler.close()


def earlier(folder: Path) -> dict[str, Any]:
    """The provenance of the run that the folder holds, if it holds one."""
    provenance = read_json(folder / "provenance.json") if (folder / "provenance.json").exists() else {}
    if isinstance(provenance.get("recipe"), dict):  # format 1 stored the shell text
        provenance["recipe"] = without_shell(provenance["recipe"])
    return provenance


def export_of(folder: Path) -> Path:
    """What the run in `folder` writes last of its training, and so what shows that the training is over."""
    return folder / ("model" if earlier(folder).get("recipe", {}).get("merge", True) else "adapter")


def without_shell(settings: dict[str, Any]) -> dict[str, Any]:
    """A recipe as it may be shared. Set-up lines, sbatch's options and servers' commands may hold secrets."""
    slurm = {
        key: value for key, value in settings.get("slurm", {}).items() if key not in ("setup", "options")
    }
    servers = {
        name: server | {"command": "[not kept]"} for name, server in settings.get("servers", {}).items()
    }
    return settings | {"slurm": slurm, "servers": servers}


def files_read(recipe: Recipe) -> list[Path]:
    sources = [*recipe.data.train, *(recipe.data.dev or []), *recipe.data.test]
    return [Path(name).expanduser() for source in sources for name in (source.path, source.join) if name]


def first_format(provenance: dict[str, Any]) -> int:
    """The format in which a run began. It keeps that version's defaults, and its tasks as they were cut."""
    return int(provenance.get("first_format", 1)) if provenance else FORMAT


def resumed(recipe: Recipe, folder: Path) -> Recipe:
    return with_defaults_of(first_format(earlier(folder)), recipe)


def stored_recipe(provenance: dict[str, Any]) -> Recipe:
    return with_defaults_of(first_format(provenance), Recipe.model_validate(provenance["recipe"]))


def check_whole(folder: Path, provenance: dict[str, Any]) -> None:
    if lacking := {"model", "recipe", "protocol", "data"} - provenance.keys():
        raise FicError(f"{folder / 'provenance.json'} is damaged: it has no '{min(lacking)}'.")


def refuse_changes(folder: Path, recipe: Recipe, **facts: Any) -> None:
    if not (before := earlier(folder)):
        return
    known = {key: before.get(key) for key in facts}
    if "template_and_config" in facts:  # format 1 did not record it
        known["template_and_config"] = before.get("template_and_config", facts["template_and_config"])
    old = dotted(stored_recipe(before).model_dump(mode="json") | known)
    new = dotted(resumed(recipe, folder).model_dump(mode="json") | facts)
    export = export_of(folder).name
    for key in sorted(old | new):
        patterns = next(((*FIXED[fixed], export) for fixed in FIXED if f"{key}.".startswith(f"{fixed}.")), ())
        if old.get(key) != new.get(key) and any(any(folder.glob(pattern)) for pattern in patterns):
            raise FicError(
                f"{folder} holds work done with {key} = {old.get(key)}, which is now {new.get(key)}. "
                "Go back to that, or name another folder."
            )


def record(folder: Path, recipe: Recipe, facts: dict[str, Any]) -> None:
    """Write the provenance and the resolved recipe."""
    settings = recipe.model_dump(mode="json")
    versions = {d.name: d.version for name in PACKAGES for d in metadata.distributions(name=name)}
    before = earlier(folder)
    if not recipe.merge and not export_of(folder).exists():
        discard(folder / "adapter")  # it may be of an earlier stage, and would now pass for the export
    general = {
        "started": before.get("started") or datetime.now(UTC).isoformat(timespec="seconds"),
        "first_format": first_format(before),
        "versions": {"python": platform.python_version(), **versions},
    }
    write_json(folder / "provenance.json", general | facts | {"recipe": without_shell(settings)})
    text = yaml.safe_dump({"format": FORMAT, **settings}, sort_keys=False)
    write_text(
        folder / "recipe.yaml", text, bool(recipe.slurm.setup or recipe.slurm.options or recipe.servers)
    )
