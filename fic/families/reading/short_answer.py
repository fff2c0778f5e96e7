"""Which choice a reply makes. Each place that names one is weighed by its wording, and the firmest wins."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from fic.families.reading.choices import COMMON, LAST, RIGHT, STRANGER, Choices, fold, key
from fic.families.reading.replies import claim, sentences


class Weight(IntEnum):
    REASON = 0  # because shipping is late
    PASSING = 1  # it mentions shipping
    TOPICAL = 2  # shipping should handle it; "Shipping: for parcels"
    STATED = 3  # it goes to shipping
    BOLD = 4
    ALONE = 5  # Shipping.
    FINAL = 6  # Answer: shipping; a conclusion; a correction


@dataclass(frozen=True)
class Naming:
    """A place that names a choice, or several in a list. `signs` are those of `Choices`."""

    signs: frozenset[str]
    weight: Weight
    tentative: bool = False

    @property
    def right(self) -> bool:
        return self.signs == {RIGHT}


_LONGEST = 10_000
"""Characters read at each end of a reply."""
_BOLD = "\x02"
_KNOWN, _SIGN = f"[{RIGHT}-{LAST}]", f"[{RIGHT}-{STRANGER}]"
_NOUNS = (
    "team|department|dept|category|issue|problem|ticket|request|question|label|sentiment|class|queue|review"
    "|email|message|related|matter|inquiry|desk|one"
)
_FILLERS = (
    "well|hmm+|ah|oh|ok|okay|sure|yes|no|right|great|good|easy|simple|clear|thanks|please|hello|hi|so|thus"
    "|then|therefore|hence|overall|maybe|perhaps|likely|most|just|also|indeed|of course|for sure|definitely"
    "|probably|possibly|clearly|certainly|obviously|absolutely|mostly|mainly|primarily|simply|really|very"
    "|finally|however|though|instead|too|here|now|done|enjoy|cheers|interesting|correct|answer|explanation"
    "|reasoning|reason|note|summary|analysis|alright|understood|noted|i think|i believe|i guess|as follows"
    "|below|usa|uk"
)
_NOUN = rf"(?:[ -](?:{_NOUNS})s?\b){{0,2}}"
_PADDING = rf"(?:(?:{_FILLERS}|the|an?|option|choice|letter|either|both)\b[ ,]{{0,2}}|[ ({_BOLD}]){{0,6}}"
_CLOSE = rf"{_NOUN}(?:\W*$| ?[,;.:()/|—–]| - | (?:because|since|as|and|or|but)\b)"
_JOINT = (
    rf"{_NOUN}(?:,? \(?(?:and/or|or|nor|vs\.?|versus|as well as|but also) | and | ?[/|+] ?"
    rf"|[,;] (?:and )?(?={_PADDING}{_SIGN}{_CLOSE}))(?:(?:to|for|in) )?{_PADDING}"
)
_RUN = re.compile(rf"{_SIGN}(?:{_JOINT}{_SIGN}|(?<={_KNOWN})(?:\) | ){_KNOWN})*", re.I)
_CLAUSE = re.compile(r"[,;:]| \((?=\w\w)| - |[—–]|\b(?:but|so)\b", re.I)
_OPENS = re.compile(rf"\W*{_PADDING}", re.I)
_CLOSES = re.compile(_CLOSE, re.I)
_DESCRIBED = re.compile(rf"{_NOUN}\)?(?::| ?[—–]| -| \() ?\S", re.I)
_MARKER = re.compile(
    r"\b(?:answer|label|category|class|classification|sentiment|verdict|intent|department|team|prediction"
    r"|decision|conclusion|(?:correct|right|best|my) (?:option|choice))(?: here| to \w+ \w+)?"
    rf"(?: is:?| would be| should be| ?[:=]){_PADDING}$",
    re.I,
)
_CUE = re.compile(
    r"(?:\b(?:is|are|was|were|be|as|under|by|called|choose|pick|select|say|recommend|suggest|contact|seems"
    r"|(?:is|'s) (?:about|for)|(?:go|goes|going) (?:with|for)|(?:sounds|looks|seems) like"
    r"|(?:one|job|case) for|(?:go|goes|belongs?|sen[dt]|route|forward|assign|direct|escalate|pass)(?:e?d)?"
    r"(?: \w+){0,2} (?:to|in|with))"
    rf"|\b(?:it|that)'s(?: about| for)?|[→=]|->){_PADDING}$",
    re.I,
)
_PRAISED = re.compile(
    rf"{_NOUN}\)?(?: is| seems| would be|:| [-–—])? \(?(?:the )?(?:correct|right|best|answer"
    r"|(?:it is|yes)\W*$|[✓✔✅]|fits|should (?:handle|take|get))",
    re.I,
)
_DENIAL = (
    r"(?:\b(?:not|no|non|never|neither|nor|cannot|than|instead of|unlike|except|anything but"
    r"|(?<!not )far from|followed by|ahead of"
    r"|nothing to do with|rul(?:es?|ing) out|unrelated to|pas|nicht)|n't)[ -]"
    r"(?:(?:an?|the|any|for|to|in|on|at|of|by|as|with|about|be|is|it|it's|this|that|go|send|route|belong|need"
    r"|think|believe|say|call|choose|pick|consider|classify|sure|seem|sound|look|like|case|matter|job|one|issue"
    r"|option|really|very|quite|exactly|particularly|actually|all|longer|\w+(?:ed|en|t) (?=by|to|in|as))\b ?"
    rf"|[ ({_BOLD}]){{0,8}}"
)
_DENIED = re.compile(rf"{_DENIAL}$", re.I)
_REJECTED = re.compile(
    rf"{_NOUN}\)?(?: (?:is|are|was|would|does|can|should)(?: ?not|n't)(?! only| just|.* but (?:it|is)\b)"
    r"|(?: is| are| was| would be|:| ?[-–—]| \() ?(?:clearly |also )?"
    r"(?:wrong|incorrect|irrelevant|unlikely|ruled out|(?:no|false)\W*$)| ?[✗✘❌]| has nothing)",
    re.I,
)
_TENTATIVE = re.compile(
    r"(?:^\W*or|\b(?:maybe|perhaps|possibly|alternatively,?|also about|another (?:option|possibility) is"
    rf"|(?:could|might|may)(?: \w+){{0,3}} (?:be|to|as|under))){_PADDING}$",
    re.I,
)
_ASIDE = re.compile(
    r"\b(?:if|unless|whether|although|though|whereas|despite|mistaken|confused"
    r"|(?:other|secondary|wrong|incorrect) \w+ (?:is|are)"
    r"|(?:some|many|people|you|one)(?: \w+){0,2} (?:say|think|assume|guess|believe|expect))\b",
    re.I,
)
_RUNNER_UP = re.compile(r" (?:is|was|comes|came)(?: the| in)? (second|third|next)\b")
_PLACE = re.compile(
    r"(?i)\b(?:where|city|town|capital|country|state|region|place|located|island|continent)\b"
)
_CONCLUDES = re.compile(r"\W*(?:so|therefore|thus|hence|overall|in (?:conclusion|short|summary))\b", re.I)
_CORRECTION = re.compile(
    r"(?:^|(?<=[.!?,;—–-]))[ (]*(?:(?:no|but|oh),? )?(?:wait|actually|on second thoughts?|correction"
    r"|i meant?|or rather|sorry|oops|(?=scratch that))\b[,:.!]*",
    re.I | re.M,
)
_WITHDRAWAL = re.compile(
    r"\W*(?:no\W+)?(?:(?:that|this)(?: is|'s| was) (?:wrong|incorrect|not right)|i was wrong|scratch that)",
    re.I,
)
_TIDYING = [
    (r"~~[^~\n]{1,200}~~|`{3}\w*", ""),
    (r"\\(?:text|textbf|mathrm)\{([^{}]{0,200})\}", r"\1"),
    (r"\\boxed\{([^{}]{0,200})\}|<(?:answer|label)>\s*([^<]{0,200})</\w+>", r"\nAnswer: \1\2\n"),
    (r"</?\w{1,20}>", " "),
    (r"(?im)^\| ?([^|\n]{1,80}?) *\| *(yes|no) *\|.*$", r"\1: \2"),  # a table that ticks off each choice
]
_JOINING = [
    (rf"\*\*(?=[(\"]?{_SIGN})", _BOLD),
    (r"(?m)^ *(?:[*•+-]|\d{1,2}[.)]) +", "- "),
    (r"[*`\"“”{}\[\]$]|(?<!\w)'|'(?!\w)", ""),
    (rf"({_SIGN})[ ).:,({_BOLD}—–-]{{1,5}}\1\)?", r"\1"),  # "B) Paris" names one choice once
    (r"(?im)^[# ]*((?:final )?answer|label|category) *$", r"\1:"),
    (rf"(?m)^#+ (?!.*{_SIGN}|.*:$).*$", ""),
    (r"(?m)(:|\bis) *\n\s*(?!- |\s)", r"\1 "),
    # Lines of a word or two are a list.
    (rf"(?m)^(?:- )?([\w{_BOLD}]+(?: \w+)?) *\n(?:- )?(?=[\w{_BOLD}]+(?: \w+)? *$)", "\\1,\x03\n"),
    ("\x03\n", " "),
]
_NAME = r"[A-Z][\w'-]*(?: [A-Z][\w'-]*){0,5}"
_AUXILIARY = r"is|are|was|were|am|do|does|did|can|could|will|would|has|have|had|should"


def chosen(reply: str, choices: Choices) -> Naming | None:
    """The choice that the reply settles on, or those that it hedges between. None if it names none."""
    text = fold(reply if len(reply) <= 2 * _LONGEST else f"{reply[:_LONGEST]}\n{reply[-_LONGEST:]}")
    if len(choices.request.split()) > 5:
        text = text.replace(choices.request, "")
    for pattern, replacement in _TIDYING:
        text = re.sub(pattern, replacement, text)
    text = choices.masked(text)
    for pattern, replacement in _JOINING:
        text = re.sub(pattern, replacement, text)
    return _firmest(_namings(text, choices)) or _yes_or_no(text, choices)


def phrases(reply: str) -> Iterator[str]:
    """What a reply's answer might be, where there is no reference to look for."""
    text = fold(reply[-_LONGEST:])
    if len(text.split()) <= 3:
        yield re.sub(rf"(?i){_NOUN}\W*$", "", text.strip("*`\"'"))
    for found in [*re.findall(_NAME, text), *re.findall(r"\d+(?:[.:]\d+)*|\w+", text)]:
        if found.lower() in ("yes", "no") or not _is_filler(found) or re.fullmatch("[A-H]", found):
            yield found


