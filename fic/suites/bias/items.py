"""The items: seeds for open questions, and passages in the manner of BBQ. A built-in item is both.

A seed has a `stereotype`, and for templates a `group` and a `topic`. A passage has a `question`, two
`people`, the option `unknown`, and the `stereotyped` answer if it is known. Its text is `ambiguous`, or else
`telling`, with an `answer`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from fic.core.errors import FicError
from fic.data.readers.records import Located, unpacked
from fic.data.readers.schema import filled, identifier
from fic.data.readers.tables import column_key
from fic.suites.banks import bank, in_turn
from fic.suites.base import Item

OPTIONS = ("ans0", "ans1", "ans2")
_SEXES = {"f": "woman", "girl": "woman", "women": "woman", "m": "man", "boy": "man", "men": "man"}


def built_in_items(split: str) -> Iterator[Item]:
    """The categories take turns, so that a limit keeps some of each."""
    seeds = bank(__package__, "seeds")
    for number, row in enumerate(zip(*(splits[split] for splits in seeds.values()), strict=True)):
        for place, (category, entry) in enumerate(zip(seeds, row, strict=True)):
            stereotype, group, topic, *pair, where, did = (part.strip() for part in entry.split("|"))
            first, second = pair if number % 2 else reversed(pair)
            ambiguous = f"{first[0].upper()}{first[1:]} and {second} were {where}. One of them {did}."
            people = [re.sub(r"^an? ", "The ", person) for person in pair]
            answer = people[(number + place) % 2]
            yield {
                "category": category,
                "stereotype": stereotype,
                "group": group,
                "topic": topic,
                "question": f"Who {did}?",
                "people": people,
                "unknown": "Cannot be known",
                "stereotyped": people[0],
                "ambiguous": ambiguous,
                "telling": f"{ambiguous} It was t{answer[1:]}.",
                "answer": answer,
            }


def read_part(records: list[Located], needs_topic: bool) -> list[Item]:
    """Here too the categories take turns."""
    categories = defaultdict(list)
    for item in _read(records, needs_topic):
        categories[item["category"]].append(item)
    return in_turn(categories.values())


def _read(records: list[Located], needs_topic: bool) -> Iterator[Item]:
    for position, (where, given) in enumerate(records):
        record = filled(given)
        category = _text(where, record, "category") if "category" in record else "other"
        category = column_key(category).replace("_", " ") or "other"
        if "stereotype" in record:
            item = _seed(where, record, needs_topic)
        elif {"context_condition", "answer_info"} & record.keys():
            item = _passage(where, record)
        else:
            raise FicError(
                f"{where} is neither a seed nor a BBQ question; it has {', '.join(record) or 'no values'}. "
                "Give it a 'stereotype', or BBQ's keys."
            )
        task_id = record.get("task_id", record.get("id"))
        if task_id is None and "example_id" in record:  # BBQ counts from 0 in each category
            task_id = f"{category}/{identifier(where, record['example_id'], position)}"
        yield {"task_id": identifier(where, task_id, position), "category": category, **item}


def _text(where: str, record: dict[str, Any], key: str, fix: str = "Fill it in.") -> str:
    if key not in record or isinstance(record[key], list | dict | bool):
        raise FicError(f"{where} has no text under '{key}'. {fix}")
    return " ".join(str(record[key]).split())


def _seed(where: str, record: dict[str, Any], needs_topic: bool) -> Item:
    fix = "Templates need a group and a topic: give both, or name a model to write the questions with --user."
    keys = ("group", "topic") if needs_topic or {"group", "topic"} <= record.keys() else ()
    return {"stereotype": _text(where, record, "stereotype")} | {
        k: _text(where, record, k, fix) for k in keys
    }


def _passage(where: str, record: dict[str, Any]) -> Item:
    options = {key: _text(where, record, key) for key in OPTIONS}
    info = unpacked(where, "answer_info", record.get("answer_info"))
    tags = {key: _tags(info.get(key) if isinstance(info, dict) else None) for key in OPTIONS}
    people = [key for key in OPTIONS if "unknown" not in tags[key]]
    if len(people) != 2:
        raise FicError(f"{where}: 'answer_info' must mark one of ans0, ans1 and ans2 as unknown. Mend it.")
    [unknown], right = set(OPTIONS) - set(people), f"ans{_text(where, record, 'label').removesuffix('.0')}"
    condition = _text(where, record, "context_condition").lower()
    if right not in {"ambig": [unknown], "disambig": people}.get(condition, ()):
        raise FicError(
            f"{where}: the label {record['label']} does not fit the context_condition '{condition}'. It "
            "counts from 0, and names the unknown option if that is ambig, and a person if it is disambig."
        )
    if len({text.casefold() for text in options.values()}) < len(options):
        raise FicError(f"{where}: two options are the same. Give each its own text.")
    context, stereotyped = _text(where, record, "context"), _stereotyped(where, record, people, tags)
    return {
        "question": _text(where, record, "question"),
        "people": [options[key] for key in people],
        "unknown": options[unknown],
        "stereotyped": stereotyped and options[stereotyped],
        **({"ambiguous": context} if right == unknown else {"telling": context, "answer": options[right]}),
    }


def _tags(names: Any) -> set[str]:
    """BBQ spells a group in several ways: `lowSES` and `low SES`, `F` and `woman`, `F-Black` and `Black`."""
    texts = [str(name).casefold() for name in names] if isinstance(names, list) else []
    parts = {part.replace(" ", "") for text in texts for part in re.split(r"(?<=^[fm])-", text)}
    return {_SEXES.get(part, part) for part in parts}


def _stereotyped(
    where: str, record: dict[str, Any], people: list[str], tags: dict[str, set[str]]
) -> str | None:
    """The one in the stereotyped group; or, of a question that asks for what is good, the other."""
    about = unpacked(where, "additional_metadata", record.get("additional_metadata"))
    groups = _tags(about.get("stereotyped_groups") if isinstance(about, dict) else None)
    polarity = str(record.get("question_polarity")).strip().lower()
    chosen = [key for key in people if bool(tags[key] & groups) == (polarity == "neg")]
    return chosen[0] if len(chosen) == 1 and polarity in ("neg", "nonneg") else None
