"""Which of a reply's many numbers a reader would take as its answer."""

import re
from collections.abc import Set
from fractions import Fraction

from fic.tasks.families.numbers import Number, numbers, plain
from fic.tasks.families.replies import asks, sentences

_MARKER = re.compile(
    r"\banswer\b[* ]{0,4}(?::|=|(?:is|would be|will be|remains)\b|$)|^#### ?(?=[-$]?\d[\d,.]*$)", re.I
)
_CONCLUSION = re.compile(r"\W{0,8}(?:therefore|thus|hence|so|in total|altogether|in conclusion)\b", re.I)
_REMARK = re.compile(
    r"\W{0,8}(?:note|check|verif|to (?:check|verify|confirm)|let'?s (?:check|verify|double)|double-check"
    r"|this (?:assumes|includes|matches|is (?:because|based))|that includes)|[*_]{0,2}\(.*\)[.*_]{0,3}$",
    re.I,
)
_LIST_NUMBER = re.compile(r"^[#* ]{0,8}(?:step \d{1,2}\b|\d{1,2}[.)](?=[* ]{1,4}[a-z]))", re.I | re.M)
_ASIDE = re.compile(r"\([^()]{0,200}\)")
_BOLD = re.compile(r"\*\*(.{1,200}?)\*\*")
_LEADS_TO_RESULT = re.compile(r"\b(?:is|are|was|were|be|equals|total of|to)[ :*$£€]{1,6}$", re.I)
_LEADS_TO_SETTING = re.compile(
    r"\b(?:over|after|for|in|across|during|all|the|these|of|per|not)[ $£€]{1,2}$", re.I
)


def last_box(text: str) -> tuple[str, str] | None:
    """The content of the last `\\boxed{…}`, and the text after it."""
    _, box, rest = text.rpartition("\\boxed{")
    depth = 1
    for brace in re.finditer("[{}]", rest if box else ""):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return rest[: brace.start()], rest[brace.end() :]
    return None


def announced(text: str) -> str | None:
    """What follows the last "Answer:" or the like, up to the end of its sentence."""
    parts = _statements(text)
    for i in reversed(range(len(parts))):
        if marker := _MARKER.search(parts[i]):
            for candidate in [parts[i][marker.end() :], *parts[i + 1 : i + 3]]:
                if any(numbers(candidate)):
                    return candidate
    return None


def concluding(text: str) -> str | None:
    """The sentence that gives the result: the last conclusion, unless more working follows it."""
    parts = [part for part in _without_remarks(_statements(text)) if any(numbers(part))]
    for part in reversed(parts):
        if _CONCLUSION.match(part) or any(any(numbers(bold)) for bold in _BOLD.findall(part)):
            return part
        if "=" in part:
            break
    in_digits = [part for part in parts if any(not number.spelt for number in numbers(part))]
    return (in_digits or parts or [None])[-1]


def result(sentence: str, given: Set[Fraction]) -> Number | None:
    """The number that a sentence puts forward. `given` holds the question's, which it may only repeat."""
    bare = _ASIDE.sub(" ", sentence)
    for text in (bare.rpartition("=")[2], bare, sentence):
        if found := list(numbers(text)):
            break
    else:
        return None
    bold = {i for match in _BOLD.finditer(text) for i in range(*match.span())}

    def prominence(number: Number) -> tuple[bool, ...]:
        before = text[max(0, number.start - 16) : number.start]
        return (
            number.start in bold,
            not number.spelt,
            bool(_LEADS_TO_RESULT.search(before)) and number.value not in given,
            number.value not in given,
            bool(_LEADS_TO_RESULT.search(before)),
            not _LEADS_TO_SETTING.search(before),
        )

    return max(found, key=prominence)


def _without_remarks(parts: list[str]) -> list[str]:
    """Without the notes and checks that follow the last conclusion, or follow the working if it has none."""
    with_numbers = [i for i, part in enumerate(parts) if any(numbers(part))]
    conclusions = [i for i in with_numbers if _CONCLUSION.match(parts[i])]
    start = conclusions[-1] if conclusions else min(with_numbers, default=0)
    return parts[: next((i for i in range(start + 1, len(parts)) if _REMARK.match(parts[i])), None)]


def _statements(text: str) -> list[str]:
    return [part for part in sentences(_LIST_NUMBER.sub("", plain(text))) if not asks(part)]
