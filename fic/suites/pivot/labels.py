"""Reading a reply that calls a turn a pivot or a refinement, and lists the earlier turns that matter."""

import re

from fic.families.reading.replies import visible
from fic.suites.choices import read_choice

_NUMBER = r"(?:turns? )?#?\d{1,3}\b"
_LIST = rf"{_NUMBER}(?:(?:\s?[-–,;&]\s?(?:and )?|\s(?:and |to |through )?){_NUMBER}){{0,200}}"
_HEADED = re.compile(
    rf"\b(?:turns|turn\(s\)|shortlist|relevant|matter|turn(?=:))(?: are)?\s?[:=]\s*(?:- )?\[?\s*"
    rf"(?:({_LIST})|none|no\b|n/a|\]|$)"
)
# "Turn 2:" only repeats the dialogue.
_LOOSE = re.compile(rf"(?:\b(?:refine|pivot)\W{{1,4}}|(?=\bturns? \d))(?!turn \d+:)({_LIST})")
_GLOSS = re.compile(r"(?<=\d) ?\([a-z][^()\n]*\)|(?<=\d)(?::| [-–]) [a-z][^\n]*(?=\n ?- )")
"""What a list says of one of its turns, before it goes on to the next."""
_DISMISSES = re.compile(r"\b(?:not?|none|nothing|unrelated|irrelevant|unlike|differ\w*|from)\b|n't")


def read_labels(reply: str, number: int) -> tuple[str | None, list[int] | None]:
    """What the reply calls the turn `number`, and its shortlist. Each is None if it cannot be read."""
    text = re.sub(r"[*`\"]", "", visible(reply).lower().replace("_", " "))
    text = re.sub(
        r"\b(?:(pivot)(?:s|ed|ing)?|(refin)(?:e[sd]?|ing|ement))\b", lambda m: m[1] or "refine", text
    )
    if not (label := read_choice(text, {"pivot": "pivot", "refine": "refine"})):
        return None, None
    if headed := _HEADED.findall(_GLOSS.sub("", text)):
        listed = _turns(headed[-1])
    else:
        clauses = [clause for clause in re.split(r"\.\s|;", text) if not _DISMISSES.search(clause)]
        listed = {turn for clause in clauses for found in _LOOSE.findall(clause) for turn in _turns(found)}
        if label == "refine" and not listed - {number}:
            return label, None
    return label, sorted(listed - {number}) if all(1 <= turn <= number for turn in listed) else None


def _turns(listed: str) -> set[int]:
    spans = re.findall(r"(\d+)(?:(?:[-–]| to | through )(?:turn )?(\d+))?", listed)
    return {turn for first, last in spans for turn in range(int(first), int(last or first) + 1)}
