"""`--require`: conditions on results, which a broken run never meets."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fic.core.errors import FicError, suggest
from fic.core.records import JUDGE, LM_EVAL
from fic.evaluation import unmatched
from fic.evaluation.agreement import OF_JUDGE
from fic.runs.conversations import STAGES
from fic.runs.results import Results, Row

METRICS = (
    *("score", "score_any_turn", "aptitude", "unreliability", "gap", "gain", "stage_gain"),
    *("recovery", "self_ratio", "gap_closed", "retention"),
    *("premature_rate", "wrong_early_rate", "no_answer_rate", "question_relevance", "repeat_rate"),
    *("reply_tokens", "prompt_tokens", "truncated_rate", "overflow_rate", "distortion_rate", "leak_rate"),
    *("divergence", "divergence_change", "needless_question_rate", "valid_tool_call_rate", "preference"),
    "logged_agreement",
    *OF_JUDGE,
)
CONVERSATIONS = ("sharded", "multi_turn")
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"\s*((?:[^:<>]+:)*)(\w+)(?:\.(value|low|high))?\s*(>=|<=|>|<)\s*([-+]?\d*\.?\d+)\s*")


@dataclass(frozen=True)
class Gate:
    text: str
    names: tuple[str, ...]
    metric: str
    bound: str
    comparison: str
    limit: float

    @classmethod
    def parse(cls, text: str, suites: Mapping[str, Sequence[str]]) -> "Gate":
        """`suites` gives each suite's own metrics."""
        if not (match := _FORM.fullmatch(text)):
            raise FicError(
                f"--require cannot read '{text}'. Write it like 'recovery>=0.92', 'gain.low>0' "
                "or 'base:math:full:score>=0.5', in quotes."
            )
        names, metric, bound, comparison, limit = match.groups()
        places = tuple(names.split(":")[:-1])
        counted = [name for own in suites.values() for name in own]
        known = {*METRICS, *counted, *(f"{name}_change" for name in [*counted, "gap"])}
        # lm-eval's tasks have metrics of their own, and none of our views.
        ours = {"full", "concat", "sharded", "multi_turn", JUDGE, *suites} & set(places)
        if metric not in known and (ours or all(place in STAGES or "=" in place for place in places)):
            raise FicError(f"--require names no metric in '{text}'. {suggest(metric, known)}")
        return cls(text, places, metric, bound or "value", comparison, float(limit))

    def _rows(self, results: Results) -> list[Row]:
        def names(row: Row) -> set[str | None]:
            return {row.stage, row.task, row.view, getattr(row, "filter", None), *breakdown(row)}

        def breakdown(row: Row) -> set[str]:
            keys = {} if row.view == LM_EVAL else row.model_extra or {}
            return {f"{key}={value}" for key, value in keys.items()}

        rows = [r for r in results.rows if r.metric == self.metric and breakdown(r) <= set(self.names)]
        rows = [row for row in rows if names(row) >= set(self.names)]
        if not set(self.names) & set(results.stages):
            rows = [row for row in rows if row.stage == results.stages[-1] or row.view == JUDGE]
        benchmarks = [row for row in rows if (row.view, row.metric) == (LM_EVAL, "retention")]
        if overall := [row for row in rows if row.task == "all"]:
            rows = overall + benchmarks
        return [row for row in rows if row.view in CONVERSATIONS] or rows

    def _unmatched(self, results: Results, rows: Sequence[Row]) -> list[Row]:
        """In the tasks and views that it tests, or would test if both sides of a comparison had them."""
        tasks, views = {row.task for row in results.rows} - {"all"}, {row.view for row in results.rows}
        usual = {"full", *CONVERSATIONS, *(row.view for row in rows)}
        if "all" not in self.names and (self.metric == "retention" or not rows):
            usual.add(LM_EVAL)
        tasks, views = tasks & set(self.names) or tasks, views & set(self.names) or usual
        return [
            r for r in results.rows if r.metric == unmatched.METRIC and r.task in tasks and r.view in views
        ]

    def _shortfall(self, row: Row) -> str | None:
        if row.value is None:
            return "it is undefined"
        if (found := getattr(row, self.bound)) is None:
            return f"it has no interval, on {row.n} items"
        return None if _COMPARISONS[self.comparison](found, self.limit) else f"it is {found:.4g}"

    def failure(self, results: Results) -> str | None:
        """Why the results do not meet this condition. Where several rows fit its names, all must."""
        if not results.finished:
            return f"{self.text}: the run is not finished"
        if results.errors:
            return f"{self.text}: {results.errors} conversations were lost to faults"
        rows = self._rows(results)
        if apart := self._unmatched(results, rows):
            return f"{self.text}: {unmatched.told(apart)}"
        if not rows:
            return f"{self.text}: that was not measured"
        for row in rows:
            if why := self._shortfall(row):
                stage = row.stage if results.stages[1:] else ""  # a comparison's "base" would read as OLD
                place = (stage, row.task, row.view, getattr(row, "filter", ""), getattr(row, "of", ""))
                return f"{self.text}: {why} ({', '.join(str(name) for name in place if name)})"
        return None