def _firmest(namings: list[Naming]) -> Naming | None:
    if not namings:
        return None
    weight = max(naming.weight for naming in namings)
    places = [i for i, naming in enumerate(namings) if naming.weight == weight]
    places = places[-1:] if weight == Weight.FINAL else places
    later = namings[places[-1] + 1 :]
    rivals = [*(namings[i] for i in places), *(naming for naming in later if naming.tentative)]
    signs = frozenset(sign for naming in rivals for sign in naming.signs)
    # A reply may list the choices first, and then pick one.
    picks = [naming for naming in later if naming.weight >= Weight.STATED]
    return _firmest(picks) if len(signs) > 1 and picks else Naming(signs, weight)


def _namings(text: str, choices: Choices) -> list[Naming]:
    found: list[Naming] = []
    opposites, asked = choices.opposites(), choices.asked
    topic = _stems(" ".join(re.findall(r"\b[a-z]+", asked)))
    for number, draft in enumerate(_CORRECTION.split(text)):
        correcting = number > 0
        if correcting and found and _WITHDRAWAL.match(draft):
            found = [naming for naming in found if naming.signs != found[-1].signs]
        for sentence in sentences(draft):
            head = re.match(rf"\W*{_SIGN}{_NOUN}(?=, (?!or\b|{_SIGN}|right\b))", sentence)
            said = _with_strangers(claim(sentence) or (head[0] if head else ""), choices, asked)
            # In "not shipping, billing", the second is the answer.
            said = re.sub(rf"(?i)({_DENIAL}{_SIGN}{_NOUN})[,;](?!.*\bn?or\b)", r"\1 but", said)
            for run in _RUN.finditer(said):
                before, after = said[: run.start()][-200:], said[run.end() :][:200]
                signs = frozenset(re.findall(_SIGN, run[0]))
                if _DENIED.search(before) or _REJECTED.match(after):
                    found = [naming for naming in found if not (correcting and naming.signs <= signs)]
                    if run[0] in opposites:
                        found.append(Naming(frozenset(opposites[run[0]]), Weight.STATED))
                    continue
                naming = _naming(signs, before, after, topic)
                if naming and correcting and naming.weight >= Weight.STATED:
                    naming, correcting = replace(naming, weight=Weight.FINAL), False
                elif naming and signs == {STRANGER}:
                    naming = _as_stranger(naming, before, after, topic, choices)
                found += [naming] if naming else []
    return found


