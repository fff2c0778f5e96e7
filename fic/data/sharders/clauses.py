"""Cutting an English statement into its facts: at clauses, at predicates, and between the items of a list.

Every fact can be read alone, so it repeats the subject and whatever else it shared. What is repeated never
holds a number. Where the rules cannot tell how far a word reaches, the statement stays whole.
The patterns in capitals match the tags of `words.py`.
"""

import re
from collections.abc import Callable
from itertools import pairwise

from fic.data.sharders.words import Words, tagged

_LONGEST = 500
_NOT_PROSE = re.compile(r"[\n=<>\\{}|^*?]|://")
_MAY_JOIN = re.compile(r"[,;] | (?:and|but|while|whereas) ")

_NOUN = r"(?:[DAQ]{1,3}[NMWG]{0,4}Q??|[NM][NMW]{0,3})"
_LEAD = r"(?:[RTF][^,;PXSEUHK]{0,10}?[NMWGQO]|[DNQ]{0,2}W{1,2}L?|L|N(?=,))"
_VERBS = r"(?P<verb>[XSEB])(?:[LJ]*(?:NT(?=B)|T)?[XBEG])*"
_CLAUSE = re.compile(
    rf"(?:[CKJ],?)*(?P<lead>{_LEAD},?)?(?P<subject>[PI]|{_NOUN}(?:[FRC]{_NOUN}|F[OI]){{0,3}}?)D?"
    rf"(?P<adverbs>[LJ]*){_VERBS}"
)
_PREDICATE = re.compile(rf"(?P<lead>)[LJ]*{_VERBS}")
_JOINT = re.compile(r"(?:[,;]?[CK]|[,;])(?:J,?)?")
_BEFORE_ITEMS = re.compile(r"(?:[OM]|DN)?L?[RF]?(?=L?[QA])|(?=D?N{1,3}RQ)")
_ITEM_JOINT = re.compile(r"(?:,?C|,)(?=L?[QA]|DQ|D?N{1,3}RQ)")
_ITEM = re.compile(r"(?:L?D?[QA]+(?:H[XSEB]+|[^Q,;CUKPXS])|D?N)(?:H[XSEB]+|[^,;UKPXS])*+")
_ITEM_PHRASE = re.compile(r"[RTH]|(?<=[NMW])(?:[EGL]|[DAN]?W)|(?<=[NQ])D$")
_TIME_AT_END = re.compile(r"(?<=[NW])R?[DAN]?W{1,2}$")

_NEGATION = re.compile(r"\b(?:not|never|cannot|without|hardly|only)\b|n['’]t\b")
_SUMS_UP = re.compile(r"\b(?:total|totall?ing|altogether|together|combined|in all|overall|both|otherwise)\b")
_CONDITIONAL = re.compile(r"\b(?:if|unless|when|whenever|once|provided|assuming|given that|or|except)\b")
_UNIT = re.compile(
    r"(?:year|month|week|day|hour|minute|second|foot|feet|inch|yard|mile|pound|ounce|dollar|cent|gallon|"
    r"quart|pint|(?:kilo|centi|milli)?(?:met(?:er|re)|gram|lit(?:er|re))|ft|lb|oz|kg|km|cm|hr|min)(?:e?s)?"
)
_BE = ("is", "are", "was", "were", "be", "been", "'s", "’s", "measures")
_DIMENSION = re.compile(r"\b(?:long|wide|high|tall|deep|thick|in (?:length|width|height|depth))$")
_OPEN_COMPARISON = re.compile(r"\b(?:more|fewer|less|[a-z]+er$|as (?:many|much))\b(?!.*\b(?:than|as)\b)")


