"""The number that one sentence or box puts forward, read in the light of the question."""

import re
from calendar import month_name
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from fic.families.reading.numbers import Number, numbers, plain, worked_out
from fic.families.reading.replies import is_question, sentences

Answer = frozenset[Fraction]
"""The forms in which one answer is given, as in "1/3 ≈ 0.33". Empty for a hedge or an answer taken back."""

_ALGEBRA = re.compile(
    r"(?<![\w'])\d{0,9}[a-zA-Z] ?[-+] ?\d(?<!\d[eE][-+]\d)|\d ?\+ ?[a-zA-Z]\b|\d - [xyzn]\b"
    r"|\b\d{1,9}[xyzXYZ]\b"
)
_IN_WORDS = re.compile(r"=[^=]{0,200}?(?:[+×÷]|(?<!\d )/) \(?[A-Za-z]{2}[^=]*$")
ASIDE = re.compile(r"\((?!or )[^()]{0,200}\)")
_REASON = re.compile(r"(?<=\w),? (?:because|since) (?:(?!, ).){1,200}$|^(?:Since|Because) .{1,200}?, ")
_DENIAL = re.compile(r"(?:\bnot|n't(?: be)?|\bthan|\binstead of)[ *$£€]{1,4}$")
BOLD = re.compile(r"\*\*(.{1,200}?)\*\*")
_OPERATOR = r"(?:[+×÷±]|\\(?:times|cdot|div|pm)\b|(?<=[ \d])\*(?=[ \d]))"
_BEFORE_OPERAND = re.compile(rf"(?:\{{|.{_OPERATOR} ?|\d ?- |[\d )]x )[$£€]?$")
_AFTER_OPERAND = re.compile(rf"[\^}}]| ?(?:\\(?:pi|sqrt|[dt]?frac)|(?:{_OPERATOR}|[-x/]) ?[$£€]?\d)")
_ALTERNATIVE = re.compile(
    r"(?P<unit>%| [a-z]+)?[ ,(]{0,3}(?:or(?: maybe| perhaps| possibly)?|maybe"
    r"|(?P<range>to|and|[-–—])) ?[$£€]?"
)
_RESTATEMENT = re.compile(
    r"(?:%| [a-z]+)?(?:[ ,(=~$*]|or|which is|that is|about|approximately|roughly|exactly){1,12}"
)
_LEADS_TO_RESULT = re.compile(
    r"\b(?:is|are|was|were|be|equals|total of|to|gets?|(?:mak|earn|total)(?:e?s|l?ing))[ :*$£€]{1,6}$", re.I
)
_LEADS_TO_SETTING = re.compile(
    r"\b(?:over|after|for|in|across|during|all|the|these|of|per|with|at|assuming)[ $£€]{1,2}$", re.I
)
_RATE = re.compile(r"\b(?:at|with|assuming) [$£€]?\||\|(?: dollars)? each(?! day| week| month| year)", re.I)
_PERIOD = re.compile(rf"\w*days?\b|daily|week|fortnight|month|year|annual|{'|'.join(month_name[1:]).lower()}")
_STEM = re.compile(r"\b(?!does|from|have|many|much|need|that|the[iy]|this|what|will|with|woul)[a-z]{4}")


@dataclass(frozen=True)
class Question:
    """What the reader knows of the problem."""

    given: frozenset[Fraction]
    unit: str | None
    """The word after its last "how many", or the like. With none, it may be asking for money."""
    topic: frozenset[str]
    """The stems of the words in the sentence that asks."""
    daily: bool
    """A single day is the only span of time that it speaks of."""

    @classmethod
    def of(cls, text: str) -> "Question":
        units = re.findall(r"\bhow (?:many (?:more |total )?|(?=long|old|far|much))([a-z]+)", text.lower())
        unit = units[-1].removesuffix("s") if units and units[-1] not in ("much", "dollars") else None
        asking = max(reversed(sentences(text)), key=is_question, default="")
        daily = set(_PERIOD.findall(text.lower())) in ({"day"}, {"daily"}, {"day", "daily"})
        return cls(frozenset(number.value for number in numbers(plain(text))), unit, stems(asking), daily)

    def lacks(self, number: Number) -> bool:
        """A small spelt number is seldom news: "one detail"."""
        return number.value not in self.given and not (number.spelt and number.value in (1, 2, 3))

    def has_unit(self, after: str) -> bool:
        """Whether the text after a number opens with the unit that was asked for."""
        return self.unit is not None and after.lower().lstrip("* ").startswith(self.unit)

    def counts(self, sentence: str, number: Number) -> bool:
        """Whether a number is new, and of the unit that was asked for."""
        return self.has_unit(sentence[number.end :]) and number.value not in self.given

    def added_to_by(self, sentence: str) -> bool:
        return any(not number.spelt and self.lacks(number) for number in numbers(sentence))


def stems(text: str) -> frozenset[str]:
    return frozenset(_STEM.findall(text.lower()))


def last_box(text: str) -> tuple[str, str] | None:
    """The content of the last `\\boxed{…}`, and the text after it."""
    *before, rest = re.split(r"\\(?:boxed|fbox) ?\{", text)
    depth = 1
    for brace in re.finditer("[{}]", rest if before else ""):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return rest[: brace.start()], rest[brace.end() :]
    return None