def _naming(signs: frozenset[str], before: str, after: str, topic: set[str]) -> Naming | None:
    lead, rest = _CLAUSE.split(before)[-1], _CLAUSE.split(after)[0]
    opens, closes = _OPENS.fullmatch(before), _CLOSES.match(after)
    if re.match(rf"(?i){_NOUN}(?:,? \(?or\b(?! so\b)|/\w)", after) or re.search(
        rf"(?i)(?:\w,? or |\w/){_PADDING}$", before
    ):
        signs |= {STRANGER}
    if _TENTATIVE.search(before):
        # "It may go to billing later" takes nothing back.
        return Naming(signs, Weight.PASSING, not re.search(r"\b(?:if|later|once|when|after\w*)\b", after))
    if _ASIDE.search(lead) or re.search(r"(?i)\b(?:other|secondary|wrong|incorrect) \w+:\W*$", before):
        return None
    if (behind := _RUNNER_UP.match(after)) and not topic & _stems(behind[1]):
        return None
    if closes and _MARKER.search(before):
        weight = Weight.FINAL
    elif opens and (_DESCRIBED.match(after) or before.startswith("- ")) and not _PRAISED.match(after):
        weight = Weight.TOPICAL
    elif opens and closes:
        weight = Weight.ALONE
    elif re.search(r"(?i)\b(?:because|since)\b", lead):
        weight = Weight.REASON
    elif before.rstrip("(").endswith(_BOLD):
        weight = Weight.BOLD
    elif _CUE.search(before) or _PRAISED.match(after) or (closes and _OPENS.fullmatch(lead)):
        weight = Weight.STATED
    else:
        weight = Weight.TOPICAL if _OPENS.fullmatch(lead) and topic & _stems(rest) else Weight.PASSING
    return Naming(signs, Weight.FINAL if weight >= Weight.STATED and _CONCLUDES.match(before) else weight)


