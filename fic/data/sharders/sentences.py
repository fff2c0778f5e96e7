"""Where an English text's sentences end."""

import re
from collections.abc import Iterator

from fic.families.reading.fidelity import TITLES

# Spans that are never cut. Each is bounded, so that an opening mark with no partner costs little.
_WHOLE = (
    r"```[\s\S]{0,20000}?```|`[^`\n]{1,500}`|\([^()\n]{0,500}\)|\[[^\[\]]{0,2000}\]"
    r"|\{[^{}]{0,2000}\}|\$\$[^$]{1,2000}\$\$"
    r"|(?<!\w)\"[^\"\n]{1,1000}\"|“[^“”\n]{1,1000}”|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,500}'(?!\w)"
)
_GAP = re.compile(rf"(?P<whole>{_WHOLE})|\s+")
_ENDING = re.compile(r"(?P<word>[\w.&]*?)(?P<mark>[.?!…]+)(?P<closer>[\"'”’)\]]*)$")
_ITEM = re.compile(r"(?:[-*•]|\d{1,3}[.)])\s")

NEVER_LAST = {word.lower() for word in TITLES} | {"vs", "e.g", "i.e", "cf", "approx", "fig"}
SHORT_FORMS = re.compile(
    r"(?:[a-z]\.)*[a-z]|ph\.d|etc|inc|ltd|co|corp|jr|sr|no|ave|rd|dept|lbs?|oz|ft|sq|in|hrs?|mins?|tb?sp|"
    r"jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec",
    re.IGNORECASE,
)
"""Words whose full stop ends a sentence only if what follows is a usual way to start one."""
OPENERS = re.compile(
    r"The|A|An|If|How|What|When|Wh(?:o|ich|ere|ile)|He|She|It|They|We|I|You|His|Her|Its|Their|This|That|These|"
    r"There|Then|Each|Every|In|On|At|For|After|Also|However|But|Can|Could|Please|Find|Calculate|Return"
)


def sentences(text: str) -> Iterator[str]:
    """The sentences in order; a paragraph's end and a list's item end one too."""
    text, start = text.strip(), 0
    for gap in gaps(text):
        if _ends(text, start, gap):
            yield text[start : gap.start()]
            start = gap.end()
    if text:
        yield text[start:]


def gaps(text: str) -> Iterator[re.Match[str]]:
    """The white space that lies outside quotations, brackets, code and displayed formulas."""
    return (gap for gap in _GAP.finditer(text) if not gap["whole"])


def _ends(text: str, start: int, gap: re.Match[str]) -> bool:
    before = text[max(start, gap.start() - 24) : gap.start()]
    breaks = gap[0].count("\n")
    if breaks > 1 or (breaks and _ITEM.match(text, gap.end())):
        return not before.endswith(":")
    ending = before[-1] in ".?!…\"'”’)]" and _ENDING.search(before)
    if not ending or _ITEM.fullmatch(before.rpartition("\n")[2].lstrip() + " "):
        return False
    following = re.split(r"\W", text[gap.end() : gap.end() + 24].lstrip("\"'“‘("))[0]
    if following in ("http", "https") or ending["word"].lower() in NEVER_LAST:  # a link says nothing alone
        return False
    if ending["closer"] or ending["mark"] not in (".", "?", "!"):
        return following[:1].isupper()
    if ending["mark"] == "." and SHORT_FORMS.fullmatch(ending["word"]):
        return bool(OPENERS.fullmatch(following))
    return True
