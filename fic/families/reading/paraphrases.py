"""Other ways to give a fact: as a list or a table, or in other words."""

import calendar
import re
from collections.abc import Iterator
from functools import lru_cache

from fic.families.reading.mentions import Words

_UNITS = (
    "kg kilogram kilo, lb lbs pound, oz ounce, km kilometre kilometer, cm centimetre centimeter, "
    "mm millimetre millimeter, ml millilitre milliliter, ft foot feet, min minute, hr hour, gb gigabyte"
)
_SAME = [
    ["less than", "under", "below", "cheaper than"],
    ["more than", "over", "above", "upwards of"],
    ["centre", "center"],
    ["city centre", "city center", "centre of the city", "center of the city", "heart of the city"],
    ["grey", "gray"],
    *(
        [short, *names, *(f"{name}s" for name in names)]
        for short, *names in map(str.split, _UNITS.split(","))
    ),
]
_LOW_PRICE = ["low price", "low prices", "low priced", "low cost"]
_CHEAP = ["cheap", "cheaply", "inexpensive", "affordable", *_LOW_PRICE]
_DEAR = ["expensive", "pricey", "pricy", "costly", "high price", "high prices", "high priced"]
_BESIDE = ("by", "on", "along", "beside", "next to", "overlooking", "bank of", "banks of")
_ALIKE = [
    _CHEAP,
    _DEAR,
    ["average", "moderate", "medium", "mid"],
    ["riverside", "riverfront", "river side", "riverbank", *(f"{at} the river" for at in _BESIDE)],
    ["city centre", "city center", "town centre", "town center", "centre of town", "downtown"],
]
_DEGREES = {
    ("price|cost", "high"): _DEAR,
    ("price|cost", "low"): _CHEAP,
    ("rating", "high"): ["well rated", "top rated", "excellent rating", "excellent reviews", "great reviews"],
    ("rating", "low"): ["poorly rated", "badly rated", "poor rating", "poor reviews", "bad reviews"],
}
_GUESTS = {"family": "family|families|kids?|child|children|childrens", "pet": "pets?|dogs?"}
_GUESTS |= dict.fromkeys(["kid", "kids", "child", "children"], _GUESTS["family"])
_SUITED = "suitable|suited|good|great|ideal|perfect|appropriate|recommended|meant|intended|best"
_ADULTS = r"adults? only|only (?:\w+ )?for adults|adult oriented|(?<!and )for adults(?!,and)"

_MARKUP = r"[ *_\"']*"
_NOT_KNOWN = re.compile(rf"{_MARKUP}[:|=]{_MARKUP}(?:unknown|n/a|unspecified|not (?:specified|stated|known))")
_REFUSED = re.compile(
    rf"{_MARKUP}(?:[:|=?]{_MARKUP}(?:\n[ *-]*)?(?:no|not|nope|false|none|unavailable|n(?![\w/]))\b"
    rf"|[-–—(]?{_MARKUP}(?:no|false){_MARKUP}(?:$|[\n.,;)|]))|, the answer is no\b|-free\b"
    r"| (?:is |are )?(?:unavailable|not (?:available|allowed|offered|provided|included|permitted|accepted))"
)
_LACKED = re.compile(r"(?<!not )\b(?:far from|anything but|lacks?|lacking|free of|less than)(?: an?| any)? $")


@lru_cache(maxsize=4096)
def restated(field: str, value: str) -> list[str]:
    """The value, and the forms that say exactly the same."""
    forms = [value, *_swapped(value.lower(), _SAME)]
    number = re.fullmatch(r"[$£€]?(\d[\d,]*)(?:\.(\d*?)0*)?", value)
    if number and "version" not in field.lower():
        whole, part = number[1], number[2] or ""
        forms += [f"{whole}.{part.ljust(places, '0')}".rstrip(".") for places in range(4)]
    elif mark := re.fullmatch(r"([\d.]+)(?: out of |/)(5|10)", value):
        forms += [f"{mark[1]}{between}{mark[2]}" for between in (" out of ", "/", " of ", " stars out of ")]
        forms += [f"{mark[1]} star", f"{mark[1]} stars"] * (mark[2] == "5")
    elif span := re.fullmatch(r"[$£€]?([\d.]+) ?(?:[-–]|to) ?[$£€]?([\d.]+)", value):
        forms += [each.format(*span.groups()) for each in ("{}-{}", "{} to {}", "between {} and {}")]
    elif time := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", value):
        hour, half = int(time[1]) % 12 or 12, "p" if int(time[1]) >= 12 else "a"
        clocks = [f"{hour}:{time[2]}", *[str(hour)] * (time[2] == "00")]
        forms += [f"{clock} {half}{dot}m" for clock in clocks for dot in ("", ".")]
    elif date := re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])-0?(\d\d?)", value):
        months = calendar.month_name[int(date[2])], calendar.month_abbr[int(date[2])]
        days = [date[3] + ending for ending in ("", "st", "nd", "rd", "th")]
        orders = ("{0} {1} {2}", "{1} {0} {2}", "{1} of {0} {2}")
        forms += [order.format(month, day, date[1]) for order in orders for month in months for day in days]
    return list(dict.fromkeys(forms))


