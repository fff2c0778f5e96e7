"""The version of what fic stores, and what a recipe of an earlier version meant by the keys it leaves out."""

from typing import Any

from fic.config.settings import Recipe
from fic.core.errors import FicError

FORMAT = 2

_DEFAULTS_OF_FORMAT_1: dict[str, dict[str, Any]] = {
    "data": {"dev": None},
    "warm_start": {"questions": "model", "choice_weight": 0.15, "answer_weight": 1.0},
    "distil": {"choice_weight": 0.0, "waiting_share": 0.25, "on_policy": True, "divergence": "reverse_kl"},
}


def with_defaults_of(version: int, recipe: Recipe) -> Recipe:
    for name, defaults in _DEFAULTS_OF_FORMAT_1.items() if version == 1 else ():
        if section := getattr(recipe, name):
            unset = {key: value for key, value in defaults.items() if key not in section.model_fields_set}
            recipe = recipe.model_copy(update={name: section.model_copy(update=unset)})
    return recipe


def check_format(where: object, version: object) -> None:
    if version not in range(1, FORMAT + 1):
        raise FicError(f"{where} has format {version}, and this fic reads up to {FORMAT}. Upgrade fic.")
