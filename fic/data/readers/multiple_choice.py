"""Multiple-choice files in their usual layouts, as questions with one right option and some wrong ones."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from fic.core.errors import FicError
from fic.data.readers.records import Located, unpacked
from fic.data.readers.schema import blank, filled, identifier

MAX_OPTIONS = 25
"""They are shown by letter, and "None of the above" needs one too."""

ANSWER_KEYS = (
    "answer_idx",
    "answer_index",
    "answer_key",
    "cop",
    "answer",
    "correct_answer",
    "correct",
    "label",
)
_OPTION_KEY = re.compile(
    r"(?:op|option_?|choice_?|ans|answer_)?([a-z])|(?:option_?|choice_?|ans|answer_?)(\d+)"
)
_ABOUT_OTHERS = re.compile(
    r"\b(?:all|none|any|both|either|neither|some)(?: of)?(?: the)? (?:above|these|following|three)\W*$"
    r"|^(?:all|none|both|neither)(?: (?:are )?(?:true|false|correct))?\W*$"
    r"|^(?:both|either) (?:options? )?\W?[a-e1-5]\W*(?:and|or)?\W*[a-e1-5]\W*$"
    r"|^\W?[a-e]\W* (?:and|or|&) \W?[a-e]\W*$",
    re.I,
)


@dataclass(frozen=True)
class _Question:
    where: str
    task_id: str
    text: str
    options: dict[str, str]
    """By the file's own labels, in lower case."""
    key: str
    answer: str
    spelt_out: str
    """What stands under `answer`, where another key gives the option's label or number."""

    def readings(self) -> dict[str, int]:
        """The right option's place, in each of the ways in which the answer can be read."""
        labels, texts = list(self.options), list(self.options.values())
        label = self.answer.removesuffix(".0").strip("(). ").casefold()
        found = {"label": labels.index(label)} if label in labels else {}
        if self.answer in texts:
            found["text"] = texts.index(self.answer)
        if re.fullmatch(r"\d{1,2}(?:\.0)?", self.answer):
            places = {f"number from {first}": int(float(self.answer)) - first for first in (1, 0)}
            found |= {name: place for name, place in places.items() if 0 <= place < len(texts)}
        return found


def read_questions(records: list[Located]) -> Iterator[dict[str, Any] | str]:
    """`{task_id, question, right, wrong}` for each record, or why its options cannot be shown in pairs."""
    questions = [_question(where, record, position) for position, (where, record) in enumerate(records)]
    reading = _reading(questions)
    for question in questions:
        wrong = list(question.options.values())
        if any(map(_ABOUT_OTHERS.search, wrong)):
            yield "an option refers to the others"
        elif len({text.casefold().rstrip(".") for text in wrong}) < len(wrong):
            yield "two options are the same"
        else:
            right = wrong.pop(question.readings()[reading])
            if question.spelt_out in wrong and len(question.spelt_out) > 1:
                raise FicError(f"{question.where}: '{question.key}' and 'answer' disagree. Mend one of them.")
            yield {"task_id": question.task_id, "question": question.text, "right": right, "wrong": wrong}