def alike(field: str, value: str) -> list[str]:
    """Looser forms. They state a true value, but are too vague to show that a reply gives a false one."""
    forms = [form for group in _ALIKE if value.lower() in group for form in group]
    for (fields, degree), words in _DEGREES.items():
        forms += words if value.lower() == degree and re.search(fields, field, re.I) else []
    if re.fullmatch(r"[a-z ]{4,}", value):
        forms.append(re.sub(r"(?<![siuwc])s$", "", value) if value.endswith("s") else f"{value}s")
    return forms


def flag_readings(text: Words, name: str) -> Iterator[bool]:
    """Whether the text says yes or no, at each place where it speaks of a field such as `family friendly`."""
    name = re.sub(r"^(?:is|has|allows|offers) ", "", name)
    *first, last = Words(name).words or [""]
    start = "".join(f"{word} ?" for word in first)
    yes, no = f"{start}{last.removesuffix('s')}s?".replace("wifi", "wi ?fi"), f"{start}(?:un|in){last}"
    if last == "friendly" and first:
        guests = _GUESTS.get(first[-1], f"{first[-1]}s?")
        who, verb = f"(?:the |your )?(?:whole )?(?:{guests})", "(?: are| is)?"
        yes = (
            rf"(?:{guests}) ?(?:friendly|friendliness|oriented)"
            rf"|{who}{verb} (?:\w+ )?(?<!not )(?:welcomed?|allowed)"
            rf"|(?:(?:{_SUITED}) )?(?:(?:place|spot|choice|venue) )?"
            rf"(?:for|to bring|to take) {who}(?! (?:un)?friendl)"
            rf"|(?:welcom(?:es?|ing)(?: to)?|allows?|accepts?|permits?|caters? to|friendly to) {who}"
        )
        no = (
            rf"{who}{verb} (?:not (?:welcomed?|allowed|permitted)|unwelcome|banned|prohibited)"
            rf"|(?:{guests}) (?:unfriendly|free(?=,|$))|(?:unsuitable|inappropriate|bad) for {who}"
            rf"|no (?:{guests})(?=,|$)" + f"|{_ADULTS}" * ("kids" in guests)
        )
    against = text.search(no)
    yield from (text.denied(span) for span in against)
    for span in text.search(yes):
        if not any(span[-1] in other for other in against) and not _NOT_KNOWN.match(text.after(span)):
            yield not (
                text.denied(span) or _LACKED.search(text.before(span)) or _REFUSED.match(text.after(span))
            )


def as_lines(text: str) -> str:
    """The text with ticks as words, and with each cell of a table that has a row of names after its name."""
    text = re.sub("[✓✔✅☑]", " yes ", re.sub("[✗✘❌🚫]", " no ", text))

    def unfolded(table: re.Match[str]) -> str:
        names, *rows = (line.strip().strip("|").split("|") for line in [table[1], *table[2].splitlines()])
        if len(rows) > 1 or re.search(r"(?i)\b(?:value|details?)\b", names[-1]):
            return table[0]
        return "".join(f"{name}: {cell}\n" for name, cell in zip(names, rows[0], strict=False))

    return re.sub(r"(?m)^(\|.*)\n\|[-:| ]+\n((?:\|.*\n?)+)", unfolded, text)


def _swapped(value: str, groups: list[list[str]]) -> Iterator[str]:
    for group in groups:
        # "Over" is "more than" only before an amount.
        amount = r"(?= [$£€]?\d)" * group[0].endswith("than")
        if found := re.search(rf"(?<![a-z])(?:{'|'.join(group)})\b{amount}", value):
            yield from (value.replace(found[0], other) for other in group)
