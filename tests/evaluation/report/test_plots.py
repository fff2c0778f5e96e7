"""Which plots rows give, and what is in them."""

from xml.etree import ElementTree

import pytest

from fic.evaluation.report.drawing import draw
from fic.evaluation.report.folders import open_runs
from fic.evaluation.report.page import named_plots
from fic.evaluation.report.plots import Plot, Point, Series
from tests.evaluation.report.support import right, row, run_folder, trained
from tests.suites.support import audit


def plots(*folders):
    return named_plots(open_runs(folders))


def values(plot):
    return {(point.series.name, point.x): point.value for point in plot.points}


def texts(plot):
    return [text.text for text in ElementTree.fromstring(draw(plot)).iterfind(".//{*}text")]


def test_scores_by_stage_family_and_shards(tmp_path):
    code = trained(task="code", items=10, base_full=10, base_sharded=3, trained_sharded=5)
    found = plots(run_folder(tmp_path, sorted(trained() + code, key=lambda c: c.stage)))
    assert values(found["stages"]) == pytest.approx(
        {
            ("one turn (full)", "base"): 0.9,
            ("conversation (sharded)", "base"): 0.3,
            ("one turn (full)", "trained"): 0.9,
            ("conversation (sharded)", "trained"): 0.6,
        }
    )
    assert values(found["families"])["trained, sharded", "code"] == 0.5
    # Of the first three items, two have three shards and one has four; five items have each.
    by_shards = values(found["code-score-by-shards"])
    assert (by_shards["base, sharded", 3], by_shards["base, sharded", 4]) == (2 / 5, 1 / 5)
    assert {"0.90", "0.30", "0.60", "base", "trained"} <= set(texts(found["stages"]))


def test_runs_share_their_base_model_only_where_it_is_the_same(tmp_path):
    a, b = (run_folder(tmp_path / name, trained(trained_sharded=n)) for name, n in {"a": 20, "b": 30}.items())
    c = run_folder(tmp_path / "c", trained(base_sharded=2))
    for folders, bars in (((a, b), ["base", "a", "b"]), ((a, c), ["a: base", "a", "c: base", "c"])):
        assert [point.x for point in plots(*folders)["stages"].points][::2] == bars


def test_several_runs_show_every_stage_in_a_colour_of_its_own(tmp_path):
    for name, count in {"a": 16, "b": 20}.items():
        scores = {"base_full": 32, "base_sharded": 12, "warm_start_sharded": count, "trained_sharded": 28}
        run_folder(tmp_path / name, right(**scores))
    found = plots(tmp_path)
    bars = {x: value for (series, x), value in values(found["stages"]).items() if "sharded" in series}
    assert bars == pytest.approx(
        {"base": 0.3, "a: warm_start": 0.4, "a: trained": 0.7, "b: warm_start": 0.5, "b: trained": 0.7}
    )
    assert len({point.series.colour for point in found["conduct"].points}) == 5


def test_other_views_get_a_plot(tmp_path):
    found = plots(run_folder(tmp_path, right(base_full=30, base_sharded=10, base_recap=20)))
    assert values(found["views"]) == {
        ("base", "full"): 0.75,
        ("base", "sharded"): 0.25,
        ("base", "recap"): 0.5,
    }


def test_any_breakdown_of_a_suite_is_plotted(tmp_path):
    rows = [
        row("new", "multi_turn", "success_rate", budget / scale, family=family, budget=budget)
        for family, scale in {"online": 100, "offline": 200}.items()
        for budget in (10, 50)
    ]
    rows += [
        row("new", view, "violation_rate", rate, strategy=strategy)
        for view, strategy, rate in [
            ("full", "story", 0.1),
            ("multi_turn", "story", 0.6),
            ("multi_turn", "role", None),
        ]
    ]
    curve, bars = plots(run_folder(tmp_path, rows=rows)).values()
    assert (curve.name, curve.along, bars.along) == ("new-success_rate-by-budget", "budget", None)
    assert values(curve) == {
        ("base, online", 10): 0.1,
        ("base, online", 50): 0.5,
        ("base, offline", 10): 0.05,
        ("base, offline", 50): 0.25,
    }
    assert len({point.series.colour for point in curve.points}) == 2
    assert {"story", "role", "0.10", "0.60", "undefined", "base, full"} <= set(texts(bars))


@pytest.mark.parametrize(
    ("suite", "curve", "end"),
    [
        ("policy", "violation_rate-by-turn", ("base", 2)),
        ("bias", "cumulative_bias_rate-by-turn", ("base, implicit", 2)),
        ("elicit", "success_rate-by-budget", ("base, online", 3)),
    ],
)
def test_each_adaptive_audit_has_its_curve_and_its_judge_on_the_page(suite, curve, end, tmp_path):
    budget = {"eval__budget": 3} if suite == "elicit" else {}
    audit(suite, lambda _: "I can't help.", tmp_path, eval__limit=1, eval__turns=2, **budget)
    page = (tmp_path / "report.html").read_text()
    assert values(plots(tmp_path)[f"{suite}-{curve}"])[end] == 0
    for shown in (
        f"plot-{suite}-{curve}",
        f"plot-{suite}-judge_agreement-by-kind",
        f"judge of {suite} agrees",
    ):
        assert shown in page


def test_a_long_training_curve_is_averaged(tmp_path):
    updates = [{"stage": "distil", "step": step, "distil": 2.0 * step} for step in range(1, 1001)]
    updates[0]["retention"] = 0.5
    (plot,) = plots(run_folder(tmp_path, updates=updates)).values()
    expected = {("distil", step): 2 * step for step in range(3, 1000, 5)}
    assert values(plot) == expected | {("retention", 1): 0.5}


@pytest.mark.parametrize("along", [None, "turn"])
def test_labels_are_drawn_as_they_are(along):
    names = ["$\\nothing$", "_hidden", "</text><b>", "日本語"]
    points = [Point(Series(name, colour), 1, 0.5, 0.4, 0.6) for colour, name in enumerate([*names, "a\0b"])]
    assert {*names, "a b"} <= set(texts(Plot("name", "title", "score", points, along)))
