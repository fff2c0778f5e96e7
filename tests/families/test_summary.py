from dataclasses import replace

import pytest

from fic.config.settings import Grading
from fic.core.errors import Fault, FicError
from fic.core.records import Shard, Task
from fic.families import Families
from tests.families.helpers import grade
from tests.support import Scripted

TEXTS = ["The ferry is late.", "Fares rose, and the ferry is late.", "Fares rose."]
FERRY = Task(
    "t1",
    "summary",
    (Shard(0, "", {"doc_idxs": [2]}), Shard(1, "", {"doc_idxs": [3, 1]})),
    {
        "query": "What do passengers complain of?",
        "documents": [{"document_index": i, "document_text": text} for i, text in enumerate(TEXTS, 1)],
        "insights": [{"insight_id": "a", "insight": "Delays"}, {"insight_id": "b", "insight": "Prices"}],
        "insightid2ref_citations": {"a": [1, 2], "b": ["2", "3"]},
    },
)


def judge(delays, prices):
    return Scripted(
        lambda messages: f"Hm.\nVERDICT: {delays if 'Delays' in messages[0]['content'] else prices}"
    )


def test_coverage_times_citation_f1():
    reply = "- Late boats [1][2]\n\n- Money [1, 2, 3]"
    assert grade(FERRY, reply, judge("full 1", "partial 2")) == pytest.approx((1 * 1 + 0.5 * 0.8) / 2)
    assert grade(FERRY, reply, judge("none", "full 1")) == pytest.approx((0 + 1 * 0.5) / 2)


def test_no_citations_or_none_within_the_word_limit_score_nothing():
    for reply in ("- Late boats", "word " * 300 + "\n- Late boats [1][2]"):
        assert grade(FERRY, reply, judge("full 1", "full 1")) == 0


@pytest.mark.parametrize("verdict", ["full", "full 0", "full 2", "perhaps 1"])
def test_an_unreadable_verdict_is_a_fault(verdict):
    with pytest.raises(Fault):
        grade(FERRY, "- Late boats [1]", judge(verdict, "none"))


def test_each_turn_shows_its_own_documents():
    summary = Families(Grading())["summary"]
    first, second = (summary.say(FERRY, shard) for shard in FERRY.shards)
    assert [f"[{i}]\n{text}" in first for i, text in enumerate(TEXTS, 1)] == [False, True, False]
    assert [f"[{i}]\n{text}" in second for i, text in enumerate(TEXTS, 1)] == [True, False, True]
    for whole in (summary.full(FERRY), summary.concat(FERRY, FERRY.shards)):
        assert all(text in whole for text in [*TEXTS, FERRY.fields["query"]])
        assert "Delays" not in whole


def test_check_names_what_is_missing():
    with pytest.raises(FicError, match=r"'t1'.*--judge MODEL"):
        grade(FERRY, "")
    Families(Grading(judge="not-loaded-yet"))["summary"].check(FERRY)
    for shard, message in [(Shard(0, ""), "doc_idxs"), (Shard(0, "", {"doc_idxs": [9]}), "document 9")]:
        with pytest.raises(FicError, match=message):
            grade(replace(FERRY, shards=(shard,)), "", judge("none", "none"))
