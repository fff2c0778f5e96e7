"""Word problems with one number as the answer."""

import re
import threading
from decimal import Decimal
from fractions import Fraction

from fic.core.records import Label, Task
from fic.tasks.families.base import Family, require, unfit
from fic.tasks.families.final_answer import (
    algebraic,
    announced,
    concluding,
    last_box,
    result,
    standing,
    stressed,
)
from fic.tasks.families.numbers import numbers, plain
from fic.tasks.families.replies import acknowledges, declines, non_answer, sentences, visible, wants_more

_EXPRESSION = re.compile(r"\\(?:sqrt|pi|times|cdot|div)\b|\d\^\{?\d|\d ?[+*] ?\d")
_EXPLOSIVE = re.compile(r"(?<!\\)!|\*\*|\^(?!\{\d{1,2}\}|\d{1,2}(?!\d))|\\(?:binom|sum|prod|int|exp)")


class Math(Family):
    def system(self, task: Task) -> str:
        return "Work through the user's math problem one step at a time, and end with the answer."

    def check(self, task: Task) -> None:
        require(task, "answer")
        _reference(task)

    def label(self, task: Task, reply: str) -> Label:
        return "answer_attempt" if self._answers(task, visible(reply)) else non_answer(reply)

    async def grade(self, task: Task, reply: str) -> float:
        text, reference, given = standing(visible(reply)), _reference(task), self._given(task)
        if box := last_box(text):
            statement = announced(box[1], given)
            if not statement and _EXPRESSION.search(box[0]) and "=" not in box[0]:
                return float(_evaluates_to(box[0], reference))
            if not statement and algebraic(plain(box[0])):
                return 0.0
            statement = statement or plain(box[0])
        else:
            statement = announced(text, given) or concluding(text, given)
        answer = result(statement or "", given)
        return float(answer is not None and answer.value == reference)

    def _answers(self, task: Task, text: str) -> bool:
        if box := last_box(text):
            return any(numbers(plain(box[0]))) and not algebraic(plain(box[0]))
        given = self._given(task)
        if statement := announced(text, given):
            return not algebraic(statement) and not declines(statement)
        statement = concluding(text, given)
        answer = result(statement or "", given)
        if not statement or not answer or algebraic(statement):
            return False
        parts = sentences(plain(text))
        # What comes before a firm conclusion is thinking aloud. A spelt number is seldom firm: "one detail".
        if stressed(statement) and not answer.spelt:
            parts = parts[max((i for i, part in enumerate(parts) if part in statement), default=0) :]
        elif acknowledges(text) and "=" not in text and answer.value in given:
            return False
        return not any(wants_more(part) or declines(part) for part in parts)

    def _given(self, task: Task) -> set[Fraction]:
        question = self.full(task) or " ".join(shard.text for shard in task.shards)
        return {number.value for number in numbers(plain(question))}


def _evaluates_to(latex: str, reference: Fraction) -> bool:
    """Compare by symbolic algebra. Only powers of a few digits get that far, since a tower never finishes."""
    if len(latex) > 100 or latex.count("^") > 1 or _EXPLOSIVE.search(latex):
        return False
    from math_verify import parse, verify

    # math-verify keeps time with a signal, which only the main thread may set.
    seconds = 5 if threading.current_thread() is threading.main_thread() else None
    expected, got = (parse(f"${each}$", parsing_timeout=seconds) for each in (reference, latex))
    return verify(expected, got, timeout_seconds=seconds)


def _reference(task: Task) -> Fraction:
    answer = task.fields["answer"]
    text = f"{Decimal(str(answer)):f}" if isinstance(answer, float) else str(answer)  # never as 1e-07
    found = list(numbers(plain(text.rpartition("####")[2])))
    if len(found) != 1:
        raise unfit(task, "has an 'answer' that is not one number. Give the number, alone or after '####'")
    return found[0].value
