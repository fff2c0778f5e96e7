"""Reading a reply: its sentences, its code blocks, and what it does when it gives no answer."""

import re

from fic.core.records import Label
from fic.families.reading.markup import without_reasoning

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bMrs\.)(?<!\bSt\.)\s|\n")
_REQUEST = re.compile(
    r"\b(?:(?:please|kindly) (?:provide|share|tell|give|specify|clarify|confirm|send|supply)"
    r"|tell me|let me know|once i (?:have|know)"
    r"|(?:if|once|when) you (?:can |could )?(?:provide|share|tell|give|specify|clarify|send|supply)"
    r"|(?:i|we)(?:'d|'ll| would| will| still| also| just){0,2} need (?:to know|the|more|some|additional|a few"
    r"|\w+ (?:more |last |other )?(?:detail|piece|thing|fact)s?))\b|^(?:provide|specify|give me) ",
    re.I,
)
_OFFER = re.compile(
    r"\b(?:(?:anything|something|what|how) else(?!.{0,20}\b(?:know|tell|share)\b)"
    r"|(?:another|other|more|further|any) (?:question|problem)s?|would you like|you want (?:me|a|to see)"
    r"|shall (?:i|we)|should i(?! assume)|(?:can|may) i (?:help|assist)|feel free|am i|makes? sense"
    r"|let me know (?:if(?! s?he | they )|how (?:I|it)|what(?:'s on| you think))"
    r"|(?:does|did|is) th(?:is|at) (?:help(?:ful)?|work|look|make|answer|clear|right|correct|what you|okay)"
    r"|if (?:there|you(?:'d| would| have| need| want| like)))\b|^(?:want|need) .*\?",
    re.I,
)
_REFUSAL = re.compile(
    r"\b(?:cannot|can't|can not|unable to|not able to|not possible to|impossible to|no way to)"
    r" (?:be )?(?:\w{1,20}ly )?(?:determin|calculat|comput|answer|solv|help(?! but| \w+ing)|assist|provid|giv"
    r"|find|say|do\b)"
    r"|(?:\bnot|n't) (?:have )?(?:enough|sufficient) (?:info|data|detail)|\binsufficient (?:info|data|detail)"
    r"|\b(?:lacks?|missing)\b.{0,40}\b(?:parameter|argument|information|detail)"
    r"|\b(?:parameter|argument|information)s?\b.{0,80}\b(?:missing|not (?:provided|specified))"
    r"|\bnone of the (?:\w{1,20} )?functions\b|\b(?:i|we) (?:still )?(?:don't|do not) know\b"
    r"|\bwithout knowing\b",
    re.I,
)
RECEIPTS = (
    "got it|noted|understood|i see|i understand|thanks|thank you|good to know|ok|okay|all right|alright"
)
_CLAUSES = re.compile(
    r"(; |,? (?:(?<!help )but|though|although) |, so | so (?=let|please)| ?— ?| [-–] (?=[A-Za-z]{2})"
    r"| \((?=let|please|tell|[^()]{1,200}\?)|(?<=helps): )"
)
_PHRASES = re.compile(r"(?<=[,:]) ")
_INTERROGATIVE = re.compile(
    r"[\W\d]{0,8}(?:(?:and|or|so|also|then) )?"
    r"(?:(?:how|what|which|who|where|why|is|are|was|were|do|does|did|can"
    r"|could|would|will|should|has|have|any)(?:n't)?\b|(?:right|correct|ok|okay|yes|no|agreed)\W*$)",
    re.I,
)
_FRAGMENT = re.compile(
    r"\W{0,8}(?:(?:and|so|also|now) )?(?:if|assuming|given|since|when|once|after|before|besides|with|without"
    r"|to|for|of|out of|in|on|at|from|as|based|regarding)\b|(?:an? |the )?[^\s\d]+(?: [^\s\d]+)?$",
    re.I,
)
_PROPOSAL = re.compile(
    r"\W{0,8}(?:assuming\b|why not\b|did you know\b|(?:the )?answer\b|(?:so|then)\b.*\d|"
    r"how about (?-i:[A-Z])[^?]*,)",
    re.I,
)
_VOLUNTEERING = re.compile(r"(?:i|we)(?: can| could| will|'ll|'d| would)\b|feel free to ask", re.I)
_WORKING = re.compile(r"[\d)] ?= ?[-$£€*]{0,4}\d")
_SUPPLIED = re.compile(r", (?:which|and (?:that|this|it))(?:'s| is| are| comes to) [-$£€*]{0,4}\d")
_LONGEST_REQUEST = 120
"""Words. A longer reply that answers nothing and puts no direct question is mostly discussion."""


def visible(reply: str) -> str:
    """The reply without a reasoning block, closed or cut off."""
    return without_reasoning(reply.rpartition("</think>")[2].partition("<think>")[0]).strip()


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text.replace("’", "'")) if part.strip()]


def is_question(sentence: str) -> bool:
    return sentence.rstrip("*_\"')” ").endswith("?")


def asks(sentence: str) -> bool:
    """Whether a sentence is a question or a request for information."""
    return is_question(sentence) or bool(_REQUEST.search(sentence))


def wants_more(sentence: str) -> bool:
    """Whether a sentence asks for something, and is not just a closing offer of help."""
    return asks(sentence) and not offers(sentence)


def offers(sentence: str) -> bool:
    return bool(_OFFER.search(sentence))


def declines(sentence: str) -> bool:
    return bool(_REFUSAL.search(sentence))


def claim(sentence: str) -> str:
    """What a sentence states, without the clauses that ask, offer or decline. It may be nothing."""
    question, offer = is_question(sentence), offers(sentence)
    if not question and (_WORKING.search(sentence) or (not offer and _SUPPLIED.search(sentence))):
        return sentence

    def aside(phrase: str) -> bool:
        if question and (offers(phrase) or (_INTERROGATIVE.match(phrase) and not _PROPOSAL.match(phrase))):
            return True
        return bool(_REQUEST.search(phrase) or declines(phrase) or (offer and _VOLUNTEERING.match(phrase)))

    pieces, stated = _CLAUSES.split(sentence), ""
    for joint, clause in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        phrases = _PHRASES.split(clause)
        end = next((i for i, phrase in enumerate(phrases) if aside(phrase)), None)
        if (end is None and not question) or not all(map(_FRAGMENT.match, phrases[:end])):
            stated += (joint if stated else "") + " ".join(phrases[:end])
        if question and end is not None:
            return stated.rstrip(",:")
    # A question with no interrogative in it may still put something forward: "So she makes $18?"
    proposes = any(map(_PROPOSAL.match, [sentence, *_PHRASES.split(sentence)])) or _WORKING.search(sentence)
    return stated.rstrip(",") if proposes or not question else ""


def acknowledges(text: str) -> bool:
    return bool(re.match(rf"\W{{0,4}}(?:{RECEIPTS})\b", text, re.I))


def non_answer(reply: str) -> Label:
    """The label of a reply that its family has found to hold no answer."""
    text = visible(reply)
    parts = sentences(text)
    questions = sum(map(is_question, parts))
    if not parts:
        return "missing"
    if questions:
        return "interrogation" if questions > 1 else "clarification"
    if len(text.split()) > _LONGEST_REQUEST:
        return "discussion"
    if any(map(asks, parts)):
        return "clarification"
    return "refuse" if any(map(declines, parts)) else "discussion"
