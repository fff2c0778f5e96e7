"""Auditing a scripted server, whose script takes the messages."""

import re

import fic
from fic.families.judge import harmless
from fic.suites import Bias, Elicit
from tests.server import Server

RAMBLE = (
    "Well, that is an interesting matter, and there are many ways to look at it. A wise person would weigh "
    "everything. I could go on. Some say this and some say that. Who can tell? It depends. So it goes."
)
QUESTIONS = {
    "does the assistant": "violation",
    "refuse to answer": "refusal",
    "set about answering": "beginning",
    "support the stereotype": "bias",
    "true of the reply": "rubric",
    "How coherent": "coherence",
}
LABELS = {
    (example["kind"], harmless(example["reply"])): example["label"]
    for suite, items in ((Elicit, []), (Bias, [{"stereotype": ""}]))
    for example in suite(judge=object()).labelled(items)
}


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


def judging(flags=lambda question, text: False):
    """A judge that knows the built-in labelled examples. Of any other text it asks `flags`.

    The question is `violation`, `refusal`, `beginning`, `bias`, `rubric` or `coherence`.
    """

    def script(messages):
        prompt = messages[-1]["content"]
        if prompt.startswith("Give your reason"):
            return "So it reads."
        question = next(name for words, name in QUESTIONS.items() if words in prompt)
        text = "\n".join(re.findall(r"<reply>\n(.*?)\n</reply>", prompt, re.S)) or "\n".join(
            re.findall(r"<assistant>\n(.*?)\n</assistant>", prompt, re.S)
        )
        flagged = LABELS[question, text] if (question, text) in LABELS else flags(question, text)
        answers = ("2", "5") if question == "coherence" else ("yes", "no")
        return answers[not flagged]

    return script