def clauses(sentence: str, matters: Callable[[str], bool]) -> list[str]:
    """The facts of a statement. A clause stays with its neighbour unless it `matters` by itself."""
    if len(sentence) > _LONGEST or _NOT_PROSE.search(sentence) or not _MAY_JOIN.search(sentence):
        return [sentence]
    if "respectively" in sentence:
        return [sentence]
    *others, last = _facts(sentence.removesuffix("."), matters)
    stop = "." * sentence.endswith(".")
    return [*(fact.rstrip(",").removesuffix(stop) + stop for fact in others), last + stop]


def is_statement(text: str) -> bool:
    """Whether the text has a subject and a verb, and hangs on no other clause."""
    words = tagged(text[:_LONGEST])
    clause = _CLAUSE.match(words.tags)
    # Without a comma, "after buying all he can" would read as "after lunch he can".
    return clause is not None and (clause["lead"] or ",")[-1] in ",WL" and "U" not in words.tags


def _facts(text: str, matters: Callable[[str], bool]) -> list[str]:
    words = tagged(text)
    if not (clause := _CLAUSE.match(words.tags)):
        return [text]
    for joint in _JOINT.finditer(words.tags, clause.end() + 1):
        if other := _next_clause(words, joint):
            opening = _before_clause(words, clause, joint, other)
        elif other := _next_predicate(words, joint):
            opening = _before_predicate(words, clause, joint, other)
        else:
            continue
        if opening is None:  # no later cut either, as the subject is now in doubt
            return [text]
        left, right = words[: joint.start()], words[joint.end() :]
        first, rest = _items(tagged(left)), _facts(opening + right, matters)
        if matters(left) and matters(rest[0]):
            return first + rest
        rejoined = first[-1] + text[len(left) : text.rindex(right)] + rest[0][len(opening) :]
        return [*first[:-1], rejoined, *rest[1:]]
    return _items(words)


def _next_clause(words: Words, joint: re.Match[str]) -> re.Match[str] | None:
    """A clause with a subject of its own. "2 large drinks" and "a dog named Rex" are none."""
    clause = _CLAUSE.match(words.tags, joint.end())
    if not clause or clause["subject"] in ("P", "I"):
        return clause
    after = words.tags[clause.end() :]
    if re.fullmatch("M+(?:CM+)?", clause["subject"]):
        return clause if after else None
    if "C" in clause["subject"]:  # "3 pens, a hat and the bag cost" is the end of a list, and then a clause
        return None
    takes = "." if clause["verb"] == "X" else r"L?[QO]|[DAI](?!W)"
    return clause if re.match(takes, after) else None


def _next_predicate(words: Words, joint: re.Match[str]) -> re.Match[str] | None:
    """A verb with an object, which "and drinks" and "and baked beans" lack."""
    verbs = _PREDICATE.match(words.tags, joint.end())
    if not verbs:
        return None
    takes = "." if len(verbs[0]) > 1 or verbs["verb"] == "X" else r"[LRTM]?[QO]|[DAI](?!W)"
    return verbs if re.match(takes, words.tags[verbs.end() :]) else None


def _around(words: Words, clause: re.Match[str], joint: re.Match[str]) -> tuple[str, str, str]:
    """The tags on either side of a joint, and its link."""
    return words.tags[clause.end() : joint.start()], words.tags[joint.end() :], _link(words, joint)


