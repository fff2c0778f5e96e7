"""Parts of speech from word lists, one letter a word, so that a regular expression can match a clause.

P he        I it         O them      D the, Ann's   A a, an    Q 3, half   W Monday, week   M a name
X is, can   S buys       E bought    B buy          G buying   L only      J then, also     N any other
R with      F of         T to        C and          K but      H which (as a verb's subject)
U a word whose reach a cut could change: if, because, thinks, between, or
"""

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache

from fic.data.sharders.sentences import gaps
from fic.families.reading.fidelity import CARDINALS, MULTIPLES, PARTS, SCALES, TENS

# The lists are model-written. Verbs that are also names, such as mark and chase, are left out.
_VERBS = """accept add allow answer arrive ask assume attend bake begin bike book borrow break bring build
burn buy calculate call cancel carry catch change charge check choose clean climb collect come complete
compute consist consume contain continue convert cook cost count cover create cut cycle decide decrease delete
deliver deposit describe determine discover divide do donate download draw drink drive drop earn eat end enter
estimate evaluate explain express feed figure fill find finish fit fix fly gain gather generate get give go
grab grow hang harvest help hike hire hit hold identify ignore implement include increase invest invite jog
join jump keep know last learn leave let lift like list live look lose love make manage measure meet miss move
mow need note notice offer open order own pack paint pay pick place plan plant play pour practice predict
prepare print produce provide purchase put raise reach read realize receive reduce remain remove rent replace
require retrieve return ride round run save score search see sell send serve set share show sing sit sleep
solve sort spend split start stay steal stop store study summarize suppose swim take teach tell throw train
translate travel try turn type use visit wait walk want wash watch wear weigh win work write"""
_PAST = """ate became began bought broke brought built came caught chose drank drove fed fell flew forgot
found gave got grew held hung kept knew left lent lost made met paid ran rode sang sat saw sent slept sold
spent stole swam taught threw told took went won wore wrote"""
_SAME_IN_THE_PAST = {"cost", "cut", "fit", "hit", "let", "put", "read", "set", "split"}
_CALENDAR = """Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March April May June
July August September October November December"""
_PERIODS = "second minute hour day night week weekday weekend month year morning afternoon evening time"
_CLASSES = {
    "B": _VERBS,
    "S": " ".join(re.sub(r"(?<=[^aeou])y$", "ie", re.sub(r"(sh|ch|ss|x|o)$", r"\1e", v)) + "s"
                  for v in _VERBS.split()),
    "E": _PAST,
    "W": f"{_PERIODS} {_PERIODS.replace(' ', 's ')}s yesterday today tomorrow tonight daily weekly monthly "
    "yearly annually hourly per ago",
    "N": "first second third other most many much people everyone everything next here example "
    "hi hello hey thanks thank sorry",
    "P": "he she they we i you there",
    "I": "it",
    "O": "him them me us himself herself themselves",
    "D": "the his her its their my our your this these those each every all any",
    "A": "a an",
    "Q": " ".join([*CARDINALS, *TENS, *SCALES, *MULTIPLES])
    + " half rest remainder some several another none few lot",
    "X": "am is are was were has have had will would can could must should might do does did cannot be been "
    "'s 'm 're 've 'll 'd",
    "L": "not never only just still already always usually normally typically currently originally initially "
    "recently now often again about around approximately exactly almost nearly up out off away back down "
    "later apiece instead too together altogether overall unfortunately",
    "J": "then also however finally lastly meanwhile additionally afterwards afterward therefore otherwise",
    "R": "in on at for from with without by into onto over under during through throughout across among "
    "inside outside near within after before until since as than like upon due according based using",
    "F": "of",
    "T": "to",
    "C": "and",
    "K": "but while whereas so",
    "H": "that which who",
    "U": "if unless when whenever where whether because although though once provided assuming given "
    "considering how what why whose whom between either neither or nor except including plus minus no "
    "think thinks thought believe believes believed say says said claim claims claimed hopes hoped guesses "
    "guessed expects expected wishes wished mix mixes mixed combine combines compare compares compared ratio "
    "please",
}  # fmt: skip
_TAGS = {word: tag for tag, words in _CLASSES.items() for word in words.split()}
_DATES = {name + plural for name in _CALENDAR.split() for plural in ("", "s")}
_CONTRACTION = re.compile(r"(?i:he|she|it|they|we|i|you|there|that|what|here)(?=['’]\w\w?$)")
_NUMBER = re.compile(r"[-$£€(]{0,2}\.?\d(?!\d*(?:st|nd|rd|th)$)")
_FIRST_WORD = re.compile(r"[A-Z][a-z]*(?=[,:]?\s(?![-=<>+*/] )|['’-][a-z]|[.!?,]$)")
_CLAUSE_OPENERS = {"after", "before", "until", "since"}


