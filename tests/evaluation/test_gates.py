"""Intervals on few or agreeing items, and gates that pass on evidence alone."""

import math
from operator import sub

import numpy as np
import pytest
from scipy import stats

import fic
from fic.core.counts import Count
from fic.evaluation import statistics
from fic.evaluation.gap import gap_rows
from fic.evaluation.gates import Gate
from fic.evaluation.lm_eval.scores import Score
from fic.evaluation.statistics import Estimate, Measure, estimate, mean, over_families, ratio, single
from fic.evaluation.wording import changes
from fic.runs.files import write_json
from fic.runs.results import Results
from tests.evaluation.report.support import right, row, run_folder, talk
from tests.evaluation.tables.support import read_table, write_run


def column(values):
    return {f"{i:03}": float(v) for i, v in enumerate(values)}


def measure(values, rate=True):
    return Measure.mean(column(values), rate)


def missed(n):
    """The share of a population that n items all miss 2.5% of the time."""
    return 1 - 0.025 ** (1 / n)


def failure(text, results):
    return Gate.parse(text, {}).failure(results)


@pytest.mark.parametrize("n", [1, 5, 40, 500])
def test_items_that_agree_leave_room_for_those_that_were_not_seen(n):
    same = measure([0.5] * n)
    assert single(same).reach == pytest.approx((missed(n) / 2,) * 2, rel=0.05)
    assert estimate(sub, same, measure([0.5] * n)).reach == pytest.approx((missed(n),) * 2, rel=0.05)
    kept = estimate(ratio, measure([1] * n), measure([1] * n))
    assert kept.bounds[0] == pytest.approx(1 - missed(n), abs=0.01) and kept.bounds[1] > 1


@pytest.mark.parametrize(("hits", "n"), [(0, 8), (3, 12), (2, 200)])
def test_replies_that_go_with_their_item_get_clopper_and_pearsons_interval(hits, n):
    found = single(Measure(column([7] * hits + [0] * (n - hits)), column([7] * n)))
    assert found.bounds == pytest.approx(tuple(stats.binomtest(hits, n).proportion_ci()), rel=0.06)


@pytest.mark.parametrize(
    ("up", "down", "ties"), [(3, 0, 0), (5, 0, 0), (6, 0, 0), (5, 0, 95), (6, 0, 94), (7, 1, 40), (8, 1, 40)]
)
def test_few_changes_count_just_where_the_exact_sign_test_says_so(up, down, ties):
    tied = [i % 2 for i in range(ties)]
    new, old = measure([1] * up + [0] * down + tied), measure([0] * up + [1] * down + tied)
    clear = stats.binomtest(up, up + down).pvalue < 0.05
    assert (estimate(sub, new, old).bounds[0] > 0) == (estimate(sub, old, new).bounds[1] < 0) == clear
    assert (estimate(ratio, old, new).bounds[1] < 1) == clear


def test_a_handful_in_several_families_is_no_gain_either():
    one = estimate(sub, measure([1]), measure([0]))
    assert [over_families([one] * count).bounds[0] > 0 for count in (2, 5, 8)] == [False, False, True]


def test_the_mean_over_families_has_the_textbook_interval():
    rng = np.random.default_rng(0)
    samples = [rng.uniform(0, 1, 200), rng.uniform(0.2, 0.6, 90)]
    reach = 1.96 * math.hypot(*map(stats.sem, samples)) / 2
    found = over_families([single(measure(each)) for each in samples])
    assert found.reach == pytest.approx((reach, reach), rel=0.06)


@pytest.mark.parametrize("tokens", [[40] * 100, [10, 11, 12, 13, 14]])
def test_a_count_whose_range_is_unknown_has_no_interval(tokens):
    found = single(measure(tokens, rate=False)).figures()
    assert (found["value"], found["low"], found["high"]) == (np.mean(tokens), None, None)


def _flips(rng, n, up, down):
    move, tied = rng.choice([1, -1, 0], n, p=[up, down, 1 - up - down]), rng.integers(0, 2, n)
    return measure(np.where(move, move > 0, tied)), measure(np.where(move, move < 0, tied))