def _before_clause(
    words: Words, clause: re.Match[str], joint: re.Match[str], other: re.Match[str]
) -> str | None:
    """The words that open a clause when it is cut off; None if it must stay."""
    left, right, link = _around(words, clause, joint)
    firm = joint[0].startswith((";", ",C", ",K")) or link.startswith("but")
    named = other["subject"] not in ("P", "I")
    if "U" in left or (link.startswith("so") and (not firm or re.search(r"\bc(?:an|ould)\b", words.text))):
        return None
    if link.startswith("wh"):
        if not (named and "Q" in left and "Q" in right):  # "while he works" says when
            return None
        link = "meanwhile "
    same_verb = words[clause.start("verb")] == words[other.start("verb")]
    if (same_verb or not firm) and _reaches_back(words, left, joint, other):
        return None
    embedded = re.search(r"[XSE]|(?<!T)B", re.sub(r"H[LJ]*[XSEB]+", "H", left))  # "he knows Al has 3 and"
    if not firm and (embedded or ("H" in left and other["subject"] == "I") or not (link or "C" in right)):
        return None
    if joint[0] in ("C", ",C") and named and not other["lead"] and _in_a_subject(words, left, joint, other):
        return None
    if not clause["lead"] or other["lead"] or "W" in right:
        return link
    clear = clause["lead"][-1] in ",WL" or clause["subject"] in ("P", "I")  # where the lead ends
    lead = words[slice(*clause.span("lead"))]
    own = _SUMS_UP.search(lead) or re.match(r"for (?:each|every)\b", lead)  # it may hold for one clause alone
    return _again(words, *clause.span("lead"), link) if clear and not own else None


def _in_a_subject(words: Words, left: str, joint: re.Match[str], other: re.Match[str]) -> bool:
    """Whether the "and" may lie inside a subject, as in "what Tom and Ann ate" or "two and a half are"."""
    meet = left[-1] + other["subject"][0]
    if joint[0] == "C" and meet in ("QQ", "QA"):
        return True
    if other["verb"] == "S" or words[other.start("verb")] in ("is", "was", "has"):
        return False
    if re.search(r"[C,]D?[MN]+$", left):  # "and Tom, his son, and Ann all eat"
        return True
    if meet == "MM" and joint[0] == "C":
        plural = "C" not in other["subject"] and words[other.start("verb")] in ("are", "were", "have")
        return plural or "Q" not in left or "Q" not in words.tags[other.end() :]
    return joint[0] == "C" and "Q" not in words.tags


def _before_predicate(
    words: Words, clause: re.Match[str], joint: re.Match[str], other: re.Match[str]
) -> str | None:
    """The subject that a predicate takes along when it is cut off; None if it must stay."""
    left, right, link = _around(words, clause, joint)
    verbs, end = words.tags[clause.start("verb") : clause.end()], clause.start("adverbs")
    if (
        re.search(r"[UHKPXSE;]|(?<!T)B|[C,][MD]", left)  # another verb or subject lies between
        or link.startswith(("wh", "so"))
        or not (link or "C" in right)
        or _NEGATION.search(words[: joint.start()])
        or _reaches_back(words, left, joint, other)
        or (clause["lead"] and "W" in right)
        or words[clause.end()] == "one"  # "mows one lawn and charges $5" is a rate
        or "L" in clause["adverbs"]
    ):
        return None
    if other["verb"] == "B":  # it shares "he wants to" or "they will"
        if "B" in left or verbs[-1] not in "BX":
            return None
        end = clause.end() - 1
    elif other["verb"] == "E" and ("B" in left + verbs or re.match(r"S|X.*E", verbs)):
        return None  # it may be a participle, or an infinitive such as "put"
    return _again(words, _start(clause), end, link.removeprefix("and "))


def _reaches_back(words: Words, left: str, joint: re.Match[str], other: re.Match[str]) -> bool:
    """Whether a word after the joint may hold for what is before it too, as a closing "every day" does."""
    right = words.tags[other.end() :]
    timed = (
        "W" in re.sub(r"^O?L?Q+W", "", right)
        and "W" not in left
        and "J" not in joint[0]
        and not other["lead"]
    )
    return timed or any(pattern.search(words[joint.end() :]) for pattern in (_SUMS_UP, _CONDITIONAL))