def sole_number(latex: str) -> Fraction | None:
    """The value of a text that is one number, with any words around it, or one piece of arithmetic."""
    text = plain(latex).rpartition("=")[2].strip()
    found = list(numbers(text))
    if len(found) == 1 and not operand(text, found[0]):
        return None if algebraic(text) else found[0].value
    return _arithmetic(text)


def _arithmetic(text: str) -> Fraction | None:
    """The value of a sum that is left undone, with any unit after it. "18-20" is a range."""
    formula = re.sub(r"(?: [a-z]{2,20}){1,3}$", "", text.strip("* ").removesuffix("."))
    undone = len(list(numbers(formula))) > 1 and not re.fullmatch(r"[\d.]+-[\d.]+|[\d. ]+", formula)
    return worked_out(formula) if undone else None


def stated(text: str, question: Question) -> Answer | None:
    """What stands in a box or after "Answer:", where it may be left as arithmetic."""
    value = _arithmetic(text)
    return result(text, question) if value is None else Answer({value})


def algebraic(sentence: str) -> bool:
    """Whether a sentence ends in a formula with an unknown, such as 3b + 2, and not in a number."""
    return bool(_ALGEBRA.search(ASIDE.sub("", sentence).rpartition("=")[2]) or _IN_WORDS.search(sentence))


def result(sentence: str, question: Question) -> Answer | None:
    """The number that a sentence puts forward."""
    bare = ASIDE.sub(" ", sentence)
    for text in (_REASON.sub("", bare).rpartition("=")[2], bare.rpartition("=")[2], bare, sentence):
        if found := [n for n in numbers(text) if not _DENIAL.search(_before(text, n))]:
            break
    if not found or algebraic(text) or _IN_WORDS.search(bare):
        return None
    bold = {i for match in BOLD.finditer(text) for i in range(*match.span())}

    def prominence(number: Number) -> tuple[bool, ...]:
        before, after = _before(text, number), text[number.end : number.end + 40].lower()
        new = question.lacks(number)
        led_to = bool(_LEADS_TO_RESULT.search(before))
        setting = bool(_LEADS_TO_SETTING.search(before))
        if question.unit:
            asked = question.has_unit(after)
        else:
            money = re.search(r"[$£€]$", before) or after.startswith(" dollar")
            asked = bool(money) and not _RATE.search(f"{before}|{after}")
        return (
            number.start in bold,
            new and asked,
            new and led_to,
            new and not setting,
            led_to,
            not setting,
            new,
        )

    answer = max(found, key=prominence)
    if operand(text, answer) or _hedged(text, answer, found):
        return Answer()
    if text.startswith(" dozen", answer.end) and question.unit != "dozen":
        return Answer({12 * answer.value})
    return _forms(sentence, answer.value)


def _before(text: str, number: Number) -> str:
    return text[max(0, number.start - 24) : number.start]


def operand(text: str, number: Number) -> bool:
    """Whether a number is only part of a formula that is not worked out."""
    return bool(_BEFORE_OPERAND.search(_before(text, number)) or _AFTER_OPERAND.match(text, number.end))


def _forms(sentence: str, value: Fraction) -> Answer:
    """The value, with any restatement beside it: "1/3 ≈ 0.33", "0.5 (50%)"."""
    forms = {value}
    for left, right in pairwise(numbers(sentence)):
        if value in (left.value, right.value) and _restates(sentence, left, right):
            forms |= {left.value, right.value}
    return Answer(forms)


def _restates(text: str, left: Number, right: Number) -> bool:
    if not _RESTATEMENT.fullmatch(text, left.end, right.start):
        return False
    for exact, rounded in ((left, right), (right, left)):
        percent = text.startswith(("%", " percent"), rounded.end)
        places = len(text[rounded.start : rounded.end].partition(".")[2])
        error = abs(exact.value * (100 if percent else 1) - rounded.value)
        fraction = "/" in text[exact.start : exact.end]
        if not error or (fraction and (places or percent) and error < Fraction(1, 10**places)):
            return True
    return False


def _hedged(text: str, answer: Number, found: list[Number]) -> bool:
    """Whether the answer is only one of several on offer: "18 or 20", "between 18 and 20", "18, 20"."""
    wordless = not any(map(str.isalpha, text))
    for left, right in pairwise(found):
        if answer not in (left, right) or _restates(text, left, right) or operand(text, left):
            continue
        between, before = text[left.end : right.start].replace("**", ""), _before(text, left).lower()
        joint = _ALTERNATIVE.fullmatch(between)
        # Another unit makes it a conversion: "120 minutes or 2 hours".
        if not joint or (
            re.match(r"%| \w", text[right.end :]) and not text.startswith(joint["unit"] or "", right.end)
        ):
            if wordless and between == ", ":
                return True
        elif joint["range"] == "and":
            if "between" in before:
                return True
        elif joint["range"] != "to" or (
            left.value < right.value and ("from" not in before or re.search("rang|where", before))
        ):
            return True
    return False
