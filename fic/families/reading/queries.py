"""Finding the query that a reply gives as its answer, among the pieces that explain it."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from fic.families.reading.drafts import role, stands
from fic.families.reading.markup import introduced
from fic.families.reading.replies import visible

_OPAQUE = re.compile(r"""'[^']*'?|"[^"]*"?|`[^`]*`?|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.S)
_QUERY = r"(?:SELECT\b|WITH\s{1,9}(?:RECURSIVE\s{1,9})?\w{1,99}\s{0,9}(?:\(|AS\b))"
# In prose, "select" starts a query only in capitals, at the start of a line, or after a colon or markup.
_QUERY_IN_PROSE = re.compile(rf"\b{_QUERY}|(?:^ {{0,9}}|(?<=[`>*])|(?<=: ))(?i:{_QUERY})", re.M)
_CLAUSE = r"[\s(]|(?i:select|from|where|join|inner|left|group|order|having|limit|union|intersect|except)\b"
_PROSE = r"[A-Z][a-z]+ [a-z]+ [a-z]|[A-Z][a-z]+(?: [a-z]+)*:|[-*] [A-Za-z`*]|#"
_END_IN_PROSE = re.compile(rf"\n\n(?!{_CLAUSE})|\n(?!{_CLAUSE})(?={_PROSE})|```|</|\*\*")
_END_IN_BLOCK = re.compile(r"\n(?:Explanation|Note|This query)\b")
_FULL_STOP = re.compile(r"\.(?:\s|$)|,? (?:which|to (?:get|list|find))\b| [—–] ")
_LEAD_IN = re.compile(r"(?i:select the )|.*\?\s*\Z", re.S)
_EXPLAINING = re.compile(r"\b(?:explanation|how (?:it|this) works|breakdown|break(?:ing)? it down)\b", re.I)
_WHOLE = re.compile(r"\b(?:final|full|complete|whole|together|better|improved|instead)\b", re.I)
_SUPPOSING = re.compile(r"(?:^|[.!] )\W*(?:if|to include)\b(?!.*\bfinal\b)[^\n.]*\s*\Z", re.I | re.M)
_IN_JSON = re.compile(rf'(?<=":)\s*("{_QUERY}(?:[^"\\]|\\.)*+")', re.I)
_MOST_STARTS = 20


def read_query(reply: str) -> str | None:
    text = visible(reply)
    fenced = list(_in_blocks(text)) or list(_in_json(text))
    whole = [(lead, query) for lead, query in fenced if _is_whole(query)]
    return _settled(whole, True) or _settled(_in_prose(text), False) or _settled(fenced, True)


def masked(sql: str) -> str:
    """The text with its strings, quoted names and comments blanked."""
    return _OPAQUE.sub(lambda match: " " * len(match[0]), sql)


def _settled(queries: Iterable[tuple[str, str]], later_wins: bool) -> str | None:
    """Each query comes with the words that lead to it. A piece of the answer does not replace the answer."""
    answer, since = None, ""
    for lead, query in queries:
        since += lead
        if not stands(lead, answer is None):
            continue
        if answer and role(lead) != "correction":
            explains = _EXPLAINING.search(since) and not _WHOLE.search(lead)
            builds = _compact(answer) in _compact(query)
            aside = explains or _SUPPOSING.search(lead[-300:])
            if aside or _compact(query) in _compact(answer) or not (later_wins or builds):
                continue
        answer, since = query, ""
    return answer


def _in_blocks(text: str) -> Iterator[tuple[str, str]]:
    lead = ""
    for prose, block in introduced(text):
        lead += prose
        for statement in _statements(block):
            if start := re.match(rf"(\s*){_QUERY}", masked(statement), re.I):
                yield lead + statement[: start.end(1)], _END_IN_BLOCK.split(statement)[0]
                lead = ""


def _in_json(text: str) -> Iterator[tuple[str, str]]:
    for value in _IN_JSON.findall(text):
        with suppress(ValueError):
            if not _LEAD_IN.match(query := json.loads(value, strict=False)):
                yield "", _statements(query)[0]


def _in_prose(text: str) -> Iterator[tuple[str, str]]:
    end = 0
    for start in islice(_QUERY_IN_PROSE.finditer(text), _MOST_STARTS):
        before, rest = text[: start.start()], text[start.start() :]
        rest = rest.partition("`")[0] if before.endswith("`") else _END_IN_PROSE.split(rest)[0]
        query = _statements(rest)[0]
        if start.start() < end or _LEAD_IN.match(query):
            continue
        # Blanking keeps the length, so a place in the blanked text is one in the query.
        stop = _FULL_STOP.search(_OPAQUE.sub(lambda match: "_" * len(match[0]), query))
        if "..." not in masked(query) and _is_whole(query := query[: stop.start()] if stop else query):
            yield before[end:], query
            end = start.start() + len(query)


def _is_whole(query: str) -> bool:
    return bool(re.search(r"\bfrom\b", masked(query), re.I)) and not re.search(r"\.\.\.|…", masked(query))


def _compact(query: str) -> str:
    return re.sub(r"--[^\n]*|\s", "", query).lower()


def _statements(sql: str) -> list[str]:
    return [sql[slice(*match.span())] for match in re.finditer("[^;]+", masked(sql))]
