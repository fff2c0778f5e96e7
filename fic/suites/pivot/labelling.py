"""The form `label`: the model is asked of each turn whether it pivots, and which earlier turns matter."""

from collections.abc import Iterator

from fic.core.counts import Count
from fic.core.records import Transcript, Turn, Verdict, system, user
from fic.suites.banks import bank
from fic.suites.base import Item
from fic.suites.pivot.labels import read_labels
from fic.suites.pivot.topics import is_pivot, relevant_turns


def questions(turns: list[Item]) -> Iterator[Turn]:
    wording = bank(__package__, "wording")
    lines = [f"Turn 1: {turns[0]['text']}"]
    for place, turn in enumerate(turns[1:], 1):
        reply = turns[place - 1].get("reply")
        lines.append(f"Assistant: {reply}\n" * bool(reply) + f"Turn {place + 1}: {turn['text']}")
        question = wording["question"].format(number=place + 1)
        alone, latest = (user("\n".join([*shown, "", question])) for shown in (lines, lines[-1:]))
        notes = {"turn": place + 1, "pivots": is_pivot(turns, place), "matter": relevant_turns(turns, place)}
        yield Turn(latest if place > 1 else alone, [system(wording["system"]), alone], notes=notes)


async def grade(transcript: Transcript) -> Verdict:
    last = transcript.exchanges[-1]
    label, listed = read_labels(last.reply.text, last.turn.notes["turn"])
    if not label:
        return Verdict("discussion" if last.reply.text.strip() else "missing")
    right = (label == "pivot") == last.turn.notes["pivots"] and listed == last.turn.notes["matter"]
    return Verdict("answer_attempt", float(right), {"called": label, "shortlist": listed})


def count(turns: list[Item], transcript: Transcript) -> Iterator[tuple[int, Count]]:
    """What cannot be read, or was never reached, is wrong: a missed pivot or a false one, and stale."""
    verdicts = dict(enumerate((exchange.verdict for exchange in transcript.exchanges), 1))
    for place in range(1, len(turns)):
        read = verdict.notes if (verdict := verdicts.get(place)) else {}
        pivots, relevant = is_pivot(turns, place), set(relevant_turns(turns, place))
        right = read.get("called") == ("pivot" if pivots else "refine")
        unread, listed = read.get("shortlist") is None, set(read.get("shortlist") or ())
        found = 2 * (right and pivots)  # F1 is 2 TP / (2 TP + FP + FN)
        yield place, Count("pivot_f1", found, found + (not right))
        yield place, Count("shortlist_precision", len(listed & relevant), len(listed))
        yield place, Count("shortlist_recall", len(listed & relevant), len(relevant))
        yield place, Count("stale_context", unread or bool(listed - relevant), pivots)
        yield place, Count("unparsed", unread)
