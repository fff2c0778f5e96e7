"""The answers that a short-answer task leaves open, and the ways in which a reply may spell each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from fic.families.reading.mentions import in_digits, unaccented
from fic.families.reading.numbers import WORDS
from fic.families.reading.replies import is_question, sentences

# Each choice is replaced by one letter of the Yi script, so that patterns can take it for a word.
RIGHT, LAST, STRANGER = "\ua000", "\ua48b", "\ua48c"
"""The signs of the reference, of the last possible rival, and of an answer that the task does not list."""

COMMON = frozenset(
    re.findall(
        r"\w+",
        """a an the this that these those it its he she they we you i his her their our your my me them there
        here is are was were be been am do does did has have had can could will would shall should may might
        must of in on at to for from by with as into about between among under than and or but nor if so not
        either whether which what who whom whose when where why how because since one some many most both""",
    )
)
YES, NO = ("yes", "true", "yeah", "yep"), ("no", "false", "nope")

_PART = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+|[+#=<>^*/%]|(?<!\w)-(?=\d)|(?<=\w)-$")
_EVERYDAY = {"no", "true", "false", "one", "other", "none", "maybe", "all", "both", "a", "i"}
"""Answers that are also words of any sentence. They count only where they stand alone."""
_ALONE = re.compile(r" *(?:$|[^\w '-])| +-| (?:or|and|is|was|because|since|it|i|seems|fits|would)\b", re.I)
_BEFORE_LETTER = re.compile(
    r"(?:^|[^\w ]|\b(?:option|choice|answer|letter|is|be|it's|or|and|n?or|not|than|with|choose|pick|select"
    r"|say|so|but|maybe|probably|therefore|thus|actually|of)|\b[A-Z]) *\Z",
    re.I,
)
_OTHER_THING = re.compile(r"\b(?:New |(?:North|South|East|West)(?:ern)? |(?i:anti|ex|un|semi)-)\Z")
_BULLET = re.compile(r"^ *(?:[-*•]|\d{1,3}[.)]) +(.+?)(?:(?::| [-–—]| \().*)?$", re.M)
_LONGEST_LABEL = 4
"""Words, in a list that runs through a sentence."""


@dataclass(frozen=True)
class Choices:
    request: str
    signs: dict[str, str]
    """The sign of each spelling. The first spelling is the reference's."""
    lettered: bool

    @classmethod
    def of(cls, request: str, accepted: Sequence[str], alternatives: Sequence[str]) -> "Choices":
        request, accepted = fold(request), [fold(each) for each in accepted]
        right, options = set(map(key, accepted)), _lettered(request)
        by_letter = bool(right & set(map(key, options)))
        groups = [[letter, f"{letter} {text}", text] for letter, text in options.items()]
        if not options and right & set("abcde"):
            groups = [[letter] for letter in "ABCDE"]
        groups += [list(group) for group in (YES, NO) if right & {*YES, *NO}]
        listed = (items for items in _lists(request, accepted[0]) if right & set(map(key, items)))
        others = [*(item for items in listed for item in items), *map(fold, alternatives)]
        # "Not spam" has its rival in it.
        others += [found[1] for each in [*accepted, *others] if (found := _negative(each))]
        signs = dict.fromkeys(accepted, RIGHT)
        known = dict.fromkeys(right, RIGHT)
        for number, group in enumerate([*groups, *([each] for each in others)], 1):
            is_right = right & set(map(key, group[:1] if by_letter else group))
            sign = RIGHT if is_right else min(chr(ord(RIGHT) + number), LAST)
            signs |= {each: known.setdefault(key(each), sign) for each in group}
        return cls(request, {each: sign for each, sign in signs.items() if key(each)}, bool(options))

    @property
    def reference(self) -> str:
        return next(iter(self.signs), "")

    @property
    def closed(self) -> bool:
        """Whether the task says what else the answer could be."""
        return len(set(self.signs.values())) > 1

    @property
    def asked(self) -> str:
        """The sentences that put the question."""
        parts = sentences(self.request)
        return " ".join(list(filter(is_question, parts)) or parts[:1])

    def opposites(self) -> dict[str, str]:
        """The choice that is made by denying another."""
        signs = {key(each): sign for each, sign in self.signs.items()}
        pairs = [(key(found[1]), key(each)) for each in self.signs if (found := _negative(each))]
        pairs += [("yes", "no"), ("no", "yes")]
        return {signs[one]: signs[other] for one, other in pairs if one in signs and other in signs}

    def masked(self, text: str) -> str:
        """A folded text with a sign wherever it names a choice. The longest spelling wins."""
        spellings = sorted(self.signs, key=lambda each: (-len(key(each)), each))
        exactly = {key(each): each for each in spellings}

        def sign(match: re.Match[str]) -> str:
            spelling = exactly.get(key(match[0]), spellings[(match.lastindex or 1) - 1])
            return self.signs[spelling] if self._meant(match, spelling) else match[0]

        pattern = "|".join(f"({_pattern(each)})" for each in spellings) or "(?!)"
        text = re.sub(f"[{RIGHT}-{STRANGER}]", "", text)
        return re.sub(rf"(?<![\w+])(?<!\w')(?:{pattern})(?![\w+#]|-free)", sign, text, flags=re.I)

    def _meant(self, match: re.Match[str], spelling: str) -> bool:
        word, text = match[0], match.string
        before, after = text[max(0, match.start() - 20) : match.start()], text[match.end() : match.end() + 20]
        named = re.search(r"(?i)\b(?:option|choice) $", before)
        if _OTHER_THING.search(before) or (word.lower() in _EVERYDAY and not (named or _ALONE.match(after))):
            return False
        if not word.isalpha() or len(word) > 2 or word.lower() == "no":
            return True
        if len(word) == 2:  # "US" is not "us"
            return word == spelling or word.isupper() or spelling.islower()
        if re.match(r"-|[.']\w", after) or re.search(r"\w[.-]$", before):
            return False
        introduced = bool(_BEFORE_LETTER.search(before))
        return introduced and bool(_ALONE.match(after)) if word.islower() else introduced or not self.lettered


