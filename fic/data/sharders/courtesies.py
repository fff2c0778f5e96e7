"""Greetings, pleasantries and sign-offs, which tell nothing and so are no turns of their own."""

import re

_GREETING = re.compile(
    r"(?i:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|to whom it may concern)"
    r"(?:, [A-Z]\w{1,30}(?=[.!]))?"
    r"(?: (?:M[rs]s?\.|Dr\.|(?!I\b)[A-Z][\w/'-]{0,30}|there|again|all|everyone|folks|team|support|customer"
    r"|service|sir|or|madam)){0,5}"
    r"(?:[,.!:]{1,3}(?:\s+|$)| - |[ \r]{0,9}\n\s*|$)"
)
_PLEASANTRY = re.compile(
    r"(?:(?:i )?hope (?:you|this|all)\b[\w'’ ]{0,30} well|how are you(?: doing| today)?"
    r"|(?:please,? |(?:can|could) (?:you|someone|anyone) (?:please )?)(?:help|advise|assist)"
    r"(?: me| us)?(?: out)?(?: with (?:this|that))?(?:,? please)?"
    r"|any help (?:is|would be)(?: \w+)? appreciated"
    r"|i(?:'d|’d| would)?(?: \w+)? appreciate (?:it|(?:your|any) \w+)"
    r"|(?:i )?look(?:ing)? forward to (?:hearing from you|your \w+)|sorry (?:to bother you|for the trouble)"
    r"|have a (?:nice|good|great) \w+)[.!?]*",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"(?:(?:many )?thanks|thank you|cheers"
    r"|(?:all the |with )?(?:best|(?:best |kind |warm )?(?:regards|wishes))"
    r"|(?:yours )?(?:sincerely|faithfully)|yours(?: truly)?|sent from my \w+)"
    r"(?: (?:(?:so|very) much|a lot|again|in advance|for (?:your|the|any) (?:help|time|assistance|support)))*"
    r"(?:[,.!\n]+|$)|(?:many )?thanks |(?:--|[–—])\s*",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(r"(?>\s*(?:[A-ZÀ-Þ\d+(|-]\S*|\S*@\S+|of|at|and)(?!\S)){0,12}\s*")
_LONGEST = 200


def without_courtesies(parts: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The greetings, the sentences that say something, and the pleasantries and sign-offs."""
    opening, said, closing = list[str](), list[str](), list[str]()
    signing = False
    for part in parts:
        if greeting := _GREETING.match(part):
            opening.append(greeting[0].strip())
            part = part[greeting.end() :]
        short = len(part) <= _LONGEST
        thanks = _SIGN_OFF.match(part) if short else None
        signing = short and bool(
            (thanks or signing) and _SIGNATURE.fullmatch(part, thanks.end() if thanks else 0)
        )
        if part:
            (closing if signing or (short and _PLEASANTRY.fullmatch(part)) else said).append(part)
    return opening, said, closing
