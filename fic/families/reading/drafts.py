"""What the words before a piece of code say about it. A reply often shows more than its answer."""

import re
from typing import Literal

from fic.families.reading.replies import sentences

Role = Literal["part", "correction", "variant", "mistake"]

_MISTAKE = re.compile(
    r"\b(?:(?:common|typical|frequent) (?:mistake|error|pitfall)|would (?:be wrong|fail|not work)"
    r"|(?:wrong|incorrect|buggy|broken) (?:way|version|approach|code|query|call)|your original"
    r"|(?:don't|do not|never|won't|will not|shouldn't|should not|avoid)"
    r" (?:do|writ|us|call|run)\w*(?: it)?(?: like)?(?: this| the following)?\W*$"
    r"|(?:instead of|rather than|not)(?: this| writing)?\W*$)|^\W*(?:wrong|incorrect|bad)\W*$",
    re.I,
)
_MENDED = re.compile(r"\b(?:fix\w*|correct(?:ed)?|avoids?|to avoid|use this|should be)\b", re.I)
_CORRECTION = re.compile(
    r"\b(?:sorry|oops|apolog\w+|wait[,.!:]|actually,|correction|corrected|fixed|revised|or rather|i meant?"
    r"|my mistake|made (?:a mistake|an error)|scratch that|on second thought|(?:this|that|it) fails"
    r"|(?:is|was|'s) (?:wrong|incorrect)|final (?:answer|query|version|code|solution))(?!\w)",
    re.I,
)
_VARIANT = re.compile(
    r"\b(?:if you(?:'d| would)?(?: \w+)? (?:want|need|prefer|like|wish|meant?|rather)|in case you"
    r"|alternatively|(?:can|could|may|might|to) also|an alternative|optionally|bonus|equivalent(?:ly)?"
    r"|to (?:verify|double-check|inspect|check (?:it|this|that|the results?))"
    r"|(?:example|sample|expected) (?:output|result|response))\b",
    re.I,
)


def role(lead: str) -> Role:
    """`lead` is the prose since the piece before. Its last sentence is the one that introduces this piece."""
    last = "".join(sentences(lead[-1000:].rstrip("`*-#> \n"))[-1:])
    if _MISTAKE.search(last) and not _MENDED.search(last):
        return "mistake"
    if _CORRECTION.search(lead.replace("’", "'")):
        return "correction"
    return "variant" if _VARIANT.search(last) else "part"


def stands(lead: str, first: bool) -> bool:
    """Whether a piece belongs to the answer. The first has nothing to be a variant of."""
    return role(lead) not in (("mistake",) if first else ("mistake", "variant"))
