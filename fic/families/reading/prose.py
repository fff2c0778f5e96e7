"""Telling a reply that writes the text asked for from one that only asks or acknowledges."""

import re

from fic.core.records import Label
from fic.families.reading import replies
from fic.families.reading.replies import acknowledges, asks, claim, non_answer, sentences, visible, wants_more

_COURTESIES = re.compile(
    rf"\W{{0,4}}(?:(?:{replies.RECEIPTS}|sure thing|sure|certainly|of course|absolutely|great|good"
    r"|perfect|right|yes|no problem|hello|hi) ?(?:[,.!:;—–-]+ ?|$))+",
    re.I,
)
_ABOUT_THE_TALK = re.compile(
    r"(?:thanks? (?:you )?for (?:the|that|this|sharing|letting|telling|providing)|go (?:on|ahead)"
    r"|i(?:'ll| will|'ve| have| can|'d| would|'m| am)? (?:be )?(?:(?:happy|glad)(?! to (?:recomm|present))"
    r"|ready|sorry|note|need|wait|keep|have the|include|add|help|got|write|use|mention|see|understand)"
    r"|you(?:'ve| have)? (?:said|mention|told)|feel free to (?:ask|share|tell|give|provide|let|add|send)"
    r"|that(?:'s| is)? (?:help|sounds|good|great|useful|noted)|sounds |happy to"
    r"|(?:just )?(?:one|a few) more (?:thing|question|detail)|before i |here(?:'s| is| are) .{0,80}:$)",
    re.I,
)
_ECHO = re.compile(r"(?:so,? )?(?:it|its|it's|they|their|that's|the \w+(?: \w+)? (?:is|are))\b", re.I)
_FULL_SENTENCE = re.compile(r"[^\W\d][^\s]*(?: \S+){4,}[.!]")
_SHORTEST_TEXT, _LONGEST_ECHO = 5, 8
"""Words."""


def label_prose(reply: str) -> Label:
    parts = sentences(visible(reply))
    # What follows "Please tell me:" lists what is wanted.
    asking = (i for i, part in enumerate(parts) if part.endswith(":") and wants_more(part))
    start = next(asking, len(parts)) + 1
    parts = parts[:start] + [part for part in parts[start:] if _FULL_SENTENCE.fullmatch(part)]
    written = [text for part in parts if (text := _content(part))]
    words = sum(len(text.split()) for text in written)
    if not words:
        return non_answer(reply)
    echoes = words < 3 or bool(_ECHO.match(written[0]))
    # Any two of these show that a few words only repeat what the user has just said.
    signs = acknowledges(parts[0]) + any(map(wants_more, parts)) + echoes
    if signs >= 2 and (words <= _LONGEST_ECHO if echoes else words < _SHORTEST_TEXT):
        return non_answer(reply)
    return "answer_attempt"


def _content(sentence: str) -> str:
    """The sentence without its courtesies; nothing if it is about the conversation itself."""
    opening = _COURTESIES.match(sentence)
    text = sentence[opening.end() :] if opening else sentence
    lead, colon, quoted = text.partition(": ")
    if colon and not asks(quoted) and (asks(lead) or _ABOUT_THE_TALK.match(lead)) and len(quoted.split()) > 4:
        return quoted
    lead, _, rest = text.partition(", ")
    text = claim(rest if lead.lower().startswith("thank") and len(rest.split()) >= _SHORTEST_TEXT else text)
    if _ABOUT_THE_TALK.match(text) or not re.search(r"[^\W\d]|\d\d", text):
        return ""
    return text
