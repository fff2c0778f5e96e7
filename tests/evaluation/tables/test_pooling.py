"""Pooled and paired intervals, against textbook ones and by simulation."""

from operator import sub

import numpy as np
import pytest
from scipy import stats

from fic.evaluation.metrics import Cell
from fic.evaluation.tables.pooling import Figure, Pair, paired, pooled, widened
from fic.runs.results import Row


def row(value, low, high, errors=0):
    return Row(stage="", task="", view="", metric="", value=value, low=low, high=high, n=9, errors=errors)


def side(scores):
    """From a matrix of seeds by items."""
    return {seed: Cell({"score": {str(i): [x] for i, x in enumerate(xs)}}) for seed, xs in enumerate(scores)}


def test_seeds_that_agree_keep_the_interval_of_one():
    figure = pooled([row(0.5, 0.25, 0.625, errors=1)] * 3)
    assert figure == Figure(0.5, 0.25, 0.625, n=9, seeds=3, errors=3)


def test_with_nothing_left_to_the_items_it_is_students_interval():
    values = [0.4, 0.5, 0.9]
    figure = pooled([row(value, value, value) for value in values])
    assert (figure.low, figure.high) == pytest.approx(stats.t.interval(0.95, 2, 0.6, stats.sem(values)))


def test_a_hand_worked_interval():
    # Both variances are 0.01, so there are 0.02² / (0.01² / 1) = 4 degrees of freedom, and t is 2.776.
    figure = widened(Figure(0.5, 0.5 - 0.196, 0.5 + 0.196), [0.4, 0.6])
    assert figure.high - 0.5 == pytest.approx(2.776 * 0.02**0.5, abs=1e-3)


def test_one_undefined_seed_leaves_the_mean_undefined():
    assert pooled([row(0.5, 0.4, 0.6), row(None, None, None)]).value is None


@pytest.mark.parametrize(("of_seeds", "of_items"), [(0, 1), (0.15, 1), (0.5, 1), (0.2, 0)])
def test_pooled_intervals_cover_the_truth(of_seeds, of_items):
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        scores = rng.normal(0, of_seeds, (3, 1)) + rng.normal(0, of_items, 100) + rng.normal(0, 0.7, (3, 100))
        reaches = 1.96 * scores.std(axis=1, ddof=1) / 10
        figure = pooled([row(m, m - r, m + r) for m, r in zip(scores.mean(axis=1), reaches, strict=True)])
        covered.append(figure.low <= 0 <= figure.high)
    assert 0.9 <= np.mean(covered) <= 0.99


def test_one_seed_a_side_gives_the_paired_interval():
    rng = np.random.default_rng(1)
    old = rng.normal(0, 5, 200)
    new = old + rng.normal(0.3, 1, 200)
    figure = paired(sub, [Pair("score", side([new]), side([old]))])
    assert figure.value == pytest.approx(np.mean(new - old))
    assert (figure.low, figure.high) == pytest.approx(
        stats.ttest_rel(new, old).confidence_interval(), abs=0.01
    )


def test_the_same_seeds_are_paired_and_others_are_not():
    noise = np.random.default_rng(0).normal(0, 1e-5, (2, 3, 40))  # so little that the seeds' part is all
    old, new = np.array([[[1.1], [1.3], [1.8]], [[1.2], [1.4], [1.9]]]) + noise
    same = paired(sub, [Pair("score", side(new), side(old))])
    assert (same.low, same.high) == pytest.approx((0.1, 0.1), abs=1e-4)
    fewer = paired(sub, [Pair("score", side(new[:2]), side(old))])
    welch = stats.ttest_ind([1.2, 1.4], [1.1, 1.3, 1.8], equal_var=False).confidence_interval()
    assert (fewer.low, fewer.high) == pytest.approx(welch, abs=1e-4)


def test_a_gain_that_one_lucky_seed_makes_does_not_count():
    new = np.array([[0.0] * 50, [0.0] * 50, [1.0] * 50])
    figure = paired(sub, [Pair("score", side(new), side(new * 0))])
    assert figure.value == pytest.approx(1 / 3) and figure.low < 0


def test_only_items_that_every_seed_scored_are_paired():
    figure = paired(sub, [Pair("score", side([[1, 1, 0], [1, 1]]), side([[0, 1, 1], [0, 1, 1]]))])
    assert (figure.value, figure.n) == (0.5, 2)
