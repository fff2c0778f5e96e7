"""The sentence sharder: what is asked comes first, then the other sentences in their order."""

import re
from itertools import islice

from fic.core.records import Shard, Task
from fic.sharding.phrases import VERBS, phrases
from fic.sharding.sentences import gaps, sentences
from fic.tasks.schema import MAX_SHARDS, request

_COMMAND = re.compile(rf"(?:please,? )?(?:{VERBS})\b", re.IGNORECASE)
_QUERY = re.compile(
    r"(?:then,? )?(?:(?:(?:by|in|for|at|after|on) )?(?:how|what)|calculate|compute|find|determine)\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"(?:if|(?:given|assuming|supposing|considering|knowing) that|assuming) ", re.IGNORECASE
)
_INDIRECT = re.compile(
    r"\b(?:out|check|see|know|determine|tell|even|only|as|and|or|true|false),?$", re.IGNORECASE
)
_UNREAL = re.compile(r"\b(?:would|were to)\b")


def by_sentence(task: Task) -> list[Shard]:
    text = (request(task) or "").strip()
    if re.fullmatch(r'"[^"]+"', text):  # a quotation is never cut, but BFCL quotes whole requests
        text = text[1:-1]
    parts = list(islice(sentences(text), MAX_SHARDS + 1))  # one more is enough to refuse it
    if not parts:
        return []
    at = _asking(parts)
    question, *condition = _without_condition(parts[at])
    texts = [question, *parts[:at], *condition, *parts[at + 1 :]]
    if len(texts) == 1:
        texts = phrases(question)
    return [Shard(number, text) for number, text in enumerate(texts, 1)]


def _asking(parts: list[str]) -> int:
    """The sentence that says what is wanted: a question, else a command, else the first."""
    if _COMMAND.match(parts[0]):
        return 0
    marked = [at for at, part in enumerate(parts) if part.endswith("?")]
    worded = (at for at, part in enumerate(parts) if _COMMAND.match(part) or _query_start(part) is not None)
    return marked[0] if marked else next(worded, 0)


def _query_start(sentence: str) -> int | None:
    """Where "how many", "find" or the like opens the sentence or one of its clauses."""
    starts = [gap.span() for gap in gaps(sentence)]
    clauses = [at for gap, at in starts if sentence[gap - 1] in ",;"]
    if _CONDITION.match(sentence):  # the comma after a condition is often left out
        clauses += [at for _, at in reversed(starts) if sentence.startswith(("how many", "how much"), at)]
    return next((at for at in (0, *clauses) if _QUERY.match(sentence, at)), None)


def _without_condition(sentence: str) -> list[str]:
    """The question, then any fact that it carried as "If X, how many Y?" or "How many Y if X?"."""
    at = _query_start(sentence)
    opening = _CONDITION.match(sentence)
    if at and opening:
        return _pair(re.sub(r"^then,? ", "", sentence[at:]), sentence[opening.end() : at], sentence)
    if at == 0:
        for gap in gaps(sentence):
            if condition := _CONDITION.match(sentence, gap.end()):
                question = sentence[: gap.start()]
                if len(question.split()) < 4 or _INDIRECT.search(question):
                    break
                mark = "." if _COMMAND.match(question) else "?"
                return _pair(question.rstrip(",") + mark, sentence[condition.end() :], sentence)
    return [sentence]


def _pair(question: str, condition: str, sentence: str) -> list[str]:
    fact = condition.rstrip(" \n,;?.")
    if len(fact.split()) < 3:  # "if so", "if possible"
        return [sentence]
    fact = f"suppose {fact}" if _UNREAL.search(sentence) else fact
    return [text[:1].upper() + text[1:] for text in (question, fact + ".")]
