"""Which checkpoint to export: the one that does best in conversation and keeps its single-turn score."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from fic.runs.results import DevScore

KEPT = 0.97
"""The share of the base model's score that a checkpoint may not clearly fall below."""

Scores = Mapping[str, Mapping[str, float]]
"""By view, `conversation` or `full`, and then by item."""


def clearly_below(scores: Mapping[str, float], base: Mapping[str, float]) -> bool:
    """By a paired t-test at 2.5%. One tie is added, so that two or three items that agree prove nothing."""
    from scipy.stats import ttest_1samp

    changes = [scores[item] - KEPT * base[item] for item in scores if item in base]
    return sum(changes) < 0 and bool(ttest_1samp([*changes, 0], 0, alternative="less").pvalue < 0.025)


def summary(checkpoint: str, scores: Scores, base: Scores, ungraded: Collection[str] = ()) -> DevScore:
    """On `ungraded` items the base is the teacher, and agrees with itself. There `full` is held to a score in
    conversation: the base's to be fit, and the checkpoint's own to lose nothing."""

    def held_to(model: Scores) -> dict[str, float]:
        return {**base["full"], **{item: model["conversation"].get(item, 0) for item in ungraded}}

    floor, aim = {**base, "full": held_to(base)}, held_to(scores)
    means = {view: fmean(scores[view].values()) if scores[view] else None for view in scores}
    worse = [view for view in scores if clearly_below(scores[view], floor[view])]
    lost = max(0, fmean([aim[item] - score for item, score in scores["full"].items()] or [0]))
    return DevScore(
        checkpoint=checkpoint, n=len(scores["conversation"]), worse_in=worse, full_lost=lost, **means
    )


def best(candidates: Sequence[DevScore]) -> DevScore | None:
    """Any loss in one turn counts, since few items leave even a large one unclear. Ties go to the later."""
    fit = [candidate for candidate in reversed(candidates) if not candidate.worse_in]
    return max(fit, key=lambda each: round((each.conversation or 0) - each.full_lost, 9), default=None)


def refusal(scores: Sequence[DevScore]) -> str | None:
    """Why nothing is fit to export, if nothing is. The base model's score comes first."""
    if not scores[1:] or best(scores[1:]):
        return None
    return (
        f"No model was exported: on the {scores[0].n} development items every checkpoint is clearly worse "
        f"than the base model ({scores[0]}; {scores[-1]}). Start in a new folder with a lower learning rate."
    )
