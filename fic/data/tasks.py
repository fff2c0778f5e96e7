"""A sharded task as an item: it is played in its views, and graded by its family."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast, get_args

from fic.config.settings import Baseline, Grading, View
from fic.conversation.baselines import with_baseline
from fic.conversation.loop import Player
from fic.conversation.simulated import simulated_user
from fic.conversation.users import Brief
from fic.conversation.views import SINGLE_TURN, MakeUser, episode, has_view
from fic.core.extensions import is_code, load_function
from fic.core.protocols import Episode, Grader
from fic.data.built_in.public import SPIDER, fetch
from fic.data.items import Form, Item, Trial
from fic.families import Families
from fic.models.roles import Roles


@dataclass(frozen=True)
class TaskItem(Item):
    brief: Brief
    grader: Grader | None = None
    user: MakeUser | None = None
    """Stands in for the scripted user."""
    views: Sequence[str] = ()
    baselines: Sequence[str] = ()
    vary: bool = False
    protocols: tuple[str, str] = ("", "")
    """Of a view of several turns, and of one turn."""

    def _has(self, view: str) -> bool:
        return has_view(self.brief, _played_as(view))

    def _form(self, view: str) -> Form:
        return Form(view, turns=1 if view in SINGLE_TURN else len(self.task.shards))

    def episode(self, seed: int) -> Episode:
        view = random.Random(seed).choice(self.views)
        return episode(
            self.brief, _played_as(view) if self._has(view) else "sharded", self.grader, self.user, self.vary
        )

    def forms(self, stage: str) -> list[Form]:
        views = dict.fromkeys([*self.views, *(self.baselines if stage == "base" else [])])
        return [self._form(view) for view in views if self._has(view)]

    def dev_forms(self) -> list[Form]:
        return [self._form("sharded"), self._form("full" if self._has("full") else "concat")]

    def missing_views(self) -> list[str]:
        return [view for view in self.views if not self._has(view)]

    def protocol(self, form: Form) -> str:
        return self.protocols[form.view in SINGLE_TURN]

    async def trial(self, form: Form, seed: int, play: Player) -> Trial:
        played = episode(self.brief, _played_as(form.view), self.grader, self.user)
        if form.view in get_args(Baseline):
            played, model = with_baseline(cast(Baseline, form.view), play.model, played, self.brief)
            play = replace(play, model=model)
        transcript = await play(played, seed)
        attempts = [
            e.verdict.score for e in transcript.exchanges if e.verdict and e.verdict.score is not None
        ]
        return Trial(transcript, [0.0, *attempts][-1] if self.grader else None, len(self.task.shards))

    @property
    def is_graded(self) -> bool:
        return bool(self.grader)

    def agreement(self, reply: str, teachers: str) -> float:
        return self.brief.family.agreement(self.task, reply, teachers)


def _played_as(view: str) -> View:
    """A baseline that needs no training is applied to the `sharded` view."""
    return "sharded" if view in get_args(Baseline) else cast(View, view)


def open_families(grading: Grading, roles: Roles) -> Families:
    if grading.databases == Path(SPIDER) and not grading.databases.is_dir():
        grading = grading.model_copy(update={"databases": fetch(SPIDER)})
    return Families(grading, roles.get(grading.judge))


def open_user(spelling: str | None, roles: Roles) -> MakeUser | None:
    """A model or the user's own code. None stands for the scripted user."""
    if spelling and is_code(spelling):
        return load_function(spelling, "user", "brief", "seed")
    return simulated_user(roles[spelling]) if spelling else None
