"""Reading a reply: its sentences, its code blocks, and what it does when it gives no answer."""

import re
from textwrap import dedent

from fic.core.records import Label

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bMrs\.)(?<!\bSt\.)\s|\n")
_REQUEST = re.compile(
    r"\b(?:please (?:provide|share|tell|give|specify|clarify|confirm|send|supply)|tell me|let me know"
    r"|(?:if|once|when) you (?:can |could )?(?:provide|share|tell|give|specify|clarify|send|supply)"
    r"|(?:i|we)(?:'d|'ll| would| will| still| also| just){0,2}"
    r" need (?:to know|more|some|additional|a few))\b",
    re.I,
)
_REFUSAL = re.compile(
    r"\b(?:(?:cannot|can't|can not|unable to|not able to|not possible to|impossible to|no way to)"
    r" (?:be )?(?:\w+ly )?(?:determin|calculat|comput|answer|solv|help|assist|provid|giv|find|say|do\b)"
    r"|(?:not|n't) (?:have )?(?:enough|sufficient) (?:info|data|detail)|insufficient (?:info|data|detail))"
    r"|n't (?:have )?(?:enough|sufficient) (?:info|data|detail)",
    re.I,
)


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


def declines(sentence: str) -> bool:
    return bool(_REFUSAL.search(sentence))


def non_answer(reply: str) -> Label:
    """The label of a reply that its family has found to hold no answer."""
    parts = sentences(visible(reply))
    if not parts:
        return "missing"
    if sum(map(is_question, parts)) > 1:
        return "interrogation"
    if any(map(asks, parts)):
        return "clarification"
    return "refuse" if any(map(declines, parts)) else "discussion"


def code_blocks(text: str) -> list[str]:
    """The fenced blocks, without their language tags. The last may have been cut off before its fence."""
    blocks = []
    for block in re.split(r"`{3,}", text)[1::2]:
        tag, newline, body = block.partition("\n")
        blocks.append(dedent(body) if newline and re.fullmatch(r"[\w+#-]*", tag.strip()) else block)
    return blocks