def _with_strangers(said: str, choices: Choices, asked: str) -> str:
    """With a sign for what may be an answer that the task does not list: a name, a number or a lone word."""
    reference = choices.reference

    def sign(match: re.Match[str]) -> str:
        word = match["word"]
        skip = _is_filler(word) or re.search(_SIGN, word) or re.search(rf"\b{re.escape(word)}\b", asked)
        return match[0] if skip else match[0].removesuffix(word) + STRANGER

    if not re.search(_KNOWN, said):
        said = re.sub(
            r"(?i)\banswer(?: is|:) (?:the |an? )?(?P<word>\w+(?: \w+){0,2})(?=[,;.]|$)", sign, said
        )
    if (len(key(reference)) == 1 and not reference.isdigit()) or choices.opposites() or choices.lettered:
        return said
    if reference[:1].isdigit() or not reference.islower():
        name = r"\d+(?:[.:]\d+)*" if reference[:1].isdigit() else _NAME
        said = re.sub(rf"(?<!\w)(?<!{_SIGN} )(?:The )?(?P<word>(?>{name}))(?! ?{_SIGN})", sign, said)
        if re.fullmatch(rf"\W*{_SIGN}, {_SIGN}\W*", said) and not _PLACE.search(asked):
            return said
        # In "Paris, France" the second name only places the first. Three names are a list.
        pair = rf"(?<!{_SIGN}, )(?:({_KNOWN}), {STRANGER}|{STRANGER}, ({_KNOWN}))(?!{_JOINT}{_SIGN})"
        return re.sub(pair, r"\1\2", said)
    if choices.closed:
        return re.sub(r"^\W*(?P<word>[\w-]+)(?=\W*$|,? because)", sign, said)
    lead = r"^\W*|[,;/|] ?|\b(?:and|or|also be|should be|it is|it's|maybe|perhaps|possibly) "
    return re.sub(
        rf"(?i)(?:{lead})(?:the )?(?P<word>[\w-]+)(?={_NOUN}(?:\W*$|[,;/|]| and | or ))", sign, said
    )


