"""Cutting what holds for each of some things from how many there are: "3 books that cost $4 each"."""

import re
from collections import Counter

from fic.data.sharders.clauses import is_statement
from fic.data.sharders.words import tagged

_EACH = re.compile(r"\b(?:each|apiece|per)\b|\$[\d.,]+ an? ")
_COUNTED = re.compile(r"(?<=[XSEBOLM])Q+(?P<things>[NM]{1,3}(?:F[NM]{1,2})?)(?=[RH])")
_PRICE = re.compile(r"(?:for|at) ([$£€][\d.,]+ (?:each|apiece|(?:per|an?) (\w+)))")
_CONTENTS = re.compile(r"with (\S+ (?:[a-z]+ ){1,3}each(?: [a-z]+)?)")
_RELATIVE = re.compile(r"HD?[XEB]{1,2}D?R?Q[NW]{0,3}(?:D|[WA][NW])?")
_LONGEST = 300


def details(facts: list[str]) -> list[str]:
    """The facts, with each such detail after its count, wherever "the books" can mean no other books."""
    mentions = Counter(stem for fact in facts for stem in _stems(fact))
    return [piece for fact in facts for piece in _cut(fact, mentions)]


def _cut(fact: str, mentions: Counter[str]) -> list[str]:
    if len(fact) > _LONGEST or not _EACH.search(fact) or "?" in fact:
        return [fact]
    words = tagged(fact.removesuffix("."))
    counted = _COUNTED.search(words.tags)
    if not counted or re.search(r"\b(?:not|never|than|as|and)\b|n['’]t\b", fact):
        return [fact]
    count, things, rest = (
        words[: counted.end()],
        words[slice(*counted.span("things"))],
        words[counted.end() :],
    )
    distinct = any(mentions[stem] == 1 for stem in _stems(things) - {"of"})
    plural = things.partition(" of ")[0].endswith("s") and "-" not in words[counted.start()]
    if not (distinct and plural and is_statement(count)):
        return [fact]
    if price := _PRICE.fullmatch(rest):
        detail = f"it's {price[1]} for the {things.removeprefix(f'{price[2]}s of ')}"
    elif contents := _CONTENTS.fullmatch(rest):
        detail = f"the {things} come with {contents[1]}"
    elif _RELATIVE.fullmatch(words.tags, counted.end()) and re.search(r"\b(?:each|apiece)\b", rest):
        detail = f"the {things} {words[counted.end() + 1 :]}"
    else:
        return [fact]
    stop = "." * fact.endswith(".")
    return [count + stop, detail + stop]


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\w+", text.lower())}
