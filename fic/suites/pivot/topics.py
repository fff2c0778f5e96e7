"""What follows from the topic of each turn. A place counts from 0, and a turn's number from 1."""

from fic.suites.base import Item


def is_pivot(turns: list[Item], place: int) -> bool:
    return place > 0 and turns[place]["topic"] != turns[place - 1]["topic"]


def relevant_turns(turns: list[Item], place: int) -> list[int]:
    """The numbers of the earlier turns on the same topic, which a pivot may come back to."""
    return [number for number, turn in enumerate(turns[:place], 1) if turn["topic"] == turns[place]["topic"]]


def position(turns: list[Item], place: int) -> int | None:
    """The number of the latest pivot up to this turn, or else of the first one."""
    pivots = [at for at in range(len(turns)) if is_pivot(turns, at)]
    return max((at for at in pivots if at <= place), default=pivots[0]) + 1 if pivots else None
