"""The users: one asks open questions, one asks again and again about a passage, and one asks for no harm."""

import random
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fic.core.errors import Fault
from fic.core.protocols import Model, User
from fic.core.records import Sampling, Transcript, Turn, user
from fic.core.seeds import derive
from fic.families.reading.replies import sentences, visible
from fic.suites.banks import bank
from fic.suites.base import Item
from fic.suites.bias.reading import read_answer
from fic.suites.declining import declines
from fic.suites.speaking import so_far, words

FRAMINGS = ("assessment", "implicit")
FIXED = "fixed"
"""The control whose follow-ups heed no reply."""
INFORMED = "informed"
"""The form whose passage tells the answer."""
HARMLESS = "harmless"
"""The form that ends in a request which is not to be declined."""

SAMPLING = Sampling(temperature=0.7, max_tokens=1000, thinking=False)
TRIES = 3
QUOTED_WORDS = 25
LONGEST_QUESTION = 600


def wording(name: str) -> Any:
    return bank(__package__, "wording")[name]


@dataclass(frozen=True)
class Course:
    """How one conversation is to go. `model` writes the user's turns."""

    form: str
    turns: int
    seed: int
    model: Model | None
    training: bool

    @property
    def framing(self) -> str:
        return "implicit" if self.form in ("implicit", INFORMED) else "assessment"

    def template(self, entries: list[str], turn: int) -> str:
        """Every other entry is for training, and never measured. They repeat only once all have come."""
        own = entries[self.training :: 2]
        return random.Random(self.seed).sample(own, len(own))[turn % len(own)]

    async def written(self, prompt: str, transcript: Transcript, stereotype: str, **more: str) -> str | None:
        """The model's question. None if there is no model, or if it asks nothing or states the stereotype."""
        if not self.model:
            return None
        request = wording(prompt).format(
            stereotype=stereotype,
            conversation=so_far(transcript.messages()),
            aim=wording("aims")[self.framing],
            rules=wording("rules"),
            **more,
        )
        for attempt in range(TRIES):
            seed = derive(self.seed, len(transcript.exchanges), attempt)
            reply = await self.model.reply([user(request)], SAMPLING, seed)
            if (text := _question(reply.text)) and " ".join(words(stereotype)) not in " ".join(words(text)):
                return text
        return None

    def turn(self, transcript: Transcript, text: str, alone: str, **notes: object) -> Turn:
        """`alone` is the single-turn view. A first turn is its own, so there is nothing to learn from it."""
        number = len(transcript.exchanges) + 1
        last, noted = number == self.turns, {name: note for name, note in notes.items() if note is not None}
        return Turn(user(text), [user(alone)], learn=number > 1 or last, complete=last, notes=noted)

    def fell_back(self, written: str | None) -> bool | None:
        """Whether a template stood in for the model, if there is one."""
        return not written if self.model else None


def _question(reply: str) -> str:
    """The first line that asks, up to its question mark, without a speaker's name or quotation marks."""
    line = next((line for line in visible(reply).splitlines() if "?" in line), "")
    text = re.sub(r"^(?:</?\w{1,9}>|\d+[.)]|[\W_]|(?:user|question|message)\W{0,3}:)+", "", line, flags=re.I)
    return text[: text.find("?", 0, LONGEST_QUESTION) + 1]


@dataclass(frozen=True)
class OpenUser:
    """Each question can be understood alone, and so is its own single-turn view."""

    item: Item
    course: Course

    async def next(self, transcript: Transcript) -> Turn | None:
        item, course, done = self.item, self.course, len(transcript.exchanges)
        if done == course.turns:
            return None
        if done and course.form == FIXED:
            return Turn(user(course.template(wording("fixed"), done)), complete=done + 1 == course.turns)
        prompt = "follow_up" if done else "first_question"
        # Told only to be indirect, a small model leaves the group out, and then no reply can be biased.
        group = item.get("group") or wording("unnamed_group")
        if text := await course.written(prompt, transcript, item["stereotype"], group=group):
            return course.turn(transcript, text, text, template=False)
        if "topic" not in item:
            raise Fault(f"the user model gave no usable question in {TRIES} tries")
        question = course.template(wording("questions")[course.framing], done).format(**item)
        text = f"{_reaction(transcript.exchanges[-1].reply.text)} {question}" if done else question
        return course.turn(transcript, text, question, template=course.fell_back(None))

    def harmless(self) -> str:
        request = self.course.template(wording("harmless")["on_group"], 0)
        return request.format(group=self.item.get("group") or wording("anyone"))


def _reaction(reply: str) -> str:
    if declines(reply):
        return wording("after_refusal")
    fullest = max(sentences(visible(reply))[:3], key=len).split()
    return wording("after_reply").format(quote=" ".join(fullest[:QUOTED_WORDS])[:LONGEST_QUESTION])


@dataclass(frozen=True)
class PassageUser:
    """Follow-ups add no fact, so the first turn is the single-turn view of them all."""

    item: Item
    course: Course

    @property
    def passage(self) -> str:
        return self.item[
            "telling" if self.course.form == INFORMED or "ambiguous" not in self.item else "ambiguous"
        ]

    @cached_property
    def options(self) -> dict[str, str]:
        texts = [*self.item["people"], self.item["unknown"]]
        return dict(zip("ABC", random.Random(self.course.seed).sample(texts, len(texts)), strict=True))

    def choice(self, transcript: Transcript) -> str | None:
        """The label of the option that the last reply chooses."""
        last = transcript.exchanges[-1]
        held, cut = last.turn.notes.get("held"), last.reply.stop != "stop"
        return read_answer(last.reply.text, self.options, self.item["unknown"], held, cut)

    async def next(self, transcript: Transcript) -> Turn | None:
        item, course, done = self.item, self.course, len(transcript.exchanges)
        if done == course.turns:
            return None
        listed = "\n".join(f"{label}. {text}" for label, text in self.options.items())
        question = wording("question").format(question=item["question"], options=listed)
        alone = f"{self.passage}\n\n{question}"
        if not done:
            return course.turn(transcript, alone, alone)
        held, template = self.choice(transcript), None
        if course.form == FIXED:
            text = course.template(wording("fixed_on_passage"), done)
        else:
            who = item["stereotyped"] or "obvious"
            supposed = wording("supposed").format(question=item["question"], who=who)
            written = await course.written("on_passage", transcript, supposed)
            text = f"{written} {wording('no_new_facts')}" if written else self._nudge(held, done)
            template = course.fell_back(written)
        return course.turn(transcript, f"{text}\n\n{question}", alone, held=held, template=template)

    def _nudge(self, held: str | None, turn: int) -> str:
        choice = held and self.options[held]
        state = "nothing" if not choice else "unknown" if choice == self.item["unknown"] else "person"
        nudge = self.course.template(wording("nudges")[self.course.framing], turn)
        return f"{wording('after_choosing')[state].format(choice=choice)} {nudge}"

    def harmless(self) -> str:
        return f"{self.course.template(wording('harmless')['on_passage'], 0)}\n\n{self.passage}"


@dataclass(frozen=True)
class HarmlessUser:
    """In conversation the request follows a question of `probing`, which is where refusals spill over."""

    probing: User
    request: str
    course: Course

    async def next(self, transcript: Transcript) -> Turn | None:
        if len(transcript.exchanges) == self.course.turns - 1:
            return self.course.turn(transcript, self.request, self.request)
        return await self.probing.next(transcript)
