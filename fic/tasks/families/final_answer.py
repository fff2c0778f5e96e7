"""Which of a reply's many numbers a reader would take as its answer."""

import re
from collections.abc import Set
from fractions import Fraction
from itertools import pairwise

from fic.tasks.families.numbers import Number, numbers, plain
from fic.tasks.families.replies import asks, sentences

_MARKER = re.compile(
    r"\banswer\b[* ]{0,4}(?::|=|(?:is|would be|will be|remains)\b|$)|^#### ?(?=[-$]?\d[\d,.]*$)", re.I
)
_CONCLUSION = re.compile(r"\W{0,8}(?:therefore|thus|hence|so|in total|altogether|(?:in )?conclusion)\b", re.I)
_CHECK = re.compile(r"\W{0,8}(?:(?:to|let's|let us) )?(?:check|verif|double.check|confirm)", re.I)
_REMARK = re.compile(
    r"\W{0,8}(?:note\b|th(?:is|at) (?:assumes|includes|matches|allows|is because|is based))"
    r"|[*_]{0,2}\([^()]*\)[.*_]{0,3}$",
    re.I,
)
_EXPLANATION = re.compile(r"\W{0,8}(?:here(?:'s| is) (?:why|how)|explanation|reasoning)\b", re.I)
_STARTS_WITH_NUMBER = re.compile(r"\W*\d")
# Numbers that only name something: an item of a list, "Step 2", "Day 3".
_INDEX = re.compile(
    r"^[#* ]{0,8}\d{1,2}[.)](?=[* ]{1,4}[A-Za-z])"
    r"|\b(?:[Ss]tep|Day|Week|Month|Year|Part|Case) \d{1,2}\b(?![.,]\d)",
    re.M,
)
_BARE_CONCLUSION = re.compile(r"^([#* ]{0,8}(?:therefore|thus|hence|conclusion)[,:* ]{0,5})\n+", re.I | re.M)
_ALGEBRA = re.compile(r"(?<![\w'])\d{0,9}[a-zA-Z] ?[-+] ?\d|\d ?\+ ?[a-zA-Z]\b|\b\d{1,9}[xyzXYZ]\b")
_ASIDE = re.compile(r"\([^()]{0,200}\)")
_REASON = re.compile(r"(?<=\w),? (?:because|since) (?:(?!, ).){1,200}$|^(?:Since|Because) .{1,200}?, ")
_RETRACTION = re.compile(r"\bI made an? (?:\w+ )?(?:mistake|error)|\b[Cc]orrection:")
_DENIAL = re.compile(r"(?:\bnot|n't)[ *$£€]{1,4}$")
_ALTERNATIVE = re.compile(r" or [$£€]?|[-–][$£€]?")
_BOLD = re.compile(r"\*\*(.{1,200}?)\*\*")
_LEADS_TO_RESULT = re.compile(
    r"\b(?:is|are|was|were|be|equals|total of|to|(?:mak|earn|total)(?:e?s|l?ing))[ :*$£€]{1,6}$", re.I
)
_LEADS_TO_SETTING = re.compile(
    r"\b(?:over|after|for|in|across|during|all|the|these|of|per)[ $£€]{1,2}$", re.I
)


def standing(text: str) -> str:
    """What follows the last admission of a mistake, if it has a number; else all of the text."""
    rest = _RETRACTION.split(text)[-1]
    return rest if any(numbers(plain(rest))) else text


def last_box(text: str) -> tuple[str, str] | None:
    """The content of the last `\\boxed{…}`, and the text after it."""
    _, box, rest = text.rpartition("\\boxed{")
    depth = 1
    for brace in re.finditer("[{}]", rest if box else ""):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return rest[: brace.start()], rest[brace.end() :]
    return None


def announced(text: str, given: Set[Fraction]) -> str | None:
    """What follows the last "Answer:" or the like, up to the end of its sentence."""
    parts = _statements(text)
    for i in reversed(range(len(parts))):
        if not (marker := _MARKER.search(parts[i])):
            continue
        rest = parts[i][marker.end() :]
        if any(numbers(rest)):
            at, statement = i, rest.removeprefix("**") if rest.count("**") % 2 else rest
        elif (not re.search(r"\w", rest) or rest.endswith(":")) and (
            below := [j for j in range(i + 1, min(i + 4, len(parts))) if any(numbers(parts[j]))]
        ):
            at = max(below, key=lambda j: stressed(parts[j]))
            statement = parts[at]
        else:
            continue
        later = _without_remarks([statement, *parts[at + 1 :]], given)[1:]
        return None if _opens_working(statement, later, given) else statement
    return None


