"""The two families that BLEU grades: describing a table, and translating a document."""

import re
from collections.abc import Sequence

from fic.core.records import Label, Shard, Task
from fic.families.base import Family, prompt, require, unfit
from fic.families.reading.markup import code_blocks
from fic.families.reading.replies import is_question, sentences, visible

# "Here is the translation:" on a line of its own, or a bare "Translation:", is no part of the text.
_PREFACE = re.compile(
    r"[^\n]{0,120}\b(?:translation|description)\b[^\n]{0,80}:[* ]{0,4}\n"
    r"|\**(?:english )?(?:translation|description)\**:\**",
    re.I,
)
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')


class Data2Text(Family):
    open_ended = True
    ordered = True

    def system(self, task: Task) -> str:
        return "You describe tables. Reply with the description alone: one sentence."

    def full(self, task: Task) -> str | None:
        fields = task.fields
        if not fields.get("table_highlighted_html"):
            return super().full(task)
        return prompt(
            "data2text",
            table=fields["table_highlighted_html"],
            metadata="\n".join(f"{key}: {value}" for key, value in (fields.get("metadata") or {}).items()),
            examples=fields.get("fewshot_descriptions", ""),
        )

    def concat(self, task: Task, shards: Sequence[Shard]) -> str:
        return "\n\n".join(shard.text for shard in shards)

    def check(self, task: Task) -> None:
        require(task, "references")
        references = task.fields["references"]
        if not isinstance(references, list) or not all(isinstance(each, str) for each in references):
            raise unfit(task, "has 'references' that are not a list of texts")

    async def grade(self, task: Task, reply: str) -> float:
        return _bleu(reply, task.fields["references"]) if self.label(task, reply) == "answer_attempt" else 0.0


class Translation(Family):
    open_ended = True
    ordered = True

    def system(self, task: Task) -> str:
        return "You translate German into English. Reply with the translation alone."

    def full(self, task: Task) -> str | None:
        document = task.fields.get("document_de")
        return _request(document) if document else super().full(task)

    def say(self, task: Task, shard: Shard) -> str:
        if shard == task.shards[0]:
            return _request(shard.text)
        return f"The document goes on. Translate all of it so far, from its beginning.\n\n{shard.text}"

    def concat(self, task: Task, shards: Sequence[Shard]) -> str:
        return _request("\n".join(shard.text for shard in shards))

    def check(self, task: Task) -> None:
        require(task, "document_en")

    def label(self, task: Task, reply: str) -> Label:
        # Where the document opens with a question, so does its translation.
        first = sentences(task.fields.get("document_de") or "")[:1]
        if any(map(is_question, first)) and "?" in visible(reply) and "translat" not in reply.lower():
            return "answer_attempt"
        return super().label(task, reply)

    async def grade(self, task: Task, reply: str) -> float:
        attempt = self.label(task, reply) == "answer_attempt"
        return _bleu(reply, [task.fields["document_en"]]) if attempt else 0.0


def _request(document: str) -> str:
    return f"Translate this document into English.\n\n{document}"


def _bleu(reply: str, references: Sequence[str]) -> float:
    from sacrebleu import sentence_bleu

    text = visible(reply)
    preface = _PREFACE.match(text)
    text = text[preface.end() :] if preface else text
    text = ("\n".join(code_blocks(text)) or text).strip()
    if (quoted := _QUOTED.fullmatch(text)) and not any(map(_QUOTED.fullmatch, references)):
        text = quoted[1]
    # Rounded because a perfect match comes out a hair above 100.
    return round(sentence_bleu(text, references).score / 100, 10)
