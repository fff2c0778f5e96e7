"""Finding the numbers in a text, whether in digits, words or LaTeX."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from fic.families.reading.fidelity import CARDINALS, PARTS, SCALES, TENS, spelt_value
from fic.families.reading.latex import evaluate

WORDS = CARDINALS | TENS
_SCALES = {word: value for word, value in SCALES.items() if word != "dozen"}
_PARTS = PARTS | {"halve": 2}

_WORD, _SCALE, _PART = "|".join(WORDS), "|".join(_SCALES), "|".join(_PARTS)
_DIGIT = "|".join(word for word, value in WORDS.items() if value < 10)
# Digit runs are bounded because `int` refuses very long ones.
_NUMBER = re.compile(
    rf"""(?<![\w.^/])(?P<minus>(?:(?<![)%])-|(?<!\d[ ])(?:minus|negative)[ ])[*]{{0,2}}[$£€]?)?
    (?:
        (?:(?P<whole>\d{{1,9}})[ ](?:and[ ])?(?=\d+/\d))?
        (?P<over>\d{{1,45}})[ ]?/[ ]?(?P<under>[1-9]\d{{0,44}})(?![.,]?\d)(?:rd|th)?s?
      | (?P<decimal>(?:\d{{1,3}}(?:,\d{{3}}){{1,9}}|\d{{1,30}})(?:\.\d{{1,30}})?|\.\d{{1,30}})
        (?!\d|(?:st|nd|rd|th)\b)(?:e(?P<power>[-+]?\d\d?)\b)?
      | (?P<share>(?:{_DIGIT})[ -](?:{_PART})s?\b|an?[ ](?:{_PART})(?=[ ]of\b|[.*]|$)|half(?=[ ]an?\b))
        (?:[ ](?:of[ ])?a(?=[ ](?:{_SCALE})))?
      | (?P<words>(?:{_WORD}|a(?=[ ](?:{_SCALE}|dozen)))\b
          (?:(?:[ -]|(?<=[dn])(?<!en)(?:[ ]and|,)[ ])(?:{_WORD}|{_SCALE})\b){{0,12}})
        (?:[ ]point(?P<places>(?:[ ](?:{_DIGIT})\b){{1,9}}))?
    )
    (?:[ -]and[ -](?P<extra>(?:an?|{_DIGIT})[ -](?:{_PART})s?)\b)?
    (?:[ ](?P<scale>{_SCALE})\b)?
    (?P<below>(?=[ ]?(?:°[ ]?[CF]?|degrees?(?:[ ]\w+)?)?[ *]{{0,3}}below[ ]zero))?""",
    re.I | re.X | re.A,
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_TYPOGRAPHY = [
    (r"\\(?:textbf|mathbf)\{([^{}]{0,200})\}", r"**\1**"),
    (r"(?<!\w)(__?)([^_\n]{1,200})\1(?!\w)", r"**\2**"),
    (r"<answer>\s*", "\nAnswer: "),
    (r"\b(?:USD|EUR|GBP)(?=\d)", "$"),
    (r"\\(?:text|mathrm|textit|mbox)\{([^{}]{0,200})\}", r" \1 "),
    (r"\{,\}|,\\!", ","),
    (r"(?<=\d)(?:\\,|[\u00a0\u2009\u202f])(?=\d{3}(?!\d))", ","),
    (r"((?:\bis |= |[$£€])\d{1,3}) (\d{3})(?![\d-])(?: (\d{3})\b)?", r"\1\2\3"),
    (r"\^\{?\\circ\}?", "°"),
    (r"\\approx|≈", "="),
    (r"\\([$%])", r"\1"),
    (r"\\[\[\]()!,; \\]|\$\$", " "),
    (r"<<[^<>\n]{0,200}>>", ""),
    (r"[^\S\n]+", " "),
    ("⁄", "/"),
    ("π", r"\\pi"),
    (r"√(\d{1,9})", r"\\sqrt{\1}"),
    (r"[−‐‑﹣－]|(?<![\w.,)])(?<![\w.,)]\*)(?<![\w.,)]\*\*)[‒–—](?=[$£€]?[.\d\\])", "-"),
    (r"(?<![\d)])(?<![\d)] )-\((\d[\d./]{0,20})\)", r"-\1"),
    (r"(?<=[=$] )- (?=[\d\\])|(?<=\$)- (?=[\d\\])", "-"),
    (r"(?<=\d) ?(?:[x×*·]|\\times|\\cdot) ?10\^[{(]?([-+]?\d\d?)(?![\d.]\d)(?:(?<=\d)[})])?", r"e\1"),
    (r"(?<=\d)[kK]\b(?! ?\+)", " thousand"),
    (r"([$£€][\d.]{1,9}) ?[mM]\b|(?<=\d)(?:M| ?mn| ?mil)\b(?! ?[-+=)])", r"\1 million"),
    (r"([$£€][\d.]{1,9}) ?[bB]\b|(?<=\d) ?bn\b|(\.\d{1,9})B\b", r"\1\2 billion"),
]
_GROUP = r" ?(?:\d|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,40}\}){0,40}\}){0,40}\})"
_COMMAND = rf"\\(?:[dt]?frac{_GROUP}{_GROUP}|sqrt(?:\[\d\])?{_GROUP}|pi\b)"
_FACTOR = rf"(?:{_COMMAND}|\d{{1,30}}(?:\.\d{{1,30}})?)(?:\^(?:\d{{1,9}}|{_GROUP}))?"
_FORMULA = re.compile(
    rf"(?<![\w.,^{{])-?{_FACTOR}(?:(?: ?(?:[-+/]|\\times|\\cdot|\\div) ?| ?(?=\\)){_FACTOR}){{0,9}}"
)
_SOLVED = re.compile(r" ?= ?(?! |-?\d*\.\d|\d+ ?%)")
"""After a formula that needs no working out, as its result follows and is not rounded."""
_MOST_FORMULAS = 12
"""Only the last few in a text are worked out, as each takes some milliseconds."""


@dataclass(frozen=True)
class Number:
    """A number and where it stands."""

    value: Fraction
    start: int
    end: int
    spelt: bool = False


def plain(text: str) -> str:
    """The text with the LaTeX and typography around numbers reduced to ordinary writing."""
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)
    text = re.sub("[¼-¾⅐-⅞]", lambda sign: unicodedata.normalize("NFKC", sign[0]), text)
    text = re.sub(r"(?<=\d)[⁰¹²³⁴-⁹⁻]+", lambda power: f"^{{{power[0].translate(_SUPERSCRIPTS)}}}", text)
    for pattern, replacement in _TYPOGRAPHY:
        text = re.sub(pattern, replacement, text)
    formulas = [
        match
        for match in _FORMULA.finditer(text)
        if re.search(r"frac|sqrt|pi|\^", match[0]) and not _SOLVED.match(text, match.end())
    ]
    for match in reversed(formulas[-_MOST_FORMULAS:]):
        if (value := worked_out(match[0])) is not None:
            text = f"{text[: match.start()]}{value}{text[match.end() :]}"
    return text


def worked_out(formula: str) -> Fraction | None:
    """The value of some arithmetic, which may hold amounts of money."""
    return evaluate(re.sub(r"[$£€]|(?<=\d),(?=\d{3}\b)", "", formula).replace("×", "*").strip())


def numbers(text: str) -> Iterator[Number]:
    """The numbers in a text that has been through `plain`. Ordinals and exponents are not among them."""
    for match in _NUMBER.finditer(text):
        if match["decimal"]:
            value = Fraction(f"{match['decimal'].replace(',', '')}e{match['power'] or 0}")
        elif match["over"]:
            value = int(match["whole"] or 0) + Fraction(int(match["over"]), int(match["under"]))
        elif match["words"]:
            places = "".join(str(WORDS[word]) for word in (match["places"] or "").lower().split())
            value = Fraction(f"{spelt_value(match['words'].lower())}.{places}0")
        else:
            value = _share(match["share"])
        value += _share(match["extra"]) if match["extra"] else 0
        value *= _SCALES.get((match["scale"] or "").lower(), 1)
        negative = match["minus"] or match["below"] is not None
        yield Number(-value if negative else value, *match.span(), not (match["decimal"] or match["over"]))


def _share(words: str) -> Fraction:
    *count, part = re.split("[ -]", words.lower())
    return Fraction(WORDS.get("".join(count), 1), _PARTS[part.removesuffix("s")])