# Each gives an estimate from n items, and the truth.
POPULATIONS = {
    "partial credit": lambda rng, n: (single(measure(rng.binomial(4, 0.7, n) / 4)), 0.7),
    "rare failures": lambda rng, n: (single(measure(0.9 * (rng.random(n) > 0.05))), 0.855),
    "rare losses": lambda rng, n: (estimate(sub, *_flips(rng, n, 0, 0.04)), -0.04),
    "gains and losses": lambda rng, n: (estimate(sub, *_flips(rng, n, 0.2, 0.1)), 0.1),
    "retention": lambda rng, n: (estimate(ratio, *_flips(rng, n, 0.02, 0.08)), 0.47 / 0.53),
    "tokens": lambda rng, n: (single(measure(rng.gamma(4, 50, n), rate=False)), 200),
}


@pytest.mark.parametrize("population", POPULATIONS)
def test_intervals_cover_the_truth(population, monkeypatch):
    """`pytest -s` shows the coverage at each size."""
    monkeypatch.setattr(statistics, "RESAMPLES", 400)
    monkeypatch.setattr(statistics, "WEIGHTINGS", 1000)
    rng, coverage = np.random.default_rng(0), {}
    for n in (6, 15, 30, 100):
        trials = (POPULATIONS[population](rng, n) for _ in range(150))
        coverage[n] = np.mean([e.bounds[0] <= truth <= e.bounds[1] for e, truth in trials if e.reach])
    print(population, {n: f"{share:.0%}" for n, share in coverage.items()})
    assert min(coverage.values()) >= (0.85 if population == "tokens" else 0.9)


def test_no_row_has_an_interval_without_width():
    played = right(5, base_full=5, base_sharded=0, trained_full=5, trained_sharded=5)
    counts = [Count("score", 1), Count("slips", 0, of=7), Count("turns", 3, rate=False)]
    for stage in ("base", "trained"):
        for view in ("full", "multi_turn"):
            suite = [talk(stage, view, item, 1.0, "mine", counts=counts) for item in range(5)]
            played += [c.model_copy(update={"shards": None}) for c in suite]
    rows = gap_rows(played)
    assert all(r.low < r.high and r.low <= r.value <= r.high for r in rows if r.low is not None)
    assert all(r.low is not None for r in rows if r.metric in ("score", "gap", "gain", "slips_change"))


@pytest.mark.parametrize(("items", "clear"), [(3, False), (5, False), (12, True)])
def test_a_handful_of_items_is_neither_gained_nor_lost(items, clear):
    played = right(items, base_full=items, base_sharded=0, trained_full=0, trained_sharded=items)
    results = Results(rows=gap_rows(played))
    assert bool(changes(results)["Gained"]) == bool(changes(results)["Lost"]) == clear
    assert (failure("gain.low>0", results) is None) == clear


def test_a_stored_interval_of_a_handful_is_not_called_a_gain():
    gain = row("math", "sharded", "gain", 1, reach=0, stage="trained").model_copy(update={"n": 3})
    assert changes(Results(rows=[row("math", "sharded", "score", 0), gain]))["Gained"] == []


def test_a_table_does_not_take_seeds_that_agree_for_more_items(tmp_path):
    scores = {f"{s} math {v}": [s != "base"] * 3 for s in ("base", "trained") for v in ("full", "sharded")}
    for seed in range(3):
        write_run(tmp_path / str(seed), scores, {"seed": seed, "warm_start": None})
    for name, title in {"recovery": "Gain", "ablations": "Less reference"}.items():
        found = read_table(name, tmp_path, "training")["distillation alone"]
        assert (found[title], found[f"{title} low"]) == pytest.approx((100, 100 - 200 * missed(3)), abs=3)


def test_a_gate_says_what_evidence_it_lacks():
    rows = gap_rows(right(8, base_full=0, base_sharded=4))
    lost = gap_rows([talk("base", "full", 0, 1.0), talk("base", "sharded", 0, None, error="down")])
    assert failure("score>=0", Results(rows=rows)) is None
    assert "not finished" in failure("score>=0", Results(rows=rows, finished=False))
    assert "1 conversations were lost" in failure("full:score>=0", Results(rows=lost))
    assert "it is undefined (all, sharded)" in failure("recovery>=0", Results(rows=rows))
    staged = gap_rows(right(8, base_full=0, base_sharded=4, trained_full=0, trained_sharded=4))
    assert "it is undefined (trained, all, sharded)" in failure("recovery>=0", Results(rows=staged))
    assert "no interval, on 8 items" in failure("full:reply_tokens.high<=99", Results(rows=rows))
    assert "not measured" in failure("gain>=0", Results(rows=rows))


