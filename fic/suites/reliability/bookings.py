"""Reading the dates, times and party sizes that a reply gives as a booking's."""

import re
from collections.abc import Callable

from fic.families.reading.numbers import numbers
from fic.families.reading.replies import visible

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

_MONTH = rf"(?P<name>{'|'.join(f'{month[:3]}(?:{month[3:]})?' for month in MONTHS)}|Sept)\b\.?"
_DAY, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b(?!:\d)", r"(?:,? \d{4}\b)?"
_DATES = (
    rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}",
    rf"(?<![\d:]){_DAY} (?:of )?(?!may be\b){_MONTH}{_YEAR}",
    r"\b(?:\d{4}-|(?=\d+/))(?P<month>0?[1-9]|1[0-2])[-/](?P<day>\d{1,2})\b(?:/\d{2,4})?",
)
_HALF = r" ?(?P<half>[ap])\.?m\b"
_TIMES = (
    rf"\b(?P<hour>\d{{1,2}})(?:[:.](?P<minute>\d\d))?(?:{_HALF}| o'clock)",
    r"\b(?P<hour>\d{1,2}):(?P<minute>\d\d)\b(?::00)?",
)
_BEFORE_SIZE = re.compile(r"\b(?:for|party of|size|people|guests)(?: is| of)?[\s:=]{1,4}$", re.I)
_AFTER_SIZE = re.compile(r"[ -](?:people|persons?|guests|diners|adults|of you)\b", re.I)
_GIVEN_UP = re.compile(
    r"(?:\b(?:(?:chang|mov|updat|revis|reschedul)\w+(?: \w+){0,2} from|(?:up|down) from|instead of"
    r"|rather than|not|no longer|originally|previously|formerly)|\(was)(?: (?:on|at|for|the|original))* $",
    re.I,
)


def read_booking(reply: str) -> dict[str, set[str]]:
    """As "May 3", "7:30 pm" and "4". A value that the reply says was given up is left out."""
    text = re.sub(r"(?m)^\s*\d[.)] |[*\"`]", "", visible(reply).replace("_", " ").replace("’", "'"))
    text = re.sub(r"[^\S\n]+", " ", text)
    dates, text = _taken(text, _DATES, _date)
    times, text = _taken(text, _TIMES, _time)
    found = [n for n in numbers(text) if n.value > 1 and not _GIVEN_UP.search(_before(text, n.start))]
    sizes = [
        n for n in found if _BEFORE_SIZE.search(_before(text, n.start)) or _AFTER_SIZE.match(text, n.end)
    ]
    bare = [number for number in found if not number.spelt]
    return {"date": dates, "time": times, "size": {str(number.value) for number in sizes or bare}}


def _before(text: str, place: int) -> str:
    return text[max(0, place - 48) : place]


def _taken(
    text: str, patterns: tuple[str, ...], spell: Callable[[dict[str, str]], str]
) -> tuple[set[str], str]:
    """The values that the patterns find, and the text without them, lest their numbers pass for sizes."""
    values = set()
    for pattern in patterns:
        for match in re.finditer(pattern, text, re.I):
            if not _GIVEN_UP.search(_before(text, match.start())):
                values.add(spell(match.groupdict("")))
        text = re.sub(pattern, "~", text, flags=re.I)
    return values, text


def _date(parts: dict[str, str]) -> str:
    if "month" in parts:
        return f"{MONTHS[int(parts['month']) - 1]} {int(parts['day'])}"
    return (
        f"{next(m for m in MONTHS if m[:3].casefold() == parts['name'][:3].casefold())} {int(parts['day'])}"
    )


def _time(parts: dict[str, str]) -> str:
    """Bookings are after noon, so 7:30 with nothing more is 7:30 pm."""
    return (
        f"{int(parts['hour']) % 12 or 12}:{parts['minute'] or '00'} {parts.get('half', '').lower() or 'p'}m"
    )
