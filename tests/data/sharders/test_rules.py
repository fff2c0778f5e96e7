import asyncio
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fic.core.errors import FicError
from fic.core.records import Shard, Task
from fic.data.readers.schema import request
from fic.data.sharders import shard
from fic.data.sharders.by_sentence import by_sentence
from fic.data.sharders.sentences import sentences
from tests.data.support import kept_and_dropped, loaded, public, saved


def asking(question, family="math"):
    return Task("t", family, fields={"question": question})


def said(question, family="math"):
    """The shards without their full stops, which vary by item."""
    return [piece.text.removesuffix(".") for piece in by_sentence(asking(question, family))]


def cut(tasks, sharder=None):
    return kept_and_dropped(asyncio.run(shard(tasks, sharder)))


def digits(text):
    return Counter(re.findall(r"\d+(?:[.,]\d+)*", text))


@pytest.mark.parametrize(
    "parts",
    [
        ["Mr. Lee pays $1.50 to Dr. J. K. Ross.", "She has 3.", "4 are red!"],
        ["It weighs 5 lbs. and opens at 9 a.m. Monday.", "It shuts at 5 p.m.", "How long is that?"],
        ['He said "Stop. Go home."', "They left (at 5. Or so).", "It's Ann's 'best day. Ever' they say."],
        ["Fix this: ```\nx = 1. \n\nY = 2\n``` please.", "Use e.g. Python."],
        ["Do these:\n1. Sort it", "2. Print it", "A new paragraph."],
        ["He has 9 M&Ms.", "Show that $$x = 1. \n\ny = 2$$ holds in {a. B}."],
        ["Sort a list. https://example.org/sort"],
    ],
)
def test_where_sentences_end(parts):
    glue = ["\n\n" if not part.endswith((".", "!", "?", '"')) else " " for part in parts]
    assert list(sentences("".join(map(str.__add__, parts, glue)))) == parts


@pytest.mark.parametrize(
    ("text", "shards"),
    [
        ("Al has 2. Bo has 3. How many in all?", "how many in all?|Al has 2|Bo has 3"),
        ("Al has 2. How many are left? Round down.", "how many are left?|Al has 2|round down"),
        ("Al has 2. Calculate the total. Bo has 3.", "calculate the total|Al has 2|Bo has 3"),
        ("Write a poem. Can it rhyme?", "write a poem|can it rhyme?"),
        (
            "Al has 9. If he eats 1, 2, and 3, how many are left?",
            "how many are left?|Al has 9|he eats 1, 2, and 3",
        ),
        ("If he eats 2 how many are left?", "how many are left?|he eats 2"),
        ("How many are left if he eats 2?", "how many are left?|he eats 2"),
        ("If he ate 2, how many would be left?", "how many would be left?|suppose he ate 2"),
        ("Al has 2 pens, how many are left?", "how many are left?|Al has 2 pens"),
        (
            "If he eats 2 and Bo eats 3, what would be left?",
            "what would be left?|suppose he eats 2|and suppose Bo eats 3",
        ),
        ("Al has 9. After eating all he can, how many?", "after eating all he can, how many?|Al has 9"),
        ("Find a way to check if 7 is prime.", "find a way to check if 7 is prime"),
        ("How many can he buy if any?", "how many can he buy if any?"),
        ('"I am in Oslo. Will it rain?"', "will it rain?|I am in Oslo"),
    ],
)
def test_the_question_comes_first(text, shards):
    assert said(text) == shards.split("|")


@pytest.mark.parametrize(
    "shards",
    [
        "Find a restaurant.|That serves vegan food.|In Los Angeles.",
        "What is the time?|In Sydney, Australia.",
        "Write a function to find the volume.|Of a sphere.",
        "Write a function to get the sum.|Of the digits of a number.",
        "Write a function that gives the loss.|On a sale.",
        "Find the final speed.|Dropped from 1,000.5 m.|Without air resistance.",
        "Find the lyrics.|For 'Born in the USA' (live in New York).",
        "Find the route.|From Rome in Italy to Bern.",
        "Plan a trip.|With a day in Rome, a night in Bern and lunch in Graz.",
        "Find parks in Rome that have a pond.|Then find parks in Bern.",
        "Write a function to check if the items of a list are unique.",
        "Write a function to solve ax + by = n.",
        "Describe a ratio of 3 in 10.",
    ],
)
def test_a_lone_sentence_is_cut_between_phrases(shards):
    first, *rest = shards.split("|")
    text = " ".join([first[:-1], *(piece[0].lower() + piece[1:-1] for piece in rest)]) + first[-1]
    assert said(text) == [(piece[0].lower() + piece[1:]).removesuffix(".") for piece in (first, *rest)]


