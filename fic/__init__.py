"""Found in Conversation: measure what a chat model loses over several turns, and train it away."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fic.core.errors import FicError, Stopped

if TYPE_CHECKING:
    from fic.runs.results import Results
    from fic.stages.report import report
    from fic.stages.tables import table
    from fic.stages.verbs import audit, compare, dry_run, evaluate, fetch, grade, run, shard, submit
    from fic.training.divergence import divergence

__all__ = [
    "FicError",
    "Results",
    "Stopped",
    "audit",
    "compare",
    "divergence",
    "dry_run",
    "evaluate",
    "fetch",
    "grade",
    "report",
    "run",
    "shard",
    "submit",
    "table",
]

_HOMES = {
    "Results": "fic.runs.results",
    "divergence": "fic.training.divergence",
    "report": "fic.stages.report",
    "table": "fic.stages.tables",
}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that torch loads only for those that need it."""
    if name not in __all__:
        raise AttributeError(f"module 'fic' has no attribute '{name}'")
    return getattr(import_module(_HOMES.get(name, "fic.stages.verbs")), name)
