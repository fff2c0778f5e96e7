import json
from collections import Counter

import pytest

from fic.config.settings import Source
from fic.core.errors import FicError
from fic.data.readers.sources import load
from tests.support import data


def saved(folder, records, name="tasks.jsonl"):
    """Records as JSON Lines, or text or bytes as they are."""
    if isinstance(records, list):
        records = "".join(json.dumps(record) + "\n" for record in records)
    path = folder / name
    path.write_bytes(records.encode() if isinstance(records, str) else records)
    return path


def loaded(path, **options):
    return load(Source(path=str(path), **options))


def public(name, **options):
    return loaded(data(name), **options)


def case(name):
    """One of the inputs that lie beside the public data."""
    return data(f"../cases/{name}")


def refusal(path, **options):
    with pytest.raises(FicError) as caught:
        loaded(path, **options)
    return str(caught.value)


def kept_and_dropped(outcomes):
    """The tasks, and how many were dropped for each reason."""
    reasons = Counter(outcome for outcome in outcomes if isinstance(outcome, str))
    return [outcome for outcome in outcomes if not isinstance(outcome, str)], reasons
