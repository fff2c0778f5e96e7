"""What a stored `provenance.json` says, in the form in which runs are set side by side."""

from pathlib import PurePosixPath
from typing import Any


def short(name: Any) -> Any:
    """A model's name without its server, or a path's last two parts. Any other value stays as it is."""
    if not isinstance(name, str):
        return name
    return "/".join(PurePosixPath(name.partition("@http")[0]).parts[-2:]).lstrip("/")


def own_code(provenance: dict[str, Any], *prefixes: str) -> dict[str, str]:
    """The user's own Python as `FILE.py:NAME@HASH`, under the recipe keys that have one of the prefixes."""
    return {
        key: f"{PurePosixPath(code['name']).name}@{code['sha256'][:8]}"
        for key, code in provenance.get("code", {}).items()
        if key.startswith(prefixes)
    }


def stored_protocol(provenance: dict[str, Any]) -> dict[str, Any]:
    """A model is the same one at another address, and a file with other content is other code."""
    protocol = {key: short(value) for key, value in provenance.get("protocol", {}).items()}
    return protocol | {key.removeprefix("eval."): code for key, code in own_code(provenance, "eval.").items()}


def lm_eval_tasks(provenance: dict[str, Any]) -> list[str]:
    return provenance.get("recipe", {}).get("retention", {}).get("tasks", [])
