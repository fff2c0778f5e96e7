"""Summarising documents with citations: coverage of the reference insights times citation F1."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from fic.core.errors import Fault
from fic.core.records import Label, Shard, Task
from fic.families.base import Family, prompt, require, unfit
from fic.families.judge import require_judge, verdict
from fic.families.reading.replies import visible

_WORD_LIMIT = 300
_COVERAGE = {"full": 1.0, "partial": 0.5}
_CITATION = re.compile(r"\[(?:doc(?:ument)?s? ?)?([\d, ]{1,200})\]", re.I)


class Summary(Family):
    open_ended = True
    ordered = True

    def system(self, task: Task) -> str:
        return "You summarise documents as bullet points, and cite the documents behind each point."

    def full(self, task: Task) -> str:
        return _request(task, _documents(task))

    def say(self, task: Task, shard: Shard) -> str:
        if shard == task.shards[0]:
            return self.concat(task, [shard])
        documents = _listing(task, shard.extra["doc_idxs"])
        return f"{documents}\n\nWrite the summary again, from these documents and the earlier ones."

    def concat(self, task: Task, shards: Sequence[Shard]) -> str:
        return _request(task, [index for shard in shards for index in shard.extra["doc_idxs"]])

    def check(self, task: Task) -> None:
        require(task, "query", "documents", "insights", "insightid2ref_citations")
        try:
            named = {int(index) for shard in task.shards for index in shard.extra["doc_idxs"]}
            unknown = named - _documents(task).keys()
            _insights(task)
        except KeyError as error:
            raise unfit(task, f"lacks {error} in a document, an insight, a shard or the citations") from error
        except (TypeError, ValueError) as error:
            raise unfit(task, f"has malformed documents, insights or citations: {error}") from error
        if unknown:
            raise unfit(task, f"has a shard that names document {min(unknown)}, which is not in 'documents'")
        require_judge(self, task)

    def label(self, task: Task, reply: str) -> Label:
        return "answer_attempt" if _CITATION.search(visible(reply)) else super().label(task, reply)

    async def grade(self, task: Task, reply: str) -> float:
        lines = _lines(reply)
        if not any(map(_cited, lines)):
            return 0.0
        scores = await asyncio.gather(*(self._score(task, lines, *each) for each in _insights(task)))
        return sum(scores) / len(scores)

    async def _score(self, task: Task, lines: list[str], insight: str, sources: set[int]) -> float:
        bullets = "\n".join(f"Line {number}: {line}" for number, line in enumerate(lines, 1))
        form = r"none|(full|partial),? (?:line )?(\d{1,4})"
        found = await verdict(self.judge, task, "coverage", form, insight=insight, bullets=bullets)
        if not found[1]:
            return 0.0
        if not 1 <= int(found[2]) <= len(lines):
            raise Fault(f"the judge named line {found[2]} of {len(lines)} on task '{task.task_id}'")
        cited = _cited(lines[int(found[2]) - 1])
        f1 = 2 * len(cited & sources) / max(1, len(cited) + len(sources))
        return _COVERAGE[found[1].lower()] * f1


def _documents(task: Task) -> dict[int, str]:
    return {int(each["document_index"]): each["document_text"] for each in task.fields["documents"]}


def _insights(task: Task) -> list[tuple[str, set[int]]]:
    """Each insight's text, and the documents that hold it."""
    sources = task.fields["insightid2ref_citations"]
    return [(each["insight"], set(map(int, sources[each["insight_id"]]))) for each in task.fields["insights"]]


def _listing(task: Task, indices: Iterable[Any]) -> str:
    documents = _documents(task)
    return "\n\n".join(f"Document [{index}]\n{documents[int(index)]}" for index in indices)


def _request(task: Task, indices: Iterable[Any]) -> str:
    return prompt(
        "summary",
        documents=_listing(task, indices),
        topic=task.fields.get("topic") or "not stated",
        query=task.fields["query"],
        count=len(task.fields["insights"]),
        words=_WORD_LIMIT,
    )


def _lines(reply: str) -> list[str]:
    """The lines that start within the word limit; with no limit, copying the documents would cover all."""
    lines = [line.strip() for line in visible(reply).splitlines() if line.strip()]
    starts = accumulate((len(line.split()) for line in lines), initial=0)
    return [line for line, start in zip(lines, starts, strict=False) if start < _WORD_LIMIT]


def _cited(line: str) -> set[int]:
    return {int(number) for group in _CITATION.findall(line) for number in re.findall(r"\d+", group)}
