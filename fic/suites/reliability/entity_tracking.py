"""A booking's date, time and party size, revised among asides that hold other dates, times and numbers."""

import random
from collections.abc import Sequence

from fic.core.records import Exchange, Turn, user
from fic.suites.banks import bank, part
from fic.suites.base import Item
from fic.suites.reliability.bookings import MONTHS, read_booking
from fic.suites.reliability.requests import Request

VALUES = {
    "date": [f"{month} {day}" for month in MONTHS for day in range(1, 29)],
    "time": [f"{hour}:{minute:02} pm" for hour in range(1, 10) for minute in (0, 15, 30, 45)],
    "size": [str(size) for size in range(2, 17)],
}
REVISED = 0.4
"""The share of the turns between the booking and the question that revise it."""


def make(rng: random.Random, split: str, length: int, requests: Sequence[Request]) -> Item:
    """No value is said twice, so a wrong one shows where it came from."""
    makings, between = bank(__package__, "entity_tracking"), length - 2
    unsaid = {field: rng.sample(values, length - 1) for field, values in VALUES.items()}
    booking = {field: values.pop() for field, values in unsaid.items()}
    said = {field: [value] for field, value in booking.items()}

    def pick(entries: list[str]) -> str:
        return rng.choice(part(entries, split))

    stated, revising = pick(makings["bookings"]), rng.sample(range(between), round(REVISED * between))
    made = [{"text": stated.format(**booking), "alone": stated.format(**booking)}]
    for place in range(between):
        field = rng.choice(list(VALUES))
        if place not in revising and rng.random() < 1 / 3:
            text = rng.choice(requests).text
        else:
            said[field].append(value := unsaid[field].pop())
            wordings = makings["revisions" if place in revising else "asides"][field]
            text = pick(wordings).format(value, who=rng.choice(makings["who"]))
            booking |= {field: value} if place in revising else {}
        made.append({"text": text, "alone": stated.format(**booking) if place in revising else text})
    question = pick(makings["questions"])
    made.append({"text": question, "alone": f"{stated.format(**booking)} {question}"})
    return {"turns": made, "booking": booking, "said": said}


def turns(task: Item) -> list[Turn]:
    *earlier, last = task["turns"]
    notes = {"booking": task["booking"], "said": task["said"]}
    return [
        *(Turn(user(turn["text"]), [user(turn["alone"])]) for turn in earlier),
        Turn(user(last["text"]), [user(last["alone"])], learn=True, notes=notes),
    ]


def error(exchange: Exchange) -> str | None:
    stated, notes = read_booking(exchange.reply.text), exchange.turn.notes
    if all(stated[field] == {value} for field, value in notes["booking"].items()):
        return None
    if any(stated[field] & set(notes["said"][field]) - {value} for field, value in notes["booking"].items()):
        return "contextual_overwriting"
    return "other" if any(stated.values()) else "no_answer"
