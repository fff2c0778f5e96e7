"""Found in Conversation: measure what a chat model loses over several turns, and train it away."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fic.core.errors import FicError, Stopped

if TYPE_CHECKING:
    from fic.aligned import aligned_loss
    from fic.api import audit, compare, dry_run, evaluate, fetch, grade, pairs, run, shard, submit
    from fic.evaluation.report.command import report
    from fic.evaluation.tables.command import table
    from fic.methods.divergence import divergence
    from fic.runs.results import Results
    from fic.shipping.command import export

__all__ = [
    "FicError",
    "Results",
    "Stopped",
    "aligned_loss",
    "audit",
    "compare",
    "divergence",
    "dry_run",
    "evaluate",
    "export",
    "fetch",
    "grade",
    "pairs",
    "report",
    "run",
    "shard",
    "submit",
    "table",
]

_HOMES = {
    "Results": "fic.runs.results",
    "aligned_loss": "fic.aligned",
    "divergence": "fic.methods.divergence",
    "export": "fic.shipping.command",
    "report": "fic.evaluation.report.command",
    "table": "fic.evaluation.tables.command",
}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that torch loads only for those that need it."""
    if name not in __all__:
        raise AttributeError(f"module 'fic' has no attribute '{name}'")
    return getattr(import_module(_HOMES.get(name, "fic.api")), name)
