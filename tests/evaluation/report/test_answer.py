"""What the report says first."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fic.evaluation.report.answer import answer, differences
from fic.evaluation.report.folders import open_runs
from fic.evaluation.wording import number
from tests.evaluation.report.support import right, row, run_folder, talk, trained


@pytest.fixture
def said(tmp_path):
    return lambda *arguments, **keys: answer(*open_runs([run_folder(tmp_path, *arguments, **keys)]))


def cards(finding):
    return {card.title: card.row and card.row.value for card in finding.cards}


def test_it_gives_the_gap_and_what_was_recovered(said):
    found = said(trained())
    (finding,) = found.findings
    assert cards(finding) == pytest.approx(
        {"Gap": 20 / 40, "Recovery": 28 / 32, "Self ratio": 28 / 32, "Gap closed": 16 / 20, "Retention": 1}
    )
    assert finding.lead.startswith(
        "The base model scores 0.80 in one turn and 0.30 in conversation. After training it scores 0.70 in "
        "conversation, which is 88% of the base model's single-turn score. In one turn it now scores 0.80."
    )
    assert "now scores 0.80, so a gap of 0.20 [" in said(trained(trained_sharded=24)).findings[0].lead
    assert found.changes["Lost"] == found.caveats == []
    assert [change[:21] for change in found.changes["Gained"]] == ["math, sharded: +0.40 "]


def test_losses_are_named_and_noise_is_not(said):
    benchmarks = [
        row(task, "lm_eval", "retention", kept, stage="trained", of="acc", filter="none")
        for task, kept in {"arc": 0.8, "piqa": 0.95}.items()
    ]
    stages = right(base_full=32, base_sharded=12, warm_start_sharded=30, trained_full=20, trained_sharded=13)
    changes = said(stages, benchmarks).changes
    full, since, arc = changes["Lost"]
    assert full.startswith("math, full: −0.30 [") and since.endswith("since warm_start")
    assert arc == "arc, acc (none): 0.80 [0.70, 0.90] of the base model's"
    assert changes["Gained"] == []
    assert [change.split(":")[0] for change in changes["No clear change"]] == [
        "math, sharded",
        "piqa, acc (none)",
    ]


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ({"base_full": 21, "base_sharded": 20}, "a gap that cannot be told from zero"),
        ({"base_full": 10, "base_sharded": 30}, "does better in conversation"),
        ({"base_full": 10}, "the view sharded was not measured"),
        ({"base_sharded": 10}, "the view full was not measured"),
        ({"base_full": 30, "base_concat": 30, "base_recap": 10}, "0.75 in one turn and 0.25 in conversation"),
    ],
)
def test_a_measurement_claims_no_more_than_it_shows(said, counts, words):
    found = said(right(**counts))
    assert words in found.findings[0].lead and not found.changes


def test_an_undefined_ratio_says_why(said):
    (finding,) = said(trained(base_full=0, base_sharded=0)).findings
    recovery = finding.cards[1]
    assert recovery.row.value is None and "cannot be told from zero" in recovery.meaning
    assert "%" not in finding.lead


def test_faults_labels_limits_and_an_early_end_are_told(said):
    odd = [talk("base", "sharded", 50, 1.0, error="refused"), talk("base", "concat", 0, 1.0, stop="length")]
    found = said(odd + right(base_full=9, warm_start_sharded=9), finished=False, uses_labels=True)
    assert found.caveats == [
        "This run is not finished. Its figures end at the stage warm_start; the same command goes on.",
        "Conversations that were lost to faults, and are not scored: 1.",
        "Training used a grader, and so reference answers.",
        "Up to 100% of replies were cut at the token limit (base, math, concat).",
    ]
    assert "undefined" in found.findings[0].lead and "After the stage warm_start" in found.findings[0].lead


def test_benchmarks_that_are_still_due_leave_a_run_unfinished(said):
    (caveat,) = said(trained(), provenance={"recipe": {"retention": {"tasks": ["arc"]}}}).caveats
    assert "not finished" in caveat


def test_a_suite_has_its_own_gap_and_metrics(said):
    figures = [("full", "score", 0.9), ("multi_turn", "score", 0.4), ("multi_turn", "gap", 0.5)]
    rows = [row("mine", *figure) for figure in [*figures, ("multi_turn", "yielding", 0.6)]]
    rows += [row("mine", "multi_turn", "yielding_change", -0.3, stage="trained")]
    found = said(trained(), rows)
    families, suite = found.findings
    assert cards(families)["Gap"] == 0.5 and "0.90 in one turn and 0.40 in conversation" in suite.lead
    assert list(suite.metrics.lines) == [("yielding", "multi_turn", "")]
    assert found.changes["Also moved"] == ["mine, multi_turn, yielding: −0.30 [−0.40, −0.20]"]


def test_runs_that_were_measured_otherwise_are_flagged(tmp_path):
    other = {"protocol": {"user": "a model"}, "data": {"test": [{"hash": "other"}]}}
    folders = [
        run_folder(tmp_path / n / "run", provenance=p) for n, p in {"a": {}, "b": {}, "c": other}.items()
    ]
    runs = open_runs([*folders, folders[0]])
    assert [run.name for run in runs] == ["a/run", "b/run", "c/run"]
    assert differences(runs[:2]) == [] and differences(runs) == ["test items", "user"]


@settings(derandomize=True, max_examples=200)
@given(st.sampled_from([0, 1]), st.sampled_from([-1, 1]), st.floats(1e-4, 0.02))
def test_a_bound_is_never_rounded_onto_zero_or_one(mark, sign, distance):
    shown = float(number(mark + sign * distance).replace("−", "-"))
    assert (shown - mark) * sign > 0 and shown == pytest.approx(mark + sign * distance, abs=0.00501)
