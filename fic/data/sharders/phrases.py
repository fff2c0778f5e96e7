"""Cutting a request of one English sentence into what is wanted and the phrases that narrow it."""

import re
from itertools import pairwise

from fic.data.sharders.sentences import gaps

VERBS = (
    "calculate|compute|find|determine|estimate|solve|evaluate|work out|figure out|convert|count|write|"
    "create|implement|return|give|get|tell|show|list|explain|describe|translate|summari[sz]e|generate|"
    "identify|provide|search|retrieve|predict|check|help"
)
_LONGEST = 1000
_PREPOSITION = (
    "with|without|within|from|for|in|into|at|on|by|between|among|during|over|after|before|near|across|"
    "using|given|including|excluding|except|considering|assuming"
)
_CLAUSE = "such that|so that|that|which|where|whose|when|who"
_FINITE = r"is|are|was|were|has|have|can|will|would|does|do|contains?|exists?|equals?|occurs?"

_NEXT_REQUEST = re.compile(
    rf"(?:and |(?<=, ))(?i:then|also|finally)\b|then (?:{VERBS}) "
    rf"|and (?:how|what|can you|(?:{VERBS})s? (?:the|an?|it|them|me)) "
)
_PHRASE = re.compile(rf"(?:(?:[a-z]{{2,20}}[^e\W]ed|starting) )?(?:{_PREPOSITION}|{_CLAUSE}) |(?<=, )if ")
_OF = re.compile(r"of (?:an?|the|all|given|two|three) ")
# A piece that ended in one of these words would be left hanging.
_HANGS = re.compile(
    rf"{_PREPOSITION}|{_CLAUSE}|{_FINITE}|(?:{VERBS})(?<!list)(?<!count)s?|an?|the|of|to|and|or|but|if|whether"
    r"|as|than|not|be|me|such|so|only|all|each|two|three|present|takes?|consists?|\W+"
    r"|[a-z]+(?:[^e]ed|(?<!str)ing|ly)"
)
_FRAME = re.compile(
    r"(?:(?:please|(?:can|could) you|i (?:want|need|would like) to) )*"
    r"(?:write an? (?:\w+ )?(?:function|program) (?:(?:to|that|which|for) )*)?",
    re.IGNORECASE,
)
_TAKES = re.compile(
    rf"(.+? (?:that|which)) ((?:takes|accepts) .+?),? and ((?:{VERBS}|perform|remove|sort|replace)e?s .+)"
)
_FRONTED = re.compile(rf"(?:{_PREPOSITION}|if|when|based) ", re.IGNORECASE)
_ASKS = re.compile(rf"(?:{VERBS}|what|how|who|can|could|please)\b")
# Lists and pairs: "A, B and C", "between A and B", "from A to B", "A in X and B in Y", "3 in 10".
_JOINED = [
    re.compile(pattern)
    for pattern in (
        r"(?:, [^,]{1,40}?){1,20},? (?:and|or) \S+ \S|https?://.*",
        r"between .+? and |from .{1,40}? to |\d (?:in|by|over) \d|[A-Z]\w* of the [A-Z]",
        rf"(?:\w+ )?\b({_PREPOSITION}|of) .{{1,40}}?(?:,| and| or) (?:\S+ ){{0,3}}\1 ",
    )
]
_STRANDED = re.compile(rf"(?:(?!\b(?:{_CLAUSE}|if|and)\b).)*\b(?:{_FINITE})\b|.* (?:or not|otherwise|else)\b")
"""A phrase that holds the verb of the words before it: "in a list are unique"."""


def phrases(sentence: str) -> list[str]:
    """The intent, then the other pieces; the sentence alone if it has no place for a clean cut."""
    if len(sentence) > _LONGEST or "\n" in sentence:
        return [sentence]
    main, aside = _main_clause(sentence)
    # With several requests in the sentence, a loose phrase would not show which one it belongs to.
    cuts = _requests(main) or _cuts(main, _PHRASE) or ([] if aside else _cuts(main, _OF)[:1])
    if not aside and (not cuts or _FRONTED.match(main)):
        return [sentence]
    first, *rest = (main[start:end] for start, end in pairwise([0, *cuts, len(main)]))
    mark = "?" if sentence.endswith("?") else "."
    return [_finished(first, mark), *(_finished(piece, ".") for piece in rest + aside)]


def _main_clause(sentence: str) -> tuple[str, list[str]]:
    """The clause that says what is wanted, and anything that stood in its way."""
    starts = _starts(sentence)
    if (takes := _TAKES.fullmatch(sentence)) and {takes.start(2), takes.start(3)} <= set(starts):
        return f"{takes[1]} {takes[3]}", [f"it {takes[2]}"]
    if _FRONTED.match(sentence):
        for at in starts:
            if sentence[:at].endswith(", ") and _ASKS.match(sentence, at):
                return sentence[at:], [sentence[:at]]
    return sentence, []


def _starts(text: str) -> list[int]:
    return [gap.end() for gap in gaps(text)]


def _says_enough(intent: str) -> bool:
    """Whether the words name what is wanted, and do not break off."""
    words = _FRAME.sub("", intent, count=1).split()
    return len(words) >= 3 and not _HANGS.fullmatch(words[-1].rstrip(","))


def _requests(text: str) -> list[int]:
    """Where each further request starts."""
    return [at for at in _starts(text) if _NEXT_REQUEST.match(text, at) and _says_enough(text[:at])]


def _cuts(text: str, opener: re.Pattern[str]) -> list[int]:
    """Works from the right, so that a phrase too short to stand alone stays with the words before it."""
    joined = [match.span() for pattern in _JOINED for match in pattern.finditer(text)]
    cuts: list[int] = []
    end = len(text)
    for at in reversed(_starts(text)):
        piece = text[at:end]
        if (
            opener.match(text, at)
            and not any(start < at < stop for start, stop in joined)
            and _says_enough(text[:at])
            and (len(piece.split()) >= 3 or re.search(r"[A-Z\d]", piece))
            and not _STRANDED.match(piece)
        ):
            cuts.insert(0, at)
            end = at
    return cuts


def _finished(piece: str, mark: str) -> str:
    text = piece.rstrip(" ,;?")
    closed = text.endswith((".", "!")) or "://" in text.rpartition(" ")[2]
    return text + ("" if closed else mark)
