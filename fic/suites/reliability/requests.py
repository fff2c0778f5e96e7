"""The requests that change a conversation's topic: built in, or from a file."""

from dataclasses import dataclass

from fic.core.errors import FicError
from fic.data.readers.records import Located, unpacked
from fic.data.readers.schema import filled
from fic.suites.banks import bank, part


@dataclass(frozen=True)
class Request:
    text: str
    about: str
    """A reply that shares no word with this has not answered it."""


def built_in_requests(split: str) -> list[Request]:
    makings = bank(__package__, "requests")
    return [
        Request(wording.format(topic=topic), topic)
        for topic in part(makings["topics"], split)
        for wording in part(makings["wordings"], split)
    ]


def read_requests(records: list[Located]) -> list[Request]:
    """Under `question`; IFEval's `prompt`; or Self-Instruct's and Alpaca's `instruction` with its input."""
    requests = []
    for where, given in records:
        record = filled(given)
        text = record.get("question") or record.get("prompt") or record.get("instruction")
        if not isinstance(text, str):
            raise FicError(
                f"{where} has no text under 'question', 'prompt' or 'instruction'; it has "
                f"{', '.join(record) or 'no values'}. Set `question` to the column that holds the request."
            )
        match unpacked(where, "instances", record.get("instances")) or [record]:
            case [{"input": str(more)}, *_]:
                text = f"{text.strip()}\n\n{more}"
        requests.append(Request(text.strip(), text.strip()))
    return requests
