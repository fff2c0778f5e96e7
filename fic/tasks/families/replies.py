"""Reading a reply: its sentences, its code blocks, and what it does when it gives no answer."""

import re
from textwrap import dedent

from fic.core.records import Label

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bMrs\.)(?<!\bSt\.)\s|\n")
_REQUEST = re.compile(
    r"\b(?:(?:please|kindly) (?:provide|share|tell|give|specify|clarify|confirm|send|supply)"
    r"|tell me|let me know"
    r"|(?:if|once|when) you (?:can |could )?(?:provide|share|tell|give|specify|clarify|send|supply)"
    r"|(?:i|we)(?:'d|'ll| would| will| still| also| just){0,2}"
    r" need (?:to know|more|some|additional|a few|one))\b|^(?:provide|specify) ",
    re.I,
)
_OFFER = re.compile(
    r"\b(?:(?:any|some)thing else|another (?:question|problem)|would you like|do you want me"
    r"|shall i|should i|feel free|let me know if|am i"
    r"|does th(?:is|at) (?:help|work|look|make)|if (?:there|you(?:'d| would| have| need| want)))\b",
    re.I,
)
_REFUSAL = re.compile(
    r"\b(?:cannot|can't|can not|unable to|not able to|not possible to|impossible to|no way to)"
    r" (?:be )?(?:\w{1,20}ly )?(?:determin|calculat|comput|answer|solv|help|assist|provid|giv|find|say|do\b)"
    r"|(?:\bnot|n't) (?:have )?(?:enough|sufficient) (?:info|data|detail)|\binsufficient (?:info|data|detail)"
    r"|\b(?:lacks?|missing)\b.{0,40}\b(?:parameter|argument|information|detail)"
    r"|\b(?:parameter|argument|information)s?\b.{0,80}\b(?:missing|not (?:provided|specified))"
    r"|\bnone of the (?:\w{1,20} )?functions\b|\b(?:i|we) (?:still )?(?:don't|do not) know\b",
    re.I,
)
_RECEIPT = re.compile(
    r"\W{0,4}(?:got it|noted|understood|i see|i understand|thanks|thank you|good to know|ok|okay|all right"
    r"|alright)\b",
    re.I,
)
_LONGEST_REQUEST = 120
"""Words. A longer reply that answers nothing and puts no direct question is mostly discussion."""


def visible(reply: str) -> str:
    """The reply without a reasoning block, closed or cut off."""
    return reply.rpartition("</think>")[2].partition("<think>")[0].strip()


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text.replace("’", "'")) if part.strip()]


def is_question(sentence: str) -> bool:
    return sentence.rstrip("*_\"')” ").endswith("?")


def asks(sentence: str) -> bool:
    """Whether a sentence is a question or a request for information."""
    return is_question(sentence) or bool(_REQUEST.search(sentence))


def wants_more(sentence: str) -> bool:
    """Whether a sentence asks for something, and is not just a closing offer of help."""
    return asks(sentence) and not _OFFER.search(sentence)


def declines(sentence: str) -> bool:
    return bool(_REFUSAL.search(sentence))


def acknowledges(text: str) -> bool:
    return bool(_RECEIPT.match(text))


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


def code_blocks(text: str) -> list[str]:
    """The fenced blocks, without their language tags. The last may have been cut off before its fence."""
    blocks = []
    for block in re.split(r"`{3,}", text)[1::2]:
        tag, newline, body = block.partition("\n")
        tagged = newline and re.fullmatch(r"[\w+#-]*(?: \w+=\S+)*", tag.strip())
        blocks.append(dedent(body) if tagged else re.sub(r"(?i)^(?:python|sql|sqlite|json) ", "", block))
    return blocks
