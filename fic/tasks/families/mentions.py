"""Finding a value in a text as whole words, and telling whether the text denies it."""

import re
import unicodedata
from collections.abc import Mapping

from fic.tasks.families.numbers import WORDS

_TOKEN = re.compile(r"\d+(?:[.:]\d+)*|[^\W\d_]+|[.,;:!?()\n]")
_ARTICLES = {"the", "a", "an"}
_CONJUNCTIONS = {"and", "but", "with", "while", "yet", "although", "though", "however"}
_NEGATIONS = {"not", "no", "non", "never", "neither", "nor", "without", "cannot"}
# A negation reaches a value only across words like these, so "not far from" and "not only" deny nothing.
_TRANSPARENT = re.compile(
    r"an?|the|any|very|really|longer|be|in|on|at|by|near|to|for|from|of|as|have|serve|serving|offer|offering"
    r"|sell|located|situated|based|called|named|considered|close|next"
)


class Words:
    """A text as lower-case words with no accents, each with the number of its clause."""

    def __init__(self, text: str) -> None:
        self.words: list[str] = []
        self.clauses: list[int] = []
        clause = 0
        for token in _TOKEN.findall(_fold(text)):
            clause += token in _CONJUNCTIONS or not token[0].isalnum()
            if token[0].isalnum():
                # "One" is left as a word, since it is more often a pronoun than a count.
                self.words.append(str(WORDS[token]) if token in WORDS and token != "one" else token)
                self.clauses.append(clause)

    def find(self, value: str, synonyms: Mapping[str, str] | None = None) -> list[range]:
        """Where the value stands, with or without its leading article."""
        wanted, words = Words(value).words, self.words
        if len(wanted) > 1 and wanted[0] in _ARTICLES:
            wanted = wanted[1:]
        if synonyms:
            wanted, words = ([synonyms.get(word, word) for word in each] for each in (wanted, words))
        size = len(wanted)
        starts = [i for i, word in enumerate(words) if wanted and word == wanted[0]]
        return [range(i, i + size) for i in starts if words[i : i + size] == wanted]

    def denied(self, span: range) -> bool:
        for i in reversed(range(max(0, span.start - 5), span.start)):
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


def _fold(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    text = re.sub(r"n['’]t\b|\b(?:rather than|instead of)\b", " not", text).replace("&", " and ")
    text = re.sub(r"\bone(?= out of\b)", "1", text)
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