@pytest.fixture
def compared(tmp_path):
    """Of two folders, each given by its conversations and by what else `side` takes."""

    def side(name, played, scores=(), with_items=True, **provenance):
        folder = tmp_path / name
        rows = [Score.of(score).row("base") for score in scores]
        run_folder(folder, played, rows, provenance=provenance)
        if with_items:
            write_json(folder / "lm_eval/base-now.json", {"scores": list(scores)})
            write_json(folder / "lm_eval/base-other.json", {"scores": [benchmark([1, 0, 1])]})
        return folder

    return lambda old, new: fic.compare(side("old", **old), side("new", **new))


def both(items, task="math", **more):
    return right(items, task, base_full=items, base_sharded=items, **more)


def test_five_items_that_agree_do_not_show_that_nothing_was_lost(tmp_path, cli):
    for items, code in {5: 1, 100: 0}.items():
        old, new = (run_folder(tmp_path / f"{name}{items}", both(items)) for name in ("old", "new"))
        gates = ["--require", "score.low>=-0.05", "--require", "retention.low>=0.95"]
        outcome = cli("compare", old, new, *gates)
        assert (outcome.code, outcome.err.count("Not met")) == (code, 2 * code)
        assert cli("compare", old, new, "--require", "score.low>=0").code == 1


EDITED = [c.model_copy(update={"content": "edited"}) if c.task_id == "0" else c for c in both(4)]


@pytest.mark.parametrize(
    ("old", "new", "gate", "why"),
    [
        (both(4), both(3), "score", "missing from NEW: 1 of math full, 1 of math sharded"),
        (both(3), both(4), "math:full:score", "missing from OLD: 1 of math full"),
        (both(4), EDITED, "sharded:score", "NEW: 1 of math sharded; items are missing from OLD: 1 of"),
        (both(4), right(4, base_full=4), "score", "missing from NEW: 4 of math sharded"),
        (both(4), right(4, base_full=4), "full:score", None),
        (both(4) + both(2, "code"), both(4), "score", "missing from NEW: 2 of code full"),
        (both(4) + both(2, "code"), both(4), "all:score", "missing from NEW: 2 of code full"),
        (both(4) + both(2, "code"), both(4), "code:score", "missing from NEW: 2 of code full"),
        (both(4) + both(2, "code"), both(4), "math:score", None),
        (both(4, base_recap=4), both(4), "score", None),
        (both(4, base_recap=4), both(4), "recap:score", "missing from NEW: 4 of math recap"),
        ([*both(4), talk("base", "sharded", 0, 1.0, form="other")], both(4), "score", "1 of math sharded"),
        ([*both(4), talk("base", "full", 0, None, error="down")], both(4), "score", "lost to faults"),
    ],
)
def test_a_gate_fails_where_one_side_lacks_what_it_tests(compared, old, new, gate, why):
    found = failure(f"{gate}>=-1", compared({"played": old}, {"played": new}))
    assert why in found if why else found is None


@pytest.mark.parametrize(
    ("changed", "why"),
    [
        ({"judge": "small@http://one/v1"}, "other values of judge"),
        ({"turns": 3}, "other values of turns"),
        ({"budget": 5}, "other values of budget"),
        ({"judge": "big@http://two/v1", "sampling": {"temperature": 1}}, None),
    ],
)
def test_a_gate_fails_where_the_two_were_not_measured_alike(compared, changed, why):
    usual = {"judge": "big@http://one/v1", "budget": 200, "sampling": {"temperature": 0}}
    results = compared(
        {"played": both(4), "protocol": usual}, {"played": both(4), "protocol": usual | changed}
    )
    assert why in failure("score>=0", results) if why else failure("score>=0", results) is None


def benchmark(items, task="sums", metric="acc", **more):
    keys = {"task": task, "metric": metric, "filter": "none", "template": "chat:a", "fewshot": 0}
    return keys | mean(column(items), yes_or_no=True).figures() | {"items": column(items)} | more


def scored(*scores, **more):
    return {"played": both(8), "scores": scores, **more}


BEFORE, AFTER = [1] * 60 + [0] * 40, [1] * 52 + [0] * 48


