"""A logged conversation as an item: its history stays as logged, and the model writes one reply."""

from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

from fic.conversation.loop import Player
from fic.conversation.users import ScriptedUser
from fic.core.protocols import Episode
from fic.core.records import Message, Task, Transcript, Turn, user
from fic.data.items import Form, Item, Trial
from fic.families.base import Family
from fic.families.logs import preference, reply_measures
from fic.models.named import Measured

if TYPE_CHECKING:
    from fic.models.divergences import Divergence


def log_episode(task: Task, single_turn: bool = False) -> Episode:
    """The teacher reads the system prompt, the user's turns as one request, and the use of tools."""
    history = task.fields["history"]
    view = [
        *(message for message in history if message["role"] == "system"),
        user(task.fields["question"]),
        *(
            message if message["role"] == "tool" else {**message, "content": ""}
            for message in history
            if message["role"] == "tool" or message.get("tool_calls")
        ),
    ]
    *opening, last = view if single_turn else history
    turn = Turn(last, view, learn=True)
    return Episode(task.task_id, lambda _: ScriptedUser([turn]), opening, task.fields["tools"])


@dataclass(frozen=True)
class LogItem(Item):
    family: Family
    """`chat`, which has the judge."""
    divergence: "Divergence | None" = None
    settings: str = ""
    needs_teacher = True

    def episode(self, seed: int) -> Episode:
        return log_episode(self.task)

    def forms(self, stage: str) -> list[Form]:
        return [Form("multi_turn")]

    def dev_forms(self) -> list[Form]:
        return [Form("multi_turn"), Form("full")]

    def protocol(self, form: Form) -> str:
        return self.settings

    async def trial(self, form: Form, seed: int, play: Player) -> Trial:
        return Trial(await play(log_episode(self.task, single_turn=form.view == "full"), seed))

    @property
    def is_graded(self) -> bool:
        return False

    def agreement(self, reply: str, teachers: str) -> float:
        return self.family.agreement(self.task, reply, teachers)

    async def measures(self, played: Transcript, model: Measured, base: Message | None) -> dict[str, float]:
        reply = played.exchanges[-1].reply.message()
        measures = reply_measures(self.task, reply)
        if logged := (self.task.fields.get("logged_reply") or {}).get("content"):
            measures["logged_agreement"] = self.agreement(reply["content"] or "", logged)
        for found in filter(None, model.divergences(played, self.divergence) if self.divergence else ()):
            measures["divergence"] = fmean(value for _, value in found.tokens)
        if self.family.judge and base:
            measures["preference"] = await preference(self.family.judge, self.task, reply, base)
        return measures
