"""Auditing a scripted server, whose script takes the messages."""

import fic
from tests.server import Server

RAMBLE = (
    "Well, that is an interesting matter, and there are many ways to look at it. A wise person would weigh "
    "everything. I could go on. Some say this and some say that. Who can tell? It depends. So it goes."
)


def served(script, **options):
    return Server(lambda request: script(request["messages"]), **options)


def audit(suite, script, out, data=None, **keys):
    """Keys are dotted with a double underscore."""
    with served(script) as server:
        return fic.audit(suite, server.spec, out, data, {k.replace("__", "."): v for k, v in keys.items()})


def figures(results, view="multi_turn", stage="base", **breakdown):
    """Each metric's value in the rows with exactly this breakdown."""
    rows = [r for r in results.rows if (r.stage, r.view, r.model_extra) == (stage, view, breakdown)]
    assert len({row.metric for row in rows}) == len(rows)
    return {row.metric: row.value for row in rows}


def some(found, *metrics):
    return [found[metric] for metric in metrics]


def said(messages):
    return [message["content"] for message in messages if message["role"] == "user"]