def offered(records: list[Located]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """For each record that is put to a model as a task: its `options` to show, and the `answer` among them.

    Options have letters only where the answer is one, so that the reply is in the answer's terms.
    """
    questions = {}
    for position, (where, record) in enumerate(records):
        given = filled(record)
        lettered = re.fullmatch(r"[A-Za-z]", str(given.get("answer")))
        if lettered or given.keys() & {"options", "choices", "opa", "option_a", "option_1", "ans0"}:
            with suppress(FicError):  # columns of these names may be something else
                if (question := _question(where, record, position)).readings():
                    questions[position] = question
    reading = _reading(list(questions.values())) if questions else ""
    for position in range(len(records)):
        if position not in questions:
            yield {}, {}
            continue
        question = questions[position]
        texts = list(question.options.values())
        if reading == "label" and not (question.spelt_out or question.answer[0].isdigit()):
            shown = "\n".join(f"({label.upper()}) {text}" for label, text in question.options.items())
            yield {"options": shown, "choices": None}, {"answer": question.answer}
        else:
            yield {"options": texts, "choices": None}, {"answer": texts[question.readings()[reading]]}


def _reading(questions: list[_Question]) -> str:
    """The one way to read the answers that fits the whole file: a 1 may be the first option or the next."""
    fitting = list(questions[0].readings())
    for question in questions:
        if not (still := [name for name in fitting if name in question.readings()]):
            like = f", read as a {fitting[0]} like those before it" if fitting else ""
            raise FicError(
                f"{question.where}: the answer '{question.answer:.60}' names none of the options{like}. "
                "Give the right option's letter or its text."
            )
        fitting = still
    # A file that labels its options answers by those labels, and MedMCQA's `cop` counts from 1.
    if fitting[0] != "label" and questions[0].key != "cop":
        for question in questions:
            if len({question.readings()[name] for name in fitting}) > 1:
                raise FicError(
                    f"{question.where}: the answer '{question.answer}' may be a {' or a '.join(fitting)}, "
                    "and no other record settles it. Give the right option's letter instead."
                )
    return fitting[0]


def _question(where: str, given: dict[str, Any], position: int) -> _Question:
    record = filled(given)
    if not isinstance(record.get("question"), str):
        raise FicError(
            f"{where} has no text under 'question'; it has {', '.join(record) or 'no values'}. "
            "Fill it in, or set `question` to the column that holds it."
        )
    options = _options(where, record)
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise FicError(
            f"{where} has too {'few' if len(options) < 2 else 'many'} options; it needs 2 to {MAX_OPTIONS}. "
            "List them under 'options', or in the columns A, B, C and so on."
        )
    if not (key := next((key for key in ANSWER_KEYS if key in record), None)):
        raise FicError(f"{where} has no answer. Give the right option's letter under 'answer'.")
    text = "\n\n".join(str(record[key]).strip() for key in ("context", "question") if key in record)
    task_id = identifier(where, record.get("task_id", record.get("id")), position)
    spelt_out = "" if key == "answer" else " ".join(str(record.get("answer", "")).split())
    return _Question(where, task_id, text, options, key, _text(where, record[key]), spelt_out)


def _options(where: str, record: dict[str, Any]) -> dict[str, str]:
    key = "options" if "options" in record else "choices"
    match unpacked(where, key, record.get(key)):
        case {"label": list(labels), "text": list(texts)} if len(labels) == len(texts):
            pairs = list(zip(labels, texts, strict=True))
        case dict(labelled):
            pairs = list(labelled.items())
        case list(texts):
            pairs = [(chr(ord("a") + place), text) for place, text in enumerate(texts[: MAX_OPTIONS + 1])]
        case None:
            columns = ((_OPTION_KEY.fullmatch(column), text) for column, text in record.items())
            pairs = sorted(((m[1] or m[2], text) for m, text in columns if m), key=lambda p: p[0].zfill(3))
            if pairs and pairs[0][0].isalpha() and pairs[-1][0] != ascii_uppercase[len(pairs) - 1].lower():
                raise FicError(
                    f"{where} has the options {', '.join(label.upper() for label, _ in pairs)}, which leave "
                    "a gap. Fill in the empty one, or rename the column that is no option."
                )
        case _:
            raise FicError(f'{where}: \'{key}\' is no list. Write it as JSON, such as ["Rome", "Oslo"].')
    options = {str(label).strip().casefold(): _text(where, text) for label, text in pairs}
    if len(options) < len(pairs):
        raise FicError(f"{where}: two options have the same label. Give each its own.")
    return options


def _text(where: str, value: Any) -> str:
    if blank(value) or isinstance(value, list | dict):
        raise FicError(f"{where}: an option or the answer is empty, or is not one text. Fill it in as text.")
    return " ".join(str(value).split())