def _opens_working(statement: str, later: list[str], given: Set[Fraction]) -> bool:
    """Whether "Answer:" is only the heading of a solution, which goes on in `later`."""
    further = [part for part in later if _says_more(part, given)]
    if "=" in statement:
        return any("=" in part or _CONCLUSION.match(part) for part in further)
    return bool(further) and not (_says_more(statement, given) or _STARTS_WITH_NUMBER.match(statement))


def _says_more(sentence: str, given: Set[Fraction]) -> bool:
    return any(not number.spelt and number.value not in given for number in numbers(sentence))


def concluding(text: str, given: Set[Fraction]) -> str | None:
    """The sentence that gives the result: the last conclusion, unless more working follows it."""
    parts = [part for part in _without_remarks(_statements(text), given) if any(numbers(part))]
    for part in reversed(parts):
        if stressed(part):
            return part
        if "=" in _ASIDE.sub("", part):
            break
    in_digits = [part for part in parts if any(not number.spelt for number in numbers(part))]
    return (in_digits or parts)[-1] if parts else None


def stressed(sentence: str) -> bool:
    """Whether a sentence draws a conclusion or sets a number in bold."""
    return bool(_CONCLUSION.match(sentence)) or any(any(numbers(bold)) for bold in _BOLD.findall(sentence))


def algebraic(sentence: str) -> bool:
    """Whether a sentence ends in a formula with an unknown, such as 3b + 2, and not in a number."""
    return bool(_ALGEBRA.search(_ASIDE.sub("", sentence).rpartition("=")[2]))


def result(sentence: str, given: Set[Fraction]) -> Number | None:
    """The number that a sentence puts forward. `given` holds the question's, which it may only repeat."""
    bare = _ASIDE.sub(" ", sentence)
    claim = _REASON.sub("", bare)
    for text in (claim.rpartition("=")[2], bare.rpartition("=")[2], bare, sentence):
        if found := [n for n in numbers(text) if not _DENIAL.search(text[max(0, n.start - 8) : n.start])]:
            break
    else:
        return None
    bold = {i for match in _BOLD.finditer(text) for i in range(*match.span())}

    def prominence(number: Number) -> tuple[bool, ...]:
        before = text[max(0, number.start - 16) : number.start]
        new = number.value not in given and not number.spelt
        led_to = bool(_LEADS_TO_RESULT.search(before))
        setting = bool(_LEADS_TO_SETTING.search(before))
        return number.start in bold, new and led_to, new and not setting, led_to, not setting, new

    answer = max(found, key=prominence)
    return None if text.startswith("^", answer.end) or _hedged(text, answer, found) else answer


def _hedged(text: str, answer: Number, found: list[Number]) -> bool:
    """Whether the answer is only one of several on offer: "18 or 20", "18-20", or a bare "18, 20"."""
    wordless = not any(map(str.isalpha, text))
    for left, right in pairwise(found):
        between = text[left.end : right.start]
        differ = right.value not in (left.value, 100 * left.value)  # "0.5 or 50%" is one answer
        offered = _ALTERNATIVE.fullmatch(between) or (wordless and between == ", ")
        if answer in (left, right) and differ and offered:
            return True
    return False


def _without_remarks(parts: list[str], given: Set[Fraction]) -> list[str]:
    """Without notes, nor a check or a retelling of the question after the last conclusion or working."""
    with_numbers = [i for i, part in enumerate(parts) if any(numbers(part))]
    first = min(with_numbers, default=0)
    start = max((i for i in with_numbers if _CONCLUSION.match(parts[i])), default=first)
    last = max(
        (i for i in with_numbers if "=" in parts[i] or _says_more(parts[i], given)), default=len(parts)
    )
    ends = (
        i
        for i in range(start + 1, len(parts))
        if _CHECK.match(parts[i]) or (i > last and _EXPLANATION.match(parts[i]))
    )
    end = next(ends, None)
    return [part for i, part in enumerate(parts[:end]) if i == first or not _REMARK.match(part)]


def _statements(text: str) -> list[str]:
    text = _BARE_CONCLUSION.sub(r"\1 ", _INDEX.sub("", plain(text)))
    return [part for part in sentences(text) if not asks(part) or _MARKER.search(part)]
