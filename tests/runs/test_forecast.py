import math
from types import SimpleNamespace

import pytest

from fic.config.settings import Distil, WarmStart
from fic.runs import forecast
from fic.runs.forecast import Forecast, Stage, Work


@pytest.fixture
def took(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(forecast, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def spend(work, seconds, times=1):
        with work.timed(times):
            clock.now += seconds

    return spend


@pytest.fixture
def ahead():
    """Five updates in three rounds, and then two in one."""
    warm = Stage(WarmStart(conversations=20, round=8, batch=4), 1, replies=1)
    distil = Stage(Distil(conversations=16, round=16, batch=8), 1, replies=5)
    return Forecast({"warm_start": warm, "trained": distil}, Work(92), Work(10), every=2)


def test_the_time_left_spans_the_stages_their_checkpoints_and_their_measuring(ahead, took):
    warm, distil = ahead.stages.values()
    took(ahead.test, 88, times=0.5)
    took(warm.rollout, 20, times=8)
    took(warm.update, 3)
    # 54 replies took 108 s, so what has not been timed takes 2 s a reply.
    rollouts, updates, checkpoints, tests = 12 * 2.5 + 16 * 5 * 2, 4 * 3 + 2 * 6, (3 + 1) * 10 * 2, 2 * 176
    assert ahead.seconds_left("warm_start", 1) == rollouts + updates + checkpoints + tests
    took(ahead.dev, 7)
    took(distil.rollout, 500, times=16)
    took(distil.update, 11)
    assert [ahead.seconds_left("trained", step) for step in (1, 2)] == [11 + 7 + 176, 176]


def test_work_that_was_stored_gives_no_pace(ahead, took):
    took(ahead.test, 1, times=0)
    took(ahead.stages["trained"].update, 11)
    assert math.isnan(ahead.seconds_left("trained", 1))
