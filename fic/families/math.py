"""Word problems with one number as the answer."""

from fractions import Fraction

from fic.core.records import Label, Task
from fic.families.base import Family, require, unfit
from fic.families.reading.final_answer import final_answer
from fic.families.reading.replies import non_answer, visible
from fic.families.reading.results import Answer, Question, last_box, sole_number


class Math(Family):
    """The label and the score come from one reading, so a reply that scores is always an attempt."""

    def system(self, task: Task) -> str:
        return "Work through the user's math problem one step at a time, and end with the answer."

    def check(self, task: Task) -> None:
        require(task, "answer")
        _reference(task)

    def label(self, task: Task, reply: str) -> Label:
        return non_answer(reply) if self._answer(task, reply) is None else "answer_attempt"

    async def grade(self, task: Task, reply: str) -> float:
        return float(_reference(task) in (self._answer(task, reply) or ()))

    def agreement(self, task: Task, reply: str, teachers: str) -> float:
        if not (taught := self._answer(task, teachers)):
            return super().agreement(task, reply, teachers)
        return float(any(value in taught for value in self._answer(task, reply) or ()))

    def _answer(self, task: Task, reply: str) -> Answer | None:
        question = "\n".join([*(shard.text for shard in task.shards), self.full(task) or ""])
        return final_answer(visible(reply), Question.of(question))


def _reference(task: Task) -> Fraction:
    text = str(task.fields["answer"]).rpartition("####")[2]
    value = sole_number(box[0] if (box := last_box(text)) else text)
    if value is None:
        raise unfit(
            task, "has an 'answer' that is not one number. Give the number, alone, boxed or after '####'"
        )
    return value
