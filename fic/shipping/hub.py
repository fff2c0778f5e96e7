"""Uploading an export to the Hugging Face hub: the model's own files, without the paths in them."""

import json
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from fic.core.errors import FicError
from fic.runs.progress import log
from fic.shipping.card import TAG

WEIGHTS = (
    "model.safetensors",
    "model-*.safetensors",
    "model.safetensors.index.json",
    "adapter_model.safetensors",
)
CONFIGS = (
    *("config.json", "adapter_config.json", "generation_config.json", "tokenizer_config.json"),
    *("processor_config.json", "preprocessor_config.json", "video_preprocessor_config.json"),
    "quantization_config.json",
)
TOKENIZER = (
    *("tokenizer.json", "tekken.json", "vocab.json", "vocab.txt", "merges.txt", "*.model", "*.tiktoken"),
    *("special_tokens_map.json", "added_tokens.json"),
    *("chat_template.jinja", "chat_template.json", "additional_chat_templates/*.jinja"),
)
OF_A_MODEL = (*WEIGHTS, *CONFIGS, *TOKENIZER)
NOTICES = ("README.md", "LICENSE*", "NOTICE*")


def check_name(repo: str) -> None:
    try:
        validate_repo_id(repo)
    except HFValidationError as error:
        raise FicError(f"--push takes a repository such as me/my-model. {error}") from error


def upload(folder: Path, repo: str, public: bool) -> str:
    """In one commit, which replaces an earlier export. Gives the repository's address."""
    additions, api = _additions(folder), HfApi()
    try:
        url = api.create_repo(repo, private=not public, exist_ok=True)
        held = _files_held(api, url.repo_id, public)
        stale = {name for name in held if _is_one_of(name, OF_A_MODEL)} - {a.path_in_repo for a in additions}
        operations: list[CommitOperation] = [*additions, *map(CommitOperationDelete, sorted(stale))]
        api.create_commit(url.repo_id, operations, commit_message="Upload a model trained with fic")
    except FicError:
        raise
    except Exception as error:  # the hub's client lets its transport's own errors through
        raise FicError(
            f"{folder} is written, but the hub did not take it as {repo}: {' '.join(str(error).split())} "
            "It needs a network, and a token that may write in HF_TOKEN. The same command tries again."
        ) from error
    return str(url)


def _files_held(api: HfApi, repo: str, public: bool) -> list[str]:
    """Refuses a repository that others could read unasked, or that holds someone else's work."""
    info = api.model_info(repo)
    if public and info.private:
        raise FicError(f"{repo} is private. Leave out --public, or make it public on the hub first.")
    if not public and not info.private:
        raise FicError(f"{repo} is public. Add --public to upload there, or name another repository.")
    held = [file.rfilename for file in info.siblings or [] if file.rfilename != ".gitattributes"]
    if held and TAG not in (info.tags or []):
        raise FicError(f"{repo} holds files that fic did not write, such as {held[0]}. Name another.")
    return held


def _is_one_of(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _additions(folder: Path) -> list[CommitOperationAdd]:
    """A base model's folder may have held anything, and an export copies its text files."""
    found = []
    for path in sorted(filter(Path.is_file, folder.rglob("[!.]*"))):
        name = path.relative_to(folder).as_posix()
        if name in CONFIGS:
            found.append(CommitOperationAdd(name, _shareable_config(path)))
        elif _is_one_of(name, (*OF_A_MODEL, *NOTICES)):
            found.append(CommitOperationAdd(name, path))
        else:
            log.info("export: %s is no part of a model, and is not uploaded", name)
    return found


def _shareable_config(path: Path) -> bytes:
    """Byte for byte, where it names no path."""
    config = json.loads(stored := path.read_bytes())
    cleared = _without_paths(config)
    if path.name == "adapter_config.json" and config.get("revision"):  # only a base on the hub has one
        cleared["base_model_name_or_path"] = config["base_model_name_or_path"]
    return stored if cleared == config else (json.dumps(cleared, indent=2) + "\n").encode()


def _without_paths(config: dict[str, Any]) -> dict[str, Any]:
    """transformers and peft note where they loaded from, as in `_name_or_path` and `tokenizer_file`."""
    return {
        key: _without_paths(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not (isinstance(value, str) and key.endswith(("_path", "_file", "_dir")))
    }
