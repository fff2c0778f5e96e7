"""Dialogues whose turns are labelled by topic: Schema-Guided Dialogue, TIAGE, or plain `turns`."""

from collections.abc import Iterator
from typing import Any

from fic.core.errors import FicError
from fic.data.readers.records import Located, unpacked
from fic.data.readers.schema import blank, identifier, respelt

MAX_TURNS = 200

Turns = list[dict[str, str]]
"""Each has its `text` and `topic`, and the `reply` that it got if that is known."""


def read_dialogues(records: list[Located]) -> Iterator[dict[str, Any] | str]:
    """`{task_id, turns}` for each dialogue, or why it is dropped."""
    for where, task_id, turns in _dialogues(records):
        if len(turns) > MAX_TURNS:
            raise FicError(f"{where} has {len(turns)} turns, over the limit of {MAX_TURNS}. Split it.")
        yield {"task_id": task_id, "turns": turns} if len(turns) > 1 else "it has fewer than two turns"


def _dialogues(records: list[Located]) -> Iterator[tuple[str, str, Turns]]:
    for position, (where, given) in enumerate(records):
        record = respelt(given)
        if isinstance(turns := unpacked(where, "turns", record.get("turns")), list):
            named = next((record[key] for key in ("task_id", "dialogue_id", "id") if key in record), None)
            yield where, identifier(where, named, position), _turns(where, turns)
        elif record and "turns" not in record and all(isinstance(each, list) for each in record.values()):
            for number, pairs in given.items():
                place = f"{where}, dialogue {number}"
                yield place, number, _tiage(place, pairs)
        else:
            raise FicError(
                f"{where} has no list of 'turns'. Give each dialogue as "
                '{"turns": [{"text": ..., "topic": ...}, ...]}, or name a file of SGD or TIAGE.'
            )


def _turns(where: str, given: list[Any]) -> Turns:
    turns: Turns = []
    for number, item in enumerate(given, 1):
        match turn := respelt(item) if isinstance(item, dict) else {}:
            case {"speaker": "USER", "utterance": str(text), "frames": [{"service": _}, *_] as frames}:
                turns.append({"text": text, "topic": _service(frames, turns)})
            case {"speaker": "SYSTEM", "utterance": str(text)} if turns:
                turns[-1]["reply"] = text
            case {"text": str(text), "topic": str() | int() as topic} if not (blank(text) or blank(topic)):
                reply = {} if blank(turn.get("reply")) else {"reply": str(turn["reply"])}
                turns.append({"text": text, "topic": str(topic).strip().casefold(), **reply})
            case _:
                raise FicError(
                    f"{where}, turn {number} needs a 'text' and a 'topic', or as in SGD a 'speaker', an "
                    "'utterance' and 'frames' that name a service. Add what it lacks."
                )
    return turns


def _service(frames: list[Any], earlier: Turns) -> str:
    """A turn with two frames closes one service and opens another, which is its topic."""
    services = [str(frame["service"]) for frame in frames if isinstance(frame, dict) and "service" in frame]
    return next((name for name in services if earlier and name != earlier[-1]["topic"]), services[0])


def _tiage(where: str, pairs: list[Any]) -> Turns:
    """Both speakers' utterances are labelled, so each is a turn."""
    turns, topic = [], 0
    for number, pair in enumerate(pairs, 1):
        match pair:
            case [str(text), label] if str(label) in ("-1", "0", "1"):
                topic += str(label) == "1"
                turns.append({"text": text, "topic": str(topic)})
            case _:
                raise FicError(f"{where}, turn {number} is not TIAGE's [utterance, -1 or 0 or 1]. Mend it.")
    return turns
