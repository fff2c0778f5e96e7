"""Finding the numbers in a text, whether in digits, words or LaTeX."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from fic.tasks.fidelity import CARDINALS, TENS

WORDS = CARDINALS | TENS
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_VULGAR = {"½": " 1/2", "⅓": " 1/3", "⅔": " 2/3", "¼": " 1/4", "¾": " 3/4"}

_WORD, _SCALE = "|".join(WORDS), "|".join(_SCALES)
# Digit runs are bounded because `int` refuses very long ones.
_NUMBER = re.compile(
    rf"""(?<![\w.^/])(?:
        (?P<minus>(?<![)%])-[$£€]?)?
        (?:(?:(?P<whole>\d{{1,9}})[ ])?(?P<over>\d{{1,18}})/(?P<under>[1-9]\d{{0,17}})(?![.,]?\d)
          |(?P<decimal>(?:\d{{1,3}}(?:,\d{{3}}){{1,9}}|\d{{1,30}})(?:\.\d{{1,30}})?|\.\d{{1,30}}))
        (?!\d|(?:st|nd|rd|th)\b)(?:[ ](?P<scale>{_SCALE})\b)?
      |(?P<words>(?:{_WORD}|a(?=[ ](?:{_SCALE})))\b
        (?:(?:[ -]|(?<=[dn])(?<!en)[ ]and[ ])(?:{_WORD}|{_SCALE})\b){{0,12}})
    )""",
    re.I | re.X | re.A,
)
_LATEX = [
    (r"\\(?:textbf|mathbf)\{([^{}]{0,200})\}", r"**\1**"),
    (r"(?<!\w)(__?)([^_\n]{1,200})\1(?!\w)", r"**\2**"),
    (r"<answer>\s*", "\nAnswer: "),
    (r"\b(?:USD|EUR|GBP)(?=\d)", "$"),
    (r"(?<=\d)k\b", " thousand"),
    (r"\\(?:text|mathrm|textit|mbox)\{([^{}]{0,200})\}", r" \1 "),
    (r"\{,\}|,\\!", ","),
    (r"(?<=\d)(?:\\,|[\u00a0\u2009\u202f])(?=\d{3}(?!\d))", ","),
    (r"\\[dt]?frac\{(-?\d{1,18})\}\{(\d{1,18})\}", r" \1/\2"),
    (r"\\approx|≈", "="),
    (r"\\([$%])", r"\1"),
    (r"\\[\[\]()!,; \\]|\$\$", " "),
    (r"<<[^<>\n]{0,200}>>", ""),
    ("−", "-"),
    (r"[^\S\n]+", " "),
]


@dataclass(frozen=True)
class Number:
    """A number and where it stands."""

    value: Fraction
    start: int
    end: int
    spelt: bool = False


def plain(text: str) -> str:
    """The text with the LaTeX and typography around numbers reduced to ordinary writing."""
    text = text.translate({ord(sign): fraction for sign, fraction in _VULGAR.items()})
    for pattern, replacement in _LATEX:
        text = re.sub(pattern, replacement, text)
    return text


def numbers(text: str) -> Iterator[Number]:
    """The numbers in a text that has been through `plain`. Ordinals and exponents are not among them."""
    for match in _NUMBER.finditer(text):
        if match["words"]:
            yield Number(Fraction(_spelt(match["words"])), *match.span(), spelt=True)
            continue
        decimal = (match["decimal"] or "").replace(",", "")
        if decimal:
            value = Fraction(decimal)
        else:
            value = int(match["whole"] or 0) + Fraction(int(match["over"]), int(match["under"]))
        value *= _SCALES.get((match["scale"] or "").lower(), 1) * (-1 if match["minus"] else 1)
        yield Number(value, *match.span())


def _spelt(words: str) -> int:
    total = group = 0
    for word in re.split("[ -]", words.lower()):
        if word == "hundred":
            group = max(group, 1) * 100
        elif word in _SCALES:
            total, group = total + max(group, 1) * _SCALES[word], 0
        else:
            group += WORDS.get(word, 0)
    return total + group
