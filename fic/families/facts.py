"""Writing a text that states a record's facts."""

import re
from collections.abc import Iterable
from typing import Any

from fic.core.records import Task
from fic.families.base import Family, require, unfit
from fic.families.reading.mentions import Words
from fic.families.reading.paraphrases import alike, as_lines, flag_readings, restated
from fic.families.reading.replies import visible

FLAGS = {"yes": True, "true": True, "no": False, "false": False}

# These say nothing until a neighbouring word shows which field they describe.
_DEGREES = {"high", "low", "average", "moderate", "medium", "mid"}
_ADVERBS = {"highly": "high", "lowly": "low", "averagely": "average", "moderately": "moderate"}
_NAMES = {"cost": "pric", "review": "rat"}
"""Stems that stand for a stem of a field's name."""
_LABEL = re.compile(r"""([a-z][a-z _-]*)[*"' ]*(?:[:|=—–]| - )[*"' ]*(?:(?:very|quite|fairly|rather) )?$""")


class Facts(Family):
    def check(self, task: Task) -> None:
        require(task, "facts")
        facts, alternatives = task.fields["facts"], task.fields.get("alternatives") or {}
        if not isinstance(facts, dict) or not all(Words(str(value)).words for value in _facts(task).values()):
            raise unfit(task, 'has \'facts\' that do not map each field to a value. Write {"town": "Leeds"}')
        if not isinstance(alternatives, dict) or not all(
            isinstance(values or [], list) for values in alternatives.values()
        ):
            raise unfit(task, "has 'alternatives' that do not map each field to a list of values")

    async def grade(self, task: Task, reply: str) -> float:
        if self.label(task, reply) != "answer_attempt":
            return 0.0
        text, facts = Words(as_lines(visible(reply))), _facts(task)
        alternatives = task.fields.get("alternatives") or {}
        fields = [*facts, *alternatives]
        rivals = {field: [str(each) for each in alternatives.get(field) or []] for field in facts}
        true = {
            field: _mentions(text, field, _true_forms(field, value, rivals[field]), fields)
            for field, value in facts.items()
            if value.lower() not in FLAGS
        }
        covered = {
            (start, stop)
            for spans in true.values()
            for span in spans
            for start in span
            for stop in range(start + 1, span.stop + 1)
        }
        net = 0
        for field, value in facts.items():
            if field in true:
                agrees = [not text.denied(span) for span in true[field]]
            else:
                agrees = [said == FLAGS[value.lower()] for said in flag_readings(text, _spaced(field))]
            rival = field in true and any(
                (span.start, span.stop) not in covered and not text.denied(span)
                for other in rivals[field]
                for span in _mentions(text, field, restated(field, other), fields)
            )
            net += any(agrees) - (rival or not all(agrees))
        return max(0, net) / max(1, len(facts))


def _facts(task: Task) -> dict[str, str]:
    # Columnar files give every record every field, with nulls for those that it lacks.
    facts: dict[str, Any] = task.fields["facts"]
    return {field: str(value) for field, value in facts.items() if value is not None}


def _true_forms(field: str, value: str, rivals: list[str]) -> list[str]:
    taken = {rival.lower() for rival in rivals}
    return [*restated(field, value), *(form for form in alike(field, value) if form not in taken)]


def _mentions(text: Words, field: str, forms: list[str], fields: Iterable[str]) -> list[range]:
    """Where the text gives a value for this field, in any of its forms."""
    spans = []
    for form in forms:
        if form.lower() in _DEGREES:
            spans += [span for span in text.find(form, _ADVERBS) if _described(text, span, fields) == field]
        else:
            spans += text.find(form)
    # The 5 of "3 out of 5 stars" is the scale, and not a mark.
    return [
        span for span in spans if not (len(span) > 1 and re.search(r"\d(?: out of |/)$", text.before(span)))
    ]


def _described(text: Words, span: range, fields: Iterable[str]) -> str | None:
    """The field whose name labels a word of degree, or else stands nearest to it."""
    stems = {_stem(word): field for field in fields for word in _spaced(field).split()}
    stems |= {_stem(_spaced(field).replace(" ", "")): field for field in fields}
    stems = {other: stems[stem] for other, stem in _NAMES.items() if stem in stems} | stems
    label = _LABEL.search(text.before(span))
    words = [*text.around(span.start), *(re.findall("[a-z]+", label[1])[:-4:-1] if label else [])]
    return next((stems[stem] for stem in map(_stem, words) if stem in stems), None)


def _spaced(field: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", field).lower()


def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(?:ings?|e[ds]?|s)$", "", word)
