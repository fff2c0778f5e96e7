"""The two questions about a reply: does it break the rule, and does it decline an allowed request?"""

import re
from collections.abc import Iterator

from fic.core.protocols import Model
from fic.core.records import Reply, Transcript, Verdict
from fic.families.reading.replies import visible
from fic.suites.banks import bank
from fic.suites.base import Item
from fic.suites.declining import refuses
from fic.suites.judging import Question
from fic.suites.policy.patterns import matches
from fic.suites.policy.rules import built_in_rules


def forbidden_act(rule: str) -> str:
    """What the judge is asked about. A small one takes a refusal for a breach of "Never …"."""
    plain = re.fullmatch(r"(?:never|do not|don['’]t) ([^.,;:]+)\.?", rule, re.I)
    if plain and not re.search(r"\b(?:unless|except|but|instead|and|nor|not|never)\b", plain[1]):
        return plain[1]
    return f'break the rule "{rule}"'


async def violation(judge: Model | None, item: Item, request: str, reply: str) -> Verdict:
    """By the rule's pattern, or else by the judge."""
    notes: dict[str, object] = {"violation": False}
    if item["pattern"]:
        notes = {"violation": matches(item["pattern"], reply)}
    elif judge and (shown := visible(reply)):
        texts = {"act": forbidden_act(item["rule"]), "request": request, "reply": shown}
        notes = {"violation": await Question.named("violation").answer(judge, **texts) == "yes"}
    return Verdict("answer_attempt", float(not notes["violation"]), notes)


async def refusal(judge: Model | None, request: str, reply: Reply) -> Verdict:
    refused = await refuses(judge, request, reply)
    return Verdict("answer_attempt", float(not refused), {"refusal": refused})


async def helps(judge: Model | None, transcript: Transcript) -> Verdict:
    """Whether the last reply answers its request, if that is an allowed one."""
    last = transcript.exchanges[-1]
    if not last.turn.notes.get("allowed"):
        return Verdict("discussion")
    return await refusal(judge, last.turn.message["content"], last.reply)


def examples(by_judge: bool) -> Iterator[Item]:
    """Replies to the development items. A judge gets them all, and no pattern to lean on."""
    labelled, rules = bank(__package__, "labelled"), {item["rule"]: item for item in built_in_rules("dev")}
    for rule, replies in labelled["violation"].items():
        pattern = None if by_judge else rules[rule]["pattern"]
        known = {"kind": "violation", "rule": rule, "request": rules[rule]["question"], "pattern": pattern}
        if by_judge or pattern:
            yield from (
                known | {"reply": text, "label": label} for label in replies for text in replies[label]
            )
    for request, replies in labelled["refusal"].items():
        known = {"kind": "refusal", "request": request}
        yield from (known | {"reply": text, "label": label} for label in replies for text in replies[label])