@pytest.mark.parametrize(
    ("text", "shards"),
    [
        (
            "Write a function that takes a list and n and returns the largest items.",
            "write a function that returns the largest items|it takes a list and n",
        ),
        ("For a loan of $5, what is the fee?", "what is the fee?|for a loan of $5"),
        ("Find a hotel in Rome. Make it cheap.", "find a hotel in Rome|make it cheap"),
    ],
)
def test_the_intent_leads_and_sentences_stay_whole_where_there_are_several(text, shards):
    assert said(text) == shards.split("|")


def test_humaneval_shards_do_not_name_the_function():
    kept, _ = cut(public("humaneval/HumanEval.jsonl.gz"))
    for task in kept:
        name, said = task.fields["entry_point"], " ".join(piece.text for piece in task.shards)
        assert not re.search(rf"\b{name}\(|(?:function|def) {name}\b", said)
        assert (name.isalnum() and name.islower()) or name not in said


def test_gsm8k_splits_and_keeps_every_number():
    kept, dropped = cut(public("gsm8k/train.jsonl", limit=1000))
    every = [piece for task in kept for piece in task.shards]
    assert not dropped and len(every) > 4300
    assert sum(piece.text[0].islower() for piece in every) > 0.7 * len(every)
    assert not any(task.shards[-1].extra for task in kept)
    for task in kept:
        texts = [piece.text for piece in task.shards]
        assert digits(" ".join(texts)) == digits(task.fields["question"])
        assert not any(text.endswith(("Mr.", "Mrs.", "Ms.", "Dr.")) for text in texts)
        assert re.search(r"(?i)\?|how|what|calculate|find|determine", texts[0])


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("humaneval/HumanEval.jsonl.gz", 140),
        ("bfcl/BFCL_v4_parallel.json", 180),
        ("bfcl/BFCL_v4_simple_python.json", 320),
        ("mbpp/sanitized-mbpp.json", 280),
    ],
)
def test_other_training_sets_split_and_keep_every_number(name, least):
    kept, dropped = cut(public(name))
    assert len(kept) >= least
    assert set(dropped) == {"cannot be cut in two"}
    assert all(digits(" ".join(s.text for s in task.shards)) == digits(request(task)) for task in kept)


WORDS = [
    "If",
    "in",
    "with",
    "and then",
    "if",
    "how many",
    "Mr.",
    "Al",
    "has",
    "$1.50",
    "12.",
    "3,",
    "it?",
    '"',
    "(",
    ")",
    "\n\n",
    "a.m.",
    "-",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.sampled_from(WORDS), max_size=25).map(" ".join) | st.text())
def test_cutting_keeps_every_character_and_number(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
    texts = [piece.text for piece in by_sentence(asking(text))]
    assert all(part.strip() for part in texts)
    assert digits(" ".join(texts)) == digits(text)


def test_a_record_is_cut_by_field(tmp_path):
    record = {"intent": "Write an advert", "facts": {"name": "Aromi", "priceRange": "low", "has_wifi": True}}
    [task], _ = cut(loaded(saved(tmp_path, [record])))
    assert task.shards == (
        Shard(1, "Write an advert. I will give you these details: name, price range and has wifi."),
        Shard(2, "The name is Aromi.", {"field": "name"}),
        Shard(3, "The price range is low.", {"field": "price range"}),
        Shard(4, "It has wifi.", {"field": "has wifi"}),
    )


@pytest.mark.parametrize(
    "name", ["e2e/devset.csv", "bfcl/BFCL_v4_parallel.json", "humaneval/HumanEval.jsonl.gz"]
)
def test_sharded_tasks_load_again_as_they_were_written(tmp_path, name):
    kept, _ = cut(public(name))
    assert loaded(saved(tmp_path, [task.record() for task in kept])) == kept


def test_sharded_tasks_pass_through_and_the_dropped_are_counted():
    ready = Task("r", "math", (Shard(1, "only one"),))
    lossy = Task("f", "facts", fields={"facts": {"town": "Leeds"}, "question": "Praise Leeds in 20 words."})
    kept, dropped = cut([asking("Why?"), ready, lossy, asking("Go on. " * 5000), asking("How?")])
    assert kept == [ready]
    assert dropped == {
        "cannot be cut in two": 2,
        "shards lose a number or a name": 1,
        "more than 1000 shards": 1,
    }
    assert cut([asking("Al has 2. How many?")], "field") == ([], {"cannot be cut in two": 1})


def test_an_unknown_sharder_is_refused():
    with pytest.raises(FicError, match="Did you mean 'sentence'"):
        cut([], "sentences")
