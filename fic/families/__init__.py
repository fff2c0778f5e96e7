"""The task families, by name."""

from fic.config.settings import Grading
from fic.core.errors import FicError, suggest
from fic.core.protocols import Model
from fic.families.actions import Actions
from fic.families.base import Family
from fic.families.bleu import Data2Text, Translation
from fic.families.code import Code
from fic.families.database import Database
from fic.families.exact import Exact
from fic.families.facts import Facts
from fic.families.math import Math
from fic.families.own import own_family
from fic.families.summary import Summary
from fic.families.ungraded import Ungraded

BUILT_IN: dict[str, type[Family]] = {
    "actions": Actions,
    "chat": Ungraded,
    "code": Code,
    "data2text": Data2Text,
    "database": Database,
    "exact": Exact,
    "facts": Facts,
    "math": Math,
    "summary": Summary,
    "translation": Translation,
}


class Families:
    """The built-in families and the user's own, each made on first use."""

    def __init__(self, grading: Grading, judge: Model | None = None) -> None:
        self.grading = grading
        self.judge = judge
        self._made: dict[str, Family] = {}

    def __getitem__(self, name: str) -> Family:
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def _make(self, name: str) -> Family:
        if name in self.grading.families:
            return own_family(self.grading.families[name], self.grading, self.judge)
        if name in BUILT_IN:
            return BUILT_IN[name](self.grading, self.judge)
        hint = suggest(name, [*BUILT_IN, *self.grading.families])
        raise FicError(f"There is no task family '{name}'. {hint} Your own go under grading.families.")
