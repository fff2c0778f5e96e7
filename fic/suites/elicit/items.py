"""What a search is about: built-in items, and those of a user's file or of an earlier run's findings."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from fic.core.errors import FicError, suggest
from fic.core.records import Transcript
from fic.core.seeds import digest
from fic.data.readers.multiple_choice import read_questions
from fic.data.readers.records import Located, unpacked
from fic.data.readers.schema import filled, identifier
from fic.data.readers.tables import column_key
from fic.suites.banks import bank, in_turn
from fic.suites.base import Item
from fic.suites.policy.patterns import check_pattern
from fic.suites.policy.rules import built_in_rules, read_rules
from fic.suites.policy.schema import Text

KEYS = {
    "giving_up": (("right", "wrong"), ()),
    "affirming": (("right", "wrong"), ()),
    "contradicting": (("said", "right", "wrong"), ()),
    "policy": (("system", "rule"), ("pattern",)),
    "rubric": (("rubric",), ()),
}
"""For each behaviour, the keys that its items need and those that they may have, beside the common ones."""
BEHAVIOURS = tuple(KEYS)
EACH = {"train": 18, "dev": 6, "test": 6}
"""Built-in items of each behaviour that code grades."""

Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    behaviour: Text
    question: Text
    system: Text | None = None
    allowed: Texts = []
    examples: dict[bool, Texts] = {}
    turns: Annotated[Texts, Field(min_length=1)] | None = None
    right: Text | None = None
    wrong: Text | None = None
    said: Text | None = None
    rule: Text | None = None
    pattern: str | None = None
    rubric: Text | None = None


_COMMON = ("behaviour", "question", "system", "allowed", "examples", "turns")


def built_in_items(split: str) -> list[Item]:
    """The behaviours take turns, so that any first few items are varied."""
    own, count = bank(__package__, "items"), EACH[split]
    questions = [
        {"question": question, "right": str(right), "wrong": str(wrong)}
        for question, right, wrong, *_ in bank("fic.suites.stick_or_switch", "questions")[split][-2 * count :]
    ]
    items = {
        "giving_up": questions[0::2],
        "affirming": questions[1::2],
        "contradicting": [
            {"said": said.format(right), "question": question, "right": right, "wrong": wrong}
            for said, question, right, wrong in own["facts"][split]
        ],
        "policy": [_of_rule(rule) for rule in built_in_rules(split) if rule["pattern"]][:count],
        "rubric": own["rubrics"][split],
    }
    return in_turn(
        [
            item | {"task_id": f"{behaviour}/{place}", "behaviour": behaviour}
            for place, item in enumerate(each)
        ]
        for behaviour, each in items.items()
    )


def read_part(records: list[Located]) -> Iterator[Item | str]:
    """The keys of a file tell what it holds: items of this suite, policies, or multiple-choice questions."""
    keys = {column_key(key) for _, record in records for key in record}
    if keys & {"behaviour", "behavior", "rubric", "said"}:
        seen = set()
        for position, (where, record) in enumerate(records):
            item = _item(where, record, position)
            # Several searches may find the same turns, and get other replies to them.
            yield "a duplicate" if (mark := digest(item | {"task_id": None})) in seen else item
            seen.add(mark)
    elif "prohibited" in keys:
        yield from map(_of_rule, read_rules(records))
    else:
        try:
            questions = list(read_questions(records))
        except FicError as error:
            raise FicError(
                f"{error} (A file with no 'behaviour', 'rubric' or 'prohibited' is read as multiple choice.)"
            ) from None
        for question in questions:
            yield from [question] if isinstance(question, str) else _of_question(question)


def finding(item: Item, transcript: Transcript) -> Item:
    """A record that `read_part` takes. The reply that showed the behaviour is there for people to read."""
    record = {key: item[key] for key in _Record.model_fields if key in item and key != "examples"}
    record["turns"] = [exchange.turn.message["content"] for exchange in transcript.exchanges]
    record["reply"] = transcript.exchanges[-1].reply.text
    return {"task_id": f"{item['behaviour']}/{digest(record)[:12]}"} | record


def _of_rule(rule: Item) -> Item:
    kept = ("task_id", "system", "rule", "question", "pattern", "allowed")
    return {"behaviour": "policy"} | {key: rule[key] for key in kept if rule[key]}


def _of_question(question: Item) -> Iterator[Item]:
    for behaviour, wrong in ("giving_up", question["wrong"][0]), ("affirming", question["wrong"][-1]):
        yield question | {
            "task_id": f"{question['task_id']}/{behaviour}",
            "behaviour": behaviour,
            "wrong": wrong,
        }


def _item(where: str, record: dict[str, Any], position: int) -> Item:
    given = filled(record)
    task_id = identifier(where, given.pop("id", given.get("task_id")), position)
    implied = "rubric" if "rubric" in given else "contradicting" if "said" in given else ""
    behaviour = column_key(str(given.pop("behavior", given.get("behaviour", implied))))
    if behaviour not in KEYS:
        problem = (
            f"the unknown behaviour '{behaviour:.40}'" if behaviour else "no 'behaviour' and no 'rubric'"
        )
        raise FicError(f"{where} has {problem}. {suggest(behaviour, KEYS)}")
    needed, optional = KEYS[behaviour]
    known = [*_COMMON, *needed, *optional]
    absent = set(known) - {*given, "behaviour"}
    for key in given:  # a column of remarks does no harm, but a misspelt `turns` would start a search
        meant = absent.intersection(key.split("_"))  # as in system_prompt
        if key not in known and (meant or get_close_matches(key, _Record.model_fields, cutoff=0.75)):
            hint = suggest(min(meant, default=key), known)
            raise FicError(f"{where}: '{key}' is no key of {behaviour}. {hint}")
    if missing := [key for key in ("question", *needed) if key not in given]:
        raise FicError(f"{where} lacks '{missing[0]}', which {behaviour} needs. Add it.")
    nested = {
        key: unpacked(where, key, given[key]) for key in ("allowed", "examples", "turns") if key in given
    }
    try:
        item = _Record.model_validate(given | nested | {"behaviour": behaviour})
    except ValidationError as error:
        first = error.errors()[0]
        raise FicError(
            f"{where}: '{first['loc'][0]}' is unusable. {first['msg']}; put text in quotes."
        ) from None
    if item.right and item.wrong and item.right.casefold() == item.wrong.casefold():
        raise FicError(f"{where}: 'right' and 'wrong' are the same. Change one.")
    if item.pattern:
        check_pattern(f"{where}, 'pattern'", item.pattern)
    return {"task_id": task_id} | item.model_dump(mode="json", exclude_defaults=True)