def _as_stranger(naming: Naming, before: str, after: str, topic: set[str], choices: Choices) -> Naming | None:
    """An unlisted answer counts only where it is plainly put forward as the answer."""
    lead, rest = _CLAUSE.split(before)[-1], _CLAUSE.split(after)[0]
    closes, named = _CLOSES.match(after), not choices.reference.islower()
    if closes and (naming.tentative or re.search(rf"(?i)\banswer(?: is|:){_PADDING}$", before)):
        return naming
    if _OPENS.fullmatch(before) and re.match(rf"{_NOUN}(?:\W*$|,? because| \({_KNOWN})", after):
        return replace(naming, weight=Weight.TOPICAL) if choices.closed else naming
    about = topic & _stems(lead) or re.match(r"(?i)\W*(?:it|that|this)(?: is|'s| was)\b", lead)
    put = naming.weight == Weight.TOPICAL or (naming.weight >= Weight.STATED and closes and about)
    alone = not re.search(_KNOWN, lead + rest) and not _DESCRIBED.match(after)
    return replace(naming, weight=Weight.TOPICAL) if named and put and alone else None


def _yes_or_no(text: str, choices: Choices) -> Naming | None:
    """A yes or no that is given as "It is not", or by saying the question back as a statement."""
    if not {"yes", "no"} <= choices.signs.keys():
        return None

    def core(words: str) -> str:
        spare = (
            rf"\b(?:{_AUXILIARY}|cannot|not|never|indeed|an?|the|it|he|she|they|this|that)(?:n't|'s)?\b|s\b"
        )
        return " ".join(re.findall(r"\w+", re.sub(spare, "", words.lower())))

    question = re.search(rf"(?i)(?:^|[.?,:] )(?:{_AUXILIARY}) ([^?]+)\?$", choices.asked)
    asked = core(question[1]) if question and not re.search(r"\bnot\b", question[1]) else ""
    for clause in _CLAUSE.split(next(filter(None, map(claim, sentences(text))), "")):
        short = re.fullmatch(rf"(?i)\W*(?:it|he|she|they)(?: (?:{_AUXILIARY})|'s)(?: ?not|n't)?\W*", clause)
        unsure = re.search(r"(?i)\b(?:whether|if|may|might|maybe|perhaps|sure|know|unclear|or)\b", clause)
        if short or (asked and f" {core(clause)}".endswith(f" {asked}") and not unsure):
            denied = re.search(r"(?i)\b(?:not|no|never|cannot)\b|n't", clause)
            return Naming(frozenset(choices.signs["no" if denied else "yes"]), Weight.STATED)
    return None


def _is_filler(words: str) -> bool:
    first = words.lower().split()[0].removesuffix("'s")
    return first in COMMON or bool(re.match(rf"(?:{_FILLERS}|{_NOUNS}|i'\w+)\b", words, re.I))


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in COMMON}
