"""A verdict on each reply to a task."""

import json

from fic.conversation.users import Brief
from fic.core.protocols import Grader
from fic.core.records import Reply, Transcript, Verdict


def answer_text(reply: Reply) -> str:
    """What a family reads: the reply's tool calls as JSON if it made any, else its text."""
    return json.dumps([call["function"] for call in reply.tool_calls]) if reply.tool_calls else reply.text


def task_grader(brief: Brief) -> Grader:
    async def grade(transcript: Transcript) -> Verdict:
        text = answer_text(transcript.exchanges[-1].reply)
        label = brief.family.label(brief.task, text) if text.strip() else "missing"
        if label != "answer_attempt":
            return Verdict(label)
        return Verdict(label, await brief.family.grade(brief.task, text))

    return grade
