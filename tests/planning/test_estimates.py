"""What the teacher's own replies add to a run, off-policy."""

import asyncio

import pytest

from fic.config.recipes import read_recipe
from fic.models.source import locate
from fic.planning.dry_run import unchecked_plan
from fic.planning.estimates.weights import Size, memory
from fic.planning.workload import generated_tokens


@pytest.mark.parametrize(("device", "copies"), [("cpu", 1), ("cuda", 0)])
def test_the_teacher_has_a_cache_and_on_a_cpu_its_own_weights(tiny, device, copies):
    keys = {"compute": {"device": device, "dtype": "bfloat16", "cache_gib": 1}}
    off, on = (read_recipe("smoke", keys | {"distil.on_policy": policy}) for policy in (False, True))
    size = Size.read(locate(str(tiny())), on.lora)
    more = memory(off, size, 1, True)["generating"] - memory(on, size, 1, True)["generating"]
    assert more == pytest.approx(2**30 + copies * 2 * size.weights, abs=1)


@pytest.mark.parametrize(("every_turn", "replies"), [(False, 1), (True, 4)])
def test_the_teacher_replies_at_each_turn_that_is_learnt(every_turn, replies):
    """The first three tasks have four, five and three shards."""
    keys = {"data.train.limit": 3, "data.dev": None, "distil.every_turn": every_turn}
    recipes = (read_recipe("smoke", keys | {"distil.on_policy": policy}) for policy in (False, True))
    off, on = (generated_tokens(asyncio.run(unchecked_plan(recipe)))["distil"] for recipe in recipes)
    assert off - on == pytest.approx(16 * replies * 12)
