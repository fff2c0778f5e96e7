"""Word problems with one number as the answer."""

from fractions import Fraction

from fic.core.records import Label, Task
from fic.tasks.families.base import Family, require, unfit
from fic.tasks.families.final_answer import announced, concluding, last_box, result
from fic.tasks.families.numbers import numbers, plain
from fic.tasks.families.replies import asks, declines, non_answer, sentences, visible


class Math(Family):
    def system(self, task: Task) -> str:
        return "Work through the user's math problem one step at a time, and end with the answer."

    def check(self, task: Task) -> None:
        require(task, "answer")
        _reference(task)

    def label(self, task: Task, reply: str) -> Label:
        text = visible(reply)
        if last_box(text) or announced(text):
            return "answer_attempt"
        if concluding(text) and not any(asks(s) or declines(s) for s in sentences(text)):
            return "answer_attempt"
        return non_answer(text)

    async def grade(self, task: Task, reply: str) -> float:
        text = visible(reply)
        box = last_box(text)
        statement = (announced(box[1]) or plain(box[0])) if box else (announced(text) or concluding(text))
        given = {number.value for number in numbers(plain(self.full(task) or ""))}
        answer = result(statement or "", given)
        return float(answer is not None and answer.value == _reference(task))


def _reference(task: Task) -> Fraction:
    found = list(numbers(plain(str(task.fields["answer"]).rpartition("####")[2])))
    if len(found) != 1:
        raise unfit(task, "has an 'answer' that is not one number. Give the number, alone or after '####'")
    return found[0].value
