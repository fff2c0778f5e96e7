"""The form `reply`: the model answers the requests themselves. Its teacher reads the relevant turns alone."""

import random
from collections.abc import Iterable, Iterator

from fic.conversation.users import ScriptedUser
from fic.core.counts import Count
from fic.core.protocols import Episode
from fic.core.records import Message, Reply, Transcript, Turn, Verdict, user
from fic.families.reading.mentions import Words
from fic.families.reading.replies import visible
from fic.suites.base import Item, final_score
from fic.suites.pivot.topics import relevant_turns


def requests(turns: list[Item]) -> list[Turn]:
    def details(some: list[Item]) -> list[str]:
        return [detail for turn in some for detail in turn.get("details", ())]

    made = []
    for place, turn in enumerate(turns):
        own = [*(turns[number - 1] for number in relevant_turns(turns, place)), turn]
        stale = [each for each in turns[:place] if each not in own]
        alone = user(" ".join(each["text"] for each in own))
        notes = {"wanted": details(own), "stale": details(stale)}
        made.append(Turn(user(turn["text"]), [alone], place > 0, notes=notes))
    return made


def logged(turns: list[Item], seed: int) -> Episode:
    """One reply after the logged history. The turns lean on the logged replies, so the teacher has those."""

    def history(numbers: Iterable[int]) -> list[Message]:
        said = (turns[number - 1] for number in numbers)
        return [message for turn in said for message in (user(turn["text"]), Reply(turn["reply"]).message())]

    # Before the first pivot, the teacher would read just what the student does.
    places = [place for place in range(1, len(turns)) if len(relevant_turns(turns, place)) < place]
    place = random.Random(seed).choice(places or [len(turns) - 1])
    message = user(turns[place]["text"])
    turn = Turn(message, [*history(relevant_turns(turns, place)), message], learn=True)
    return Episode("", lambda _: ScriptedUser([turn]), history(range(1, place + 1)))


async def grade(transcript: Transcript) -> Verdict:
    """The share of the request's details that the reply states, or 0 if it has one of another request's."""
    last = transcript.exchanges[-1]
    words, notes = Words(visible(last.reply.text)), last.turn.notes
    stated = sum(bool(words.find(detail)) for detail in notes["wanted"]) / len(notes["wanted"])
    carried = any(words.find(detail) for detail in notes["stale"])
    return Verdict("answer_attempt", 0.0 if carried else stated, {"stated": stated, "carried": carried})


def count(turns: list[Item], transcript: Transcript) -> Iterator[tuple[int, Count]]:
    last, place = transcript.exchanges[-1], len(turns) - 1
    read = last.verdict.notes if last.verdict and last.turn.complete else {}
    yield place, Count("score", final_score(transcript))
    yield place, Count("stale_reply", read.get("carried", False))
    yield place, Count("omission_rate", 1 - read.get("stated", 0))
