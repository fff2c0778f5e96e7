"""A task in one of its views, as an episode."""

import random
from collections.abc import Callable
from dataclasses import replace

from fic.config.settings import View
from fic.conversation.revision import revised_turns, wrong_shards
from fic.conversation.users import Brief, Recap, ScriptedUser, Snowball
from fic.core.protocols import Episode, Grader, User
from fic.core.records import Shard

SINGLE_TURN = ("full", "concat")
JOIN_CHANCE = 0.15

MakeUser = Callable[[Brief, int], User]
"""Makes the user who brings out a task's shards, from a seed."""


def has_view(brief: Brief, view: View) -> bool:
    """`full` needs the original instruction, and `revised` a value to get wrong."""
    if view == "full":
        return bool(brief.family.full(brief.task))
    return view != "revised" or bool(wrong_shards(brief.task))


def _groups(brief: Brief, vary: bool, seed: int) -> list[list[Shard]]:
    """The shards of each turn. Varied, they do not let a model get by on counting turns."""
    if not vary or brief.family.ordered:
        return [[shard] for shard in brief.task.shards]
    rng = random.Random(seed)
    intent, *facts = brief.task.shards
    groups = [[intent]]
    # The setting of the scene stays first: last, it would follow a turn that already had all that is needed.
    for shard in sorted(rng.sample(facts, len(facts)), key=lambda shard: not shard.extra.get("scene")):
        if rng.random() >= JOIN_CHANCE:
            groups.append([])
        groups[-1].append(shard)
    return groups


def episode(
    brief: Brief,
    view: View,
    grader: Grader | None = None,
    simulated: MakeUser | None = None,
    vary: bool = False,
) -> Episode:
    """`simulated` stands in for the scripted user, except in `revised` and where shards must be verbatim."""

    def make_user(seed: int) -> User:
        shards = brief.task.shards
        if view in SINGLE_TURN:
            turn = replace(brief, teacher_reads_full=view == "full").turn("", [], shards)
            return ScriptedUser([replace(turn, message=turn.single_turn[-1])])
        groups = _groups(brief, vary, seed)
        if view == "revised":
            return ScriptedUser(revised_turns(brief, groups, seed))
        free = simulated and not brief.family.ordered
        user = simulated(brief, seed) if simulated and free else ScriptedUser(brief.turns(groups))
        return (
            Recap(user, brief) if view == "recap" else Snowball(user, brief) if view == "snowball" else user
        )

    return Episode(brief.task.task_id, make_user, brief.opening(), grader=grader)
