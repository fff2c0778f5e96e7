"""What a report leads with: the gap, how much was recovered, what was lost, and what to beware of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fic.evaluation.agreement import trust
from fic.evaluation.report.folders import Run, Subject
from fic.evaluation.report.rows import Table, table
from fic.evaluation.wording import changes, figure, side, value
from fic.runs.provenance import lm_eval_tasks, stored_protocol
from fic.runs.results import Row

CUT_SHORT = {
    "truncated_rate": "replies were cut at the token limit",
    "overflow_rate": "conversations outgrew the context",
}
NOTABLE = 0.1
"""The share of those from which on the scores may owe something to the limit."""

RATIOS = ("recovery", "self_ratio", "gap_closed", "retention")
NOT_A_SUITES_OWN = ("score", "gap", "gain", "stage_gain", *RATIOS, "prompt_tokens", *CUT_SHORT)


@dataclass(frozen=True)
class Card:
    title: str
    row: Row | None
    meaning: str


@dataclass(frozen=True)
class Finding:
    """On the families together, which is the task `all`, or on one suite."""

    task: str
    lead: str
    cards: list[Card]
    metrics: Table | None
    judge: str = ""
    """How far a suite's verdicts can be believed."""


@dataclass(frozen=True)
class Answer:
    run: Run
    findings: list[Finding]
    changes: dict[str, list[str]]
    caveats: list[str]


def answer(run: Run) -> Answer:
    findings = [_finding(run, task) for task in ["all"] * bool(run.families) + run.audits]
    return Answer(run, findings, changes(run.results), list(_caveats(run)))


def _finding(run: Run, task: str) -> Finding:
    base, last = (Subject(stage, run, stage) for stage in (run.stages[0], run.stages[-1]))
    rows = [row for row in run.rows if row.task == task and not row.model_extra]
    own = [r for r in rows if r.metric not in NOT_A_SUITES_OWN and not r.metric.endswith("_change")]
    metrics = None if task == "all" else table(task, own)
    judge = trusted.summary if (trusted := trust(run.results, task)) else ""
    if not any(row.metric == "score" for row in rows):
        return Finding(task, "", [], metrics, judge)
    lead = [_before(base, task), *(_after(last, task) if last.stage != base.stage else ())]
    return Finding(task, " ".join(lead), _cards(base, last, task), metrics, judge)


def _before(base: Subject, task: str) -> str:
    view = base.run.view_of(task)
    full, turns = base.find("score", "full", task), base.find("score", view, task)
    if not (gap := base.find("gap", view, task)):
        return f"There is no gap to give, as the view {view if full else 'full'} was not measured."
    if gap.value is None:
        return "The gap is undefined, as too few items were scored in both views."
    verdict = {1: "", 0: ", a gap that cannot be told from zero", -1: ", so it does better in conversation"}
    scores = f"{value(full)} in one turn and {value(turns)} in conversation"
    return f"The base model scores {scores}{verdict[side(gap)]}."


def _after(last: Subject, task: str) -> Iterator[str]:
    view = last.run.view_of(task)
    score, recovery, gap = (last.find(metric, view, task) for metric in ("score", "recovery", "gap"))
    done = "training" if last.run.results.finished else f"the stage {last.stage}"
    if score and score.value is not None:
        share = recovery.value if recovery else None
        of_base = "" if share is None else f", which is {share:.0%} of the base model's single-turn score"
        yield f"After {done} it scores {value(score)} in conversation{of_base}."
    if (full := last.find("score", "full", task)) and full.value is not None:
        remains = f", so a gap of {figure(gap)} remains" if gap and side(gap) > 0 else ""
        yield f"In one turn it now scores {value(full)}{remains}."


def _cards(base: Subject, last: Subject, task: str) -> list[Card]:
    turns, single = base.run.view_of(task), "the base model's full score"

    def card(
        title: str, of: Subject, metric: str, meaning: str, divisor: str = "", view: str = turns
    ) -> Card:
        row = of.find(metric, view, task)
        if row and row.value is None:
            meaning = (
                f"{divisor} cannot be told from zero" if row.n and divisor else "too few items were scored"
            )
            meaning += " in at least one family" * (task == "all" and len(of.run.families) > 1)
        return Card(title, row, meaning)

    gap = card("Gap", base, "gap", f"base full − base {turns}")
    own = card(
        "Self ratio", last, "self_ratio", f"{last.stage} {turns} ÷ {last.stage} full", "the full score"
    )
    if last.stage == base.stage:
        one = card("One turn", base, "score", "the score on full", view="full")
        return [one, card("Conversation", base, "score", f"the score on {turns}"), gap, own]
    return [
        gap,
        card("Recovery", last, "recovery", f"{last.stage} {turns} ÷ base full", single),
        own,
        card("Gap closed", last, "gap_closed", f"the gain in {turns} ÷ the gap", "the gap"),
        card("Retention", last, "retention", f"{last.stage} full ÷ base full", single, "full"),
    ]


def _caveats(run: Run) -> Iterator[str]:
    results = run.results
    if not results.finished:
        measured = f"Its figures end at the stage {run.stages[-1]}" if run.stages else "It has no figures yet"
        yield f"This run is not finished. {measured}; the same command goes on."
    elif lm_eval_tasks(run.provenance) and not run.benchmarks:
        yield "This run is not finished: its lm-eval tasks have not been scored."
    yield from filter(None, [results.choice])
    if results.errors:
        yield f"Conversations that were lost to faults, and are not scored: {results.errors:,}."
    yield from (judge.doubt for suite in run.audits if (judge := trust(results, suite)) and judge.doubt)
    if results.uses_labels:
        yield "Training used a grader, and so reference answers."
    for metric, what in CUT_SHORT.items():
        rows = [r for r in run.rows if r.metric == metric and r.task != "all" and (r.value or 0) >= NOTABLE]
        if row := max(rows, key=lambda row: row.value or 0, default=None):
            yield f"Up to {row.value:.0%} of {what} ({row.stage}, {row.task}, {row.view})."


def differences(runs: Sequence[Run]) -> list[str]:
    """In what the runs were not measured alike."""

    def conditions(run: Run) -> dict[str, object]:
        items = sorted(source["hash"] for source in run.provenance["data"]["test"])
        return {"test items": items, **stored_protocol(run.provenance)}

    first, *others = map(conditions, runs)
    keys = dict.fromkeys(key for each in (first, *others) for key in each)
    return [
        key.replace("_", " ") for key in keys if any(other.get(key) != first.get(key) for other in others)
    ]
