"""Finding a value in a text as whole words, and telling whether the text denies it."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate, pairwise

from fic.families.reading.numbers import WORDS, numbers

_TOKEN = re.compile(r"\d+(?:[.:]\d+)*|[^\W\d_]+|[.,;:!?()|—\n]|(?<= )[-–](?= )")
_ARTICLES = {"the", "a", "an"}
_CONJUNCTIONS = {"and", "but", "with", "while", "yet", "although", "though", "however"}
_NEGATIONS = {"not", "no", "non", "never", "neither", "nor", "without", "cannot", "hardly"}
# A negation reaches a value only across words like these, so "not far from" and "not only" deny nothing.
_TRANSPARENT = re.compile(
    r"an?|the|any|very|really|longer|be|in|on|at|by|near|to|for|from|of|as|have|serve|serving|offer|offering"
    r"|sell|located|situated|based|called|named|considered|close|next"
    r"|particularly|especially|exactly|entirely|terribly|overly|quite|so|too|that|all|most|truly|actually"
    r"|generally|currently|provide|include|allow|accept|known|regarded|described|call|consider|what|you|d|would"
)
_COMPOUND = re.compile(r"ty[ -](?:one|t[wh]|f[oi]|s[ie]|eight|nine)|[a-z] (?:hundred|thousand|million)", re.I)


class Words:
    """A text as lower-case words with no accents, each with the number of its clause."""

    def __init__(self, text: str) -> None:
        self.words: list[str] = []
        self.clauses: list[int] = []
        self._text = _fold(text)
        self._places: list[tuple[int, int]] = []
        clause = 0
        for match in _TOKEN.finditer(self._text):
            token = match[0]
            clause += token in _CONJUNCTIONS or not token[0].isalnum()
            if token[0].isalnum():
                # "One" is left as a word, since it is more often a pronoun than a count.
                self.words.append(str(WORDS[token]) if token in WORDS and token != "one" else token)
                self.clauses.append(clause)
                self._places.append(match.span())

    def find(self, value: str, synonyms: Mapping[str, str] | None = None) -> list[range]:
        """Where the value stands, with or without its leading article."""
        wanted, words = _words(value), self.words
        if len(wanted) > 1 and wanted[0] in _ARTICLES:
            wanted = wanted[1:]
        if synonyms:
            wanted, words = ([synonyms.get(word, word) for word in each] for each in (wanted, words))
        size = len(wanted)
        starts = [i for i, word in enumerate(words) if wanted and word == wanted[0]]
        return [range(i, i + size) for i in starts if words[i : i + size] == wanted]

    def search(self, pattern: str) -> list[range]:
        """Where a pattern fits whole words. It sees a space between words, and a comma between clauses."""
        ends = (" " if one == following else "," for one, following in pairwise([*self.clauses, -1]))
        text = "".join(word + end for word, end in zip(self.words, ends, strict=True))
        starts = list(accumulate((len(word) + 1 for word in self.words), initial=0))
        found = re.finditer(rf"\b(?:{pattern})\b", text)
        return [range(bisect(starts, each.start()) - 1, bisect(starts, each.end())) for each in found]

    def before(self, span: range) -> str:
        """The end of the text that comes before some words, with its punctuation."""
        start = self._places[span.start][0]
        return self._text[max(0, start - 80) : start]

    def after(self, span: range) -> str:
        end = self._places[span[-1]][1]
        return self._text[end : end + 80]

    def denied(self, span: range) -> bool:
        for i in reversed(range(max(0, span.start - 6), span.start)):
            if self.clauses[i] != self.clauses[span.start]:
                break
            if self.words[i] in _NEGATIONS:
                return True
            if not _TRANSPARENT.fullmatch(self.words[i]):
                break
        return False

    def around(self, position: int) -> list[str]:
        """The neighbouring words in the same clause, nearest first, and the later one first in a tie."""
        places = (position + side * distance for distance in range(1, 6) for side in (1, -1))
        inside = (i for i in places if 0 <= i < len(self.words))
        return [self.words[i] for i in inside if self.clauses[i] == self.clauses[position]]


@lru_cache(maxsize=4096)
def _words(value: str) -> list[str]:
    return Words(value).words


def unaccented(text: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))


def in_digits(text: str) -> str:
    """With each whole number that takes several words, such as "twenty-five", in digits."""
    for number in reversed(list(numbers(text))) if _COMPOUND.search(text) else ():
        if number.value.denominator == 1 and _COMPOUND.search(text, number.start, number.end):
            text = f"{text[: number.start]}{number.value}{text[number.end :]}"
    return text


def _fold(text: str) -> str:
    text = in_digits(unaccented(text.casefold()))
    text = re.sub(r"n['’]t\b|\b(?:rather than|instead of)\b", " not", text).replace("&", " and ")
    text = re.sub(r"\bone(?= out of\b)", "1", text)
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
