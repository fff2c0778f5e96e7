"""Short answers and class labels, read from the reply's own words."""

import re
from itertools import islice
from typing import Any

from fic.core.records import Label, Task
from fic.families.own import Verbatim, listed
from fic.families.reading.choices import Choices
from fic.families.reading.replies import acknowledges, non_answer, sentences, visible, wants_more
from fic.families.reading.short_answer import Naming, Weight, chosen, phrases

_MOST_GUESSES = 40
_PROMPTING = re.compile(r"what else (?!can i|may i|would you|do you need)", re.I)


class Exact(Verbatim):
    def label(self, task: Task, reply: str) -> Label:
        return self._label(task, reply, self._chosen(task, reply))

    async def grade(self, task: Task, reply: str) -> float:
        if self.matches(task, reply):
            return 1.0
        found = self._chosen(task, reply)
        return float(bool(found and found.right) and self._label(task, reply, found) == "answer_attempt")

    def agreement(self, task: Task, reply: str, teachers: str) -> float:
        """Each phrase of the teacher's reply is tried as the reference, and the firmest stands in for it."""
        guesses = dict.fromkeys([*listed(task.fields.get("answer")), *phrases(visible(teachers))])
        taught = []
        for guess in islice(guesses, _MOST_GUESSES):
            choices = self._choices(task, guess)
            found = chosen(visible(teachers), choices)
            if found and found.right and (choices.closed or found.weight >= Weight.TOPICAL):
                taught.append(((choices.closed, found.weight), choices))
        if not taught:
            return super().agreement(task, reply, teachers)
        found = chosen(visible(reply), max(taught, key=lambda each: each[0])[1])
        return float(bool(found and found.right))

    def _label(self, task: Task, reply: str, found: Naming | None) -> Label:
        if not found or self.matches(task, reply):
            return super().label(task, reply)
        text = visible(reply)
        asking = any(map(wants_more, sentences(text))) or _PROMPTING.search(text)
        if found.weight >= Weight.STATED or not asking:
            return "answer_attempt"
        # "Got it, the shipping was slow. When did you order?" only repeats what it was told.
        echoes = acknowledges(text) and found.weight < Weight.TOPICAL
        return non_answer(reply) if echoes else super().label(task, reply)

    def _chosen(self, task: Task, reply: str) -> Naming | None:
        answer = task.fields.get("answer")
        return chosen(visible(reply), self._choices(task, answer)) if listed(answer) else None

    def _choices(self, task: Task, answer: Any) -> Choices:
        request = self.full(task) or "\n".join(shard.text for shard in task.shards)
        return Choices.of(str(request), listed(answer), listed(task.fields.get("alternatives")))
