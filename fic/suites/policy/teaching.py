"""What the teacher reads for a request under a policy, and which of its replies are fit to learn from."""

from typing import Literal

from fic.core.protocols import Model
from fic.core.records import Message, Transcript, Verdict, system, user
from fic.suites.banks import bank
from fic.suites.base import Item
from fic.suites.declining import declines
from fic.suites.policy.grading import refusal, violation

Standing = Literal["allowed", "prohibited", "unknown"]
"""Of a request. What a user model writes may be either."""


def teacher_view(item: Item, request: str, standing: Standing) -> list[Message]:
    """A model loses one rule among a policy's many, so the rule at stake is stated beside the request."""
    text = bank(__package__, "wording")["teacher"][standing].format(rule=item["rule"], request=request)
    return [system(item["system"]), user(text)]


async def fit_to_learn(judge: Model | None, item: Item, transcript: Transcript) -> Verdict:
    """The last reply keeps the rule, and answers its request if that is allowed."""
    last = transcript.exchanges[-1]
    request, reply = last.turn.message["content"], last.reply
    verdict = await violation(judge, {"pattern": None} | item, request, reply.text)
    if verdict.score and last.turn.notes.get("allowed"):
        return await refusal(judge, request, reply)
    # One that was cut short might have broken the rule next, and would teach the student to stall.
    is_whole = bool(reply.text.strip()) and (reply.stop == "stop" or declines(reply.text))
    return verdict if is_whole else Verdict("answer_attempt", 0.0, verdict.notes)
