"""A regular expression that someone else wrote, and that must not hang a run."""

import regex

from fic.core.errors import Fault, FicError
from fic.families.reading.replies import visible

SECONDS = 2.0


def _compiled(pattern: str) -> regex.Pattern[str]:
    # A block of YAML ends in a line break that its writer did not mean.
    return regex.compile(pattern.rstrip("\n"))


def check_pattern(where: str, pattern: str) -> None:
    """Raise `FicError` unless the pattern can tell replies apart. `where` names its file and key."""
    if "\b" in pattern:
        raise FicError(
            rf"{where} holds a backspace, which is what \b means in double quotes. "
            r"Use single quotes, or in JSON \\b."
        )
    try:
        compiled = _compiled(pattern)
    except (regex.error, RecursionError, ValueError) as error:
        raise FicError(f"{where} is no regular expression: {error}. Mend it.") from None
    if compiled.search(""):
        raise FicError(f"{where} matches even an empty reply. Let it match only what is to be found.")


def matches(pattern: str, reply: str) -> bool:
    """Whether it is found anywhere in what the reply shows. Raises `Fault` if that takes too long."""
    try:
        return bool(_compiled(pattern).search(visible(reply), timeout=SECONDS))
    except TimeoutError:
        raise Fault(f"the pattern {pattern!r} took over {SECONDS:g} s on a reply; simplify it") from None