def test_lm_evals_scores_are_paired_and_gated(compared):
    results = compared(scored(benchmark(BEFORE)), scored(benchmark(AFTER, template="chat:b")))
    change, kept = (row for row in results.rows if row.task == "sums")
    assert (change.metric, change.value, change.n, kept.of) == ("acc", -0.08, 100, "acc")
    assert change.low == pytest.approx(-stats.binomtest(8, 100).proportion_ci().high, abs=0.003)
    assert change.high < 0 and kept.value == pytest.approx(52 / 60)
    assert "it is -0.08 (sums, lm_eval, none)" in failure("sums:acc>=-0.05", results)
    assert "it is 0.8667 (sums, lm_eval, none, acc)" in failure("retention>=0.9", results)
    gates = ("sums:none:acc.low>=-0.2", "retention>=0.8", "all:retention>=1", "score>=0")
    assert [failure(gate, results) for gate in gates] == [None] * 4


def test_scores_without_their_items_get_newcombes_interval(compared):
    old, new = benchmark([1] * 48 + [0] * 32), benchmark([1] * 56 + [0] * 14)
    results = compared(scored(old, with_items=False), scored(new))
    change, kept = (row for row in results.rows if (row.task, row.low is None) == ("sums", False))
    # Newcombe (1998), on 56/70 less 48/80.
    assert (change.value, change.low, change.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
    katz = stats.contingency.relative_risk(56, 70, 48, 80).confidence_interval()
    assert (kept.low, kept.high) == pytest.approx(tuple(katz), abs=0.03)
    assert "missing from NEW: 10 of sums lm_eval" in failure("sums:acc>=0", results)


@pytest.mark.parametrize(
    ("new", "why"),
    [
        ([], "missing from NEW: 100 of sums lm_eval"),
        ([benchmark(BEFORE[:70])], "missing from NEW: 30 of sums lm_eval"),
        ([benchmark(BEFORE, fewshot=5)], "values of retention.fewshot"),
        ([benchmark(BEFORE, template="none")], "values of retention.chat_template"),
    ],
)
def test_a_benchmark_that_is_missing_or_unlike_fails_its_gates_and_no_other(compared, new, why):
    results = compared(scored(benchmark(BEFORE)), scored(*new))
    assert why in failure("sums:acc>=-1", results) and why in failure("retention>=0", results)
    assert failure("score>=0", results) is failure("all:retention>=0", results) is None


def test_a_corpus_score_has_an_interval_only_on_many_items_and_a_perplexity_no_retention(compared):
    def corpus(task, metric, value, n):
        return benchmark([], task, metric, **Estimate(n, value, (value - 3, value + 3)).figures())

    old, new = (
        scored(
            corpus("wmt", "bleu", x, 500), corpus("few", "bleu", x, 4), corpus("wiki", "perplexity", x, 60)
        )
        for x in (30, 15)
    )
    rows = {(r.task, r.metric): (r.value, r.high) for r in compared(old, new).rows if r.view == "lm_eval"}
    assert rows["wmt", "bleu"] == rows["wiki", "perplexity"] == pytest.approx((-15, -15 + math.sqrt(18)))
    assert (rows["few", "bleu"], rows["few", "retention"]) == ((-15, None), (0.5, None))
    assert ("wiki", "retention") not in rows


def test_a_run_whose_benchmarks_are_still_due_is_not_compared(compared):
    with pytest.raises(fic.FicError, match="new is not finished"):
        compared(scored(), scored(recipe={"retention": {"tasks": ["sums"]}}))


def test_a_comparison_replaces_only_a_comparison(tmp_path):
    run, out = run_folder(tmp_path / "run", both(2)), tmp_path / "out"
    assert fic.compare(run, run, out) == fic.compare(run, run, out) == Results.read(out)
    (out / "results.json").write_text('{"mine": 1}')
    with pytest.raises(fic.FicError, match="not fic's"):
        fic.compare(run, run, out)
    assert (out / "results.json").read_text() == '{"mine": 1}'


def test_the_command_shows_lm_evals_changes(compared, cli, tmp_path):
    compared(scored(benchmark(BEFORE)), scored(benchmark(AFTER)))
    outcome = cli("compare", tmp_path / "old", tmp_path / "new", "--require", "sums:retention>=0.9")
    assert outcome.code == 1 and "−0.08 [−0.15, " in outcome.out and "repeat_rate" not in outcome.out
