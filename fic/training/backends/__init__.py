"""How ranks share the training. Each back end is the same code on CPUs (gloo) and on GPUs (NCCL)."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from fic.config.settings import Recipe
from fic.core.errors import FicError
from fic.runs.ranks import world

if TYPE_CHECKING:
    from fic.training.backends.plain import Backend


def check(recipe: Recipe) -> None:
    """Refuse a back end that cannot be had. Imports neither torch nor DeepSpeed."""
    name = recipe.parallel.backend
    if name.startswith("zero") and not find_spec("deepspeed"):
        raise FicError(
            f"parallel.backend={name} needs DeepSpeed. In fic's checkout, run: pip install '.[deepspeed]'. "
            "Or choose fsdp, which torch has."
        )


def chosen(recipe: Recipe) -> "type[Backend]":
    """A lone process has nobody to share with."""
    from fic.training.backends import plain

    name = recipe.parallel.backend
    if world() == 1:
        return plain.Backend
    if name == "ddp":
        return plain.Ddp
    if name == "fsdp":
        from fic.training.backends.fsdp import Fsdp

        return Fsdp
    from fic.training.backends import zero

    zero.start(recipe.compute.device)
    return zero.Zero2 if name == "zero2" else zero.Zero3