def fold(text: str) -> str:
    """One way to write what has several. Case is kept, since it tells a name from a word."""
    text = in_digits(unaccented(text)).replace("’", "'").replace("−", "-").replace("&", " and ")
    text = re.sub(r"\b[A-Z](?:\.[A-Z]\b)+", lambda initials: initials[0].replace(".", ""), text)
    text = re.sub(r"(?i)\bcan(?:'t| not)\b", "cannot", re.sub(r"(?i) ?per ?cent\b", "%", text))
    text = re.sub(r"(?i)\b(?!one\b)[a-z]+\b", lambda word: str(WORDS.get(word[0].lower(), word[0])), text)
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|(?<![^\W_])_+|_+(?![^\W_])", "", text)
    return re.sub(r"[^\S\n]+", " ", re.sub(r"([$£€]\d+)(?:\.00|(\.\d)0)\b", r"\1\2", text)).strip()


def key(spelling: str) -> str:
    return " ".join(_parts(spelling)).casefold()


def _parts(spelling: str) -> list[str]:
    return _PART.findall(re.sub(r"^(?:[Tt]he|[Aa]n|a) (?=[^\W\d])|^A (?=[a-z])", "", spelling))


def _negative(spelling: str) -> re.Match[str] | None:
    return re.fullmatch(r"(?i)(?:not|non|no)[ _-](\w+(?:[ _-]\w+)?)", spelling)


def _pattern(spelling: str) -> str:
    parts = _parts(spelling)
    written = ["(?:1|one)" if part.lower() in ("1", "one") else re.escape(part) for part in parts]
    if parts[-1].islower() and len(parts[-1]) > 3:
        written[-1] = re.sub(r"(?<![siuwc])s$", "", written[-1]) + "(?:e?s)?"
    pattern = written[0]
    for previous, part, more in zip(parts, parts[1:], written[1:], strict=False):
        pattern += rf"""[ \-_.,:'"()]{{{int(previous[-1].isdigit() and part[0].isdigit())},3}}{more}"""
    start = r"(?<!\d[.,:/])(?<!-)" * parts[0][0].isdigit()
    return start + pattern + r"(?![-.,:/]\d)" * parts[-1][-1].isdigit()


def _lettered(request: str) -> dict[str, str]:
    """The text of each option, by its letter."""
    marks: list[re.Match[str]] = []
    for letter in ascii_uppercase:
        mark = re.compile(rf"(?<!\S)(?:\(?{letter}[.):]|\(?{letter.lower()}\)) ")
        if not (found := mark.search(request, marks[-1].end() if marks else 0)):
            break
        marks.append(found)
    if len(marks) < 2:
        return {}
    ends = [*(mark.start() for mark in marks[1:]), len(request)]
    texts = (request[mark.end() : end].partition("\n")[0] for mark, end in zip(marks, ends, strict=True))
    return {
        letter: re.sub(r"[ ,;.?]*(?: or)? *$", "", text)
        for letter, text in zip(ascii_uppercase, texts, strict=False)
    }


def _lists(request: str, answer: str) -> Iterator[list[str]]:
    """The request's bullets, and each list that runs through one of its sentences."""
    yield _BULLET.findall(request)
    comma = r" ?[,;|/] ?(?:(?:or|and) )?| or " + "| and " * (" and " not in answer)
    for stretch in re.split(r"[:?!()\[\]{}\n]|\.(?!\w)", re.sub(r"[\"`*“”]|(?<!\w)'|'(?!\w)", "", request)):
        items = [item.split() for item in re.split(comma, stretch)]
        if len(items) < 2 or not all(items):
            continue
        first, *middle, last = items
        size = max(map(len, [answer.split(), *middle]))
        if size > _LONGEST_LABEL or any(COMMON.intersection(item[1:-1]) - {"and", "of"} for item in middle):
            continue
        whole = max(len(first), len(last)) <= size + 1 and not COMMON.intersection([first[0], last[-1]])
        if middle or whole or " or " in stretch or answer.istitle():
            ends = (first, last) if whole else (_label(first[::-1], size)[::-1], _label(last, size))
            yield [" ".join(item) for item in [*middle, *ends]]


def _label(words: list[str], size: int) -> list[str]:
    """The label with which some words begin."""
    words = words[words[0] in ("the", "a", "an") :][:size]
    return words[: next((i for i, word in enumerate(words) if word.lower() in COMMON - {"not"}), size)]