@dataclass(frozen=True)
class Words:
    """A text as words and commas. A quotation, a bracket or a span of code is one word."""

    text: str
    spans: list[tuple[int, int]]
    tags: str

    def __getitem__(self, at: int | slice) -> str:
        spans = self.spans[at] if isinstance(at, slice) else [self.spans[at]]
        return self.text[spans[0][0] : spans[-1][1]] if spans else ""


def tagged(text: str) -> Words:
    edges = [0, *(edge for gap in gaps(text) for edge in gap.span()), len(text)]
    spans: list[tuple[int, int]] = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        stop = end - text.endswith((",", ";", ":"), start, end)
        pronoun = _CONTRACTION.match(text, start, stop)
        middle = pronoun.end() if pronoun else stop
        spans += [(a, b) for a, b in ((start, middle), (middle, stop), (stop, end)) if a < b]
    words = [text[start:end].replace("’", "'") for start, end in spans]
    tags = [_alone(word, first=not at) for at, word in enumerate(words)] + [" ", " "]
    for at in range(len(words)):
        tags[at] = _in_context(words, tags, at)
    for at, word in enumerate(words):  # "after lunch" is a phrase, and "after he eats" a clause
        opens = word.lower() in _CLAUSE_OPENERS or (not at and word.lower() in ("while", "whereas", "as"))
        if opens and re.match(r"[^,;CK]*[XSEB]", "".join(tags[at + 1 : at + 8])):
            tags[at] = "U"
    return Words(text, spans, "".join(tags[:-2]))


def uncapitalised(sentence: str, names: Container[str]) -> str:
    """The sentence with its first word in lower case, if that is a common word and none of the `names`."""
    first = _FIRST_WORD.match(sentence)
    if not first or first[0] in names or first[0] == "I" or first[0] in _DATES:
        return sentence
    if first[0].lower() not in _TAGS and not sentence.startswith(("n't", "n’t"), first.end() - 1):
        return sentence
    start = tagged(" ".join(sentence[:60].split()[:3]).rstrip(".!?"))
    if re.match(r"M|[NQBS]M|[BSE][XSE]", start.tags):  # "Will has", "Miss Roy", "Cook has"
        return sentence
    return sentence[0].lower() + sentence[1:]


@lru_cache(maxsize=4096)
def _alone(word: str, first: bool) -> str:
    lower = word.lower()
    if word in ",;:":
        return word.replace(":", "U")
    if _NUMBER.match(word):
        return "Q"
    if word in _DATES:
        return "W"
    if word != lower and word != "I" and not (first and word == word.capitalize()):
        return "D" if word.endswith(("'s", "s'")) else "M"
    if lower in _TAGS:
        return _TAGS[lower]
    if lower.endswith("n't"):
        return "X"
    if word.endswith(("'s", "s'")):
        return "D"
    if _TAGS.get(lower.partition("-")[0]) == "Q":
        return "Q"
    if word != lower:
        return "M"
    endings = {"E": r"[a-z]{2,}[^e]ed|used", "G": r"[a-z]{3,}(?<!th)(?<!str)ing", "L": r"[a-z]{3,}[^ip]ly"}
    return next((tag for tag, ending in endings.items() if re.fullmatch(ending, word)), "N")


def _in_context(words: list[str], tags: list[str], at: int) -> str:
    """The tags before `at` are settled, and those after it are still those of the words alone."""
    word, tag, before, after = words[at], tags[at], tags[at - 1], tags[at + 1]
    previous, lower, following = (
        words[i].lower() if 0 <= i < len(words) else "" for i in (at - 1, at, at + 1)
    )
    if word in ("A", "An") and (after in "XSCRT," or after + tags[at + 2] in ("EQ", "EA", "ED")):
        return "M"
    if word == "Will" and after not in "PIDAQ":
        return "M"
    if tag == "H":
        if lower == "that" and (before in "QRFTC, " or after == "W"):
            return "D"
        return "H" if after in "XSEBL" or following == "each" else "U"
    if (lower, following) == ("so", "far"):
        return "R"
    if lower == "times" and before == "Q" and (after in "DQ" or following in ("as", "more", "that")):
        return "N"
    if lower.removesuffix("s") in PARTS and after == "F":
        return "Q"
    if lower == "last" and after in "WN":
        return "N"
    after_subject = previous in ("he", "she") or (before in "MNI" and previous[-1] != "s" and after == "Q")
    if tag == "N" and lower[-1] == "s" and after_subject:
        return "S"  # a verb that the lists lack: "each car seats 4"
    if tag in "SEB":
        if before in "AQRF" or (before == "D" and previous not in ("each", "all")):
            return "N"
        if after == "F" and not lower.startswith(("consist", "made")):
            return "N"
        if tag == "S" and before in "DTXSEB":
            return "N"
        if lower in _SAME_IN_THE_PAST and before not in "TX":
            return "E"
        if (
            tag == "B"
            and before in "NMWDSEBG"
            and not re.fullmatch(r".*s|people|children|each|all", previous)
        ):
            return "B" if tags[at - 2] + before == "CM" else "N"
    return tag
