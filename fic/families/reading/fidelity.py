"""The rule check that a restatement keeps a text's numbers and names."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"

CARDINALS = {word: value for value, word in enumerate(_SMALL.split())}
TENS = {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
ORDINALS = {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
PARTS = {"half": 2, "quarter": 4} | {word: value for word, value in ORDINALS.items() if value > 2}
MULTIPLES = {"twice": 2, "double": 2, "thrice": 3, "triple": 3, "quadruple": 4}
LOOSE = {"one": 1, "once": 1, "single": 1, "both": 2, "pair": 2, "couple": 2} | ORDINALS
"""Words that can restate a number, but that are too often no quantity to be missed themselves."""

_SCALE = "|".join(SCALES)
_BELOW_100 = (
    rf"(?:(?:{'|'.join(TENS)})(?:[- ](?:{'|'.join(_SMALL.split()[1:10])})\b)?|{'|'.join(CARDINALS)})\b"
)
_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,99})(?:\.\d{1,99})?|(?<![\w.])\.\d{1,99}"
_INITIALS = "".join(sorted({word[0] for word in CARDINALS | TENS | SCALES | PARTS | MULTIPLES | LOOSE}))
_MENTION = re.compile(
    rf"""(?=[\d.-]|\b[{_INITIALS}])(?:  # trying every word at every letter is several times slower
    (?<![\d/.])(?P<over>\d{{1,9}})/(?P<under>[1-9]\d{{0,8}})(?![\d/]|[.,]\d)
    | (?P<count>
        (?:(?<![\w)%.-])-)?(?:{_DIGITS})(?:[ ](?:{_SCALE})\b)?
        | \b(?:{_BELOW_100}|(?:{_SCALE})\b)
          (?:[- ](?:{_SCALE})\b(?:(?<!dozen)[ ](?:and[ ])?{_BELOW_100})?){{0,6}}
      )(?:[- ](?P<part>{"|".join(PARTS)})s?\b|(?P<percent>[ ]?(?:%|percent\b)))?
    | \b(?P<word>(?:{"|".join(MULTIPLES)})[ds]?|{"|".join(PARTS | LOOSE)})\b)""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_WORD = re.compile(r"[^\W\d_]+")
_TOKEN = re.compile(r"[^\W\d_]+|[.?!:\n\"“•]|(?<!\w)['‘]")
TITLES = {"Mr", "Mrs", "Ms", "Mx", "Dr", "Prof", "St", "Mt", "Capt", "Sgt", "Lt", "Gen", "Rev", "Sen", "Gov"}
NO_NAMES = {"I", "If", "The", "How", "What", "And"}


def lost(original: str, restated: str) -> list[str]:
    """The numbers and names of `original` that `restated` lacks, as the original spells them."""
    values = {value for _, readings in _numbers(restated) for value in readings}
    words = {word.casefold() for word in _WORD.findall(restated)}
    numbers = [
        text for text, readings in _numbers(original) if text.lower() not in LOOSE and not readings & values
    ]
    missing = [name for name in names(original) if name.casefold() not in words]
    return list(dict.fromkeys(numbers + missing))


def has_quantity(text: str) -> bool:
    """Whether the text holds a number, in digits or in words. "First" and "second" are none."""
    return any(match[0].lower() not in ("first", "second") for match in _MENTION.finditer(text))


def _numbers(text: str) -> Iterator[tuple[str, set[Fraction]]]:
    """Each number with the values that it may stand for: 50% is 50 and also a half."""
    for match in _MENTION.finditer(text):
        if match["over"]:
            readings = {Fraction(int(match["over"]), int(match["under"]))}
        elif match["count"]:
            value = spelt_value(match["count"].lower())
            readings = {
                value,
                value / (100 if match["percent"] else PARTS.get(str(match["part"]).lower(), 1)),
            }
        else:
            word = match["word"].lower()
            whole = LOOSE.get(word) or MULTIPLES.get(word.rstrip("ds"))
            readings = {Fraction(whole)} if whole else set()
            readings |= {Fraction(1, PARTS[word])} if word in PARTS else set()
        yield match[0], readings


@lru_cache(maxsize=4096)
def spelt_value(text: str) -> Fraction:
    """The value of a count in lower-case words, digits or both: "a hundred and six", "2 dozen"."""
    total = group = Fraction(0)
    for word in re.findall(r"[a-z]+|-?\.?\d[\d,.]*", text):
        if word in SCALES:
            group = (group or Fraction(1)) * SCALES[word]
            if SCALES[word] >= 1000:
                total, group = total + group, Fraction(0)
        elif word.isalpha():
            group += CARDINALS.get(word) or TENS.get(word, word == "a")
        else:
            group += Fraction(word.replace(",", ""))
    return total + group


def names(text: str) -> Iterator[str]:
    """Capitalised words, except where a sentence or a quotation starts."""
    opening, previous = True, ""
    for token in _TOKEN.findall(text):
        if not token.isalpha():
            opening = previous not in TITLES
        else:
            named = token[0].isupper() and token not in TITLES and token not in NO_NAMES
            if named and not opening and not _MENTION.fullmatch(token):
                yield token
            opening = False
        previous = token