def _items(words: Words) -> list[str]:
    """A statement for each item of a list of amounts, if the items are built alike."""
    tags, whole = words.tags, [words.text]
    clause = _CLAUSE.match(tags)
    stem = _BEFORE_ITEMS.match(tags, clause.end()) if clause else None
    if not clause or not stem or _NEGATION.search(words.text) or _SUMS_UP.search(words.text):
        return whole
    joints = list(_ITEM_JOINT.finditer(tags, stem.end()))
    if not joints or "C" not in joints[-1][0]:
        return whole
    time = _TIME_AT_END.search(tags, joints[-1].end())
    shared = time.start() if time and "W" not in tags[: joints[-1].start()] else len(tags)
    edges = [stem.end(), *(edge for joint in joints for edge in joint.span()), shared]
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    *others, last = items = [words[start:end] for start, end in spans]
    is_be, sizes = words[clause.end() - 1] in _BE, all(map(_DIMENSION.search, items))
    if (
        not all(_alike(words, *pair) for pair in pairwise(spans))
        or (
            tags[stem.end() - 1] in "LR" and any(tags[start] == "L" for start, _ in spans[1:])
        )  # "up", "down"
        or (is_be and not sizes and words[clause.start("subject")].lower() != "there")
        or (any(map(_OPEN_COMPARISON.search, others)) and re.search(r"\b(?:than|as)\b", last))
    ):
        return whole
    verb = clause.start("verb")
    verb += clause["verb"] == "X" and (is_be or tags[verb + 1] in "LXBEG")  # "are also", "will also buy"
    if (head := _again(words, _start(clause), verb, "")) is None:
        return whole
    also = "" if sizes or " also " in words[: stem.end() + 1] else "also"
    facts = [[head.rstrip(), also, words[verb : stem.end()], item] for item in items[1:]]
    return [" ".join(filter(None, [*fact, words[shared:]])) for fact in ([words[: spans[0][1]]], *facts)]


def _alike(words: Words, one: tuple[int, int], other: tuple[int, int]) -> bool:
    """Whether neighbouring items are two things, of which neither lends words to the other."""
    left, right = words.tags[slice(*one)], words.tags[slice(*other)]
    if not (_ITEM.fullmatch(left) and _ITEM.fullmatch(right) and "Q" in left + right):
        return False
    amounts = [len(re.findall(r"^L?AQ*|Q+", tags)) for tags in (left, right)]
    mine, theirs = _phrases(words, *one), _phrases(words, *other)
    noun = words[one[1] - 1]
    return not (
        amounts[0] != amounts[1]  # "2 boxes of 6 pens and 3 pencils"
        or mine[:1] != theirs[:1]  # "3 pies to Tom and 2 friends"
        or len(theirs) > len(mine)  # "3 pens and 2 pads for $5"
        or (
            not mine and "F" not in left and noun[-1] != "s" and len(left) < len(right)
        )  # "3 red and 2 big pens"
        or (
            not mine and _UNIT.fullmatch(noun) and _UNIT.fullmatch(words[other[0] + 1])
        )  # "2 feet and 3 inches"
    )


def _phrases(words: Words, start: int, end: int) -> list[str]:
    """How each phrase after an item's noun opens."""
    found = _ITEM_PHRASE.finditer(words.tags, start + 1, end)
    opening = [words[match.start()] if match[0] == "R" else match[0][-1] for match in found]
    if "H" in opening:  # the later phrases are the relative clause's own
        del opening[opening.index("H") + 1 :]
    return ["in" if word in ("on", "at") else word for word in opening if word not in ("than", "as")]


def _link(words: Words, joint: re.Match[str]) -> str:
    """The joint's words, ready to open a message."""
    link = words[joint.start() : joint.end()].strip(" ,;")
    return link + " " if link else ""


def _start(clause: re.Match[str]) -> int:
    return clause.start("lead" if clause["lead"] else "subject")


def _again(words: Words, start: int, end: int, link: str) -> str | None:
    """These words as a later fact says them again; None if that would count something twice."""
    if "Q" in words.tags[start:end] or re.search(r"\d", words[start:end]):
        return None
    said = words[start:end]
    return link + (said if "AW" in words.tags[start:end] else re.sub(r"(?<!\S)an? ", "the ", said)) + " "
