"""The warm start: SFT on conversations, supplied by the frozen model, that wait and then answer."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fic.config.settings import WarmStart
from fic.conversation.users import Brief
from fic.conversation.views import episode
from fic.core.protocols import User
from fic.core.records import Message, Reply, Sampling, Tool, Transcript, Turn
from fic.core.seeds import derive
from fic.methods.questions import QUESTION_TOKENS, is_fair, question_prompt, template_question
from fic.methods.supervised import choice, choice_terms, cross_entropy, picked
from fic.training.method import TOO_LONG, Example, Generator, Method, Rollout, Term, play

OPENING = 24
"""The tokens that are taught of an answer that was cut at `max_tokens`, whose end may be a loop."""


@dataclass
class Assistant:
    """The replies that are taught. It also relays the user, and so knows each turn and what is missing."""

    brief: Brief
    frozen: Generator
    settings: WarmStart
    notes: list[str] = field(default_factory=list)
    answer: Reply | None = None

    def relay(self, user: User) -> User:
        self._user = user
        return self

    async def next(self, transcript: Transcript) -> Turn | None:
        turn = await self._user.next(transcript)
        if turn:
            given = {*turn.shard_ids, *(shard.shard_id for shard in self.brief.given(transcript))}
            self._turn, self._missing = turn, [s for s in self.brief.task.shards if s.shard_id not in given]
        return turn

    async def reply(
        self, messages: Sequence[Message], sampling: Sampling, seed: int, tools: Sequence[Tool] = ()
    ) -> Reply:
        renderer = self.frozen.renderer
        if not self._turn.learn:
            return renderer.written(messages, await self._question(sampling, seed))
        self.answer = await self._answer(sampling, seed)
        if self.answer.stop != "stop":
            self.answer = replace(self.answer, reply_ids=self.answer.reply_ids[:OPENING])
        prompt = renderer.prompt(messages)
        if not self.answer.reply_ids or len(prompt) + len(self.answer.reply_ids) > renderer.context:
            return Reply("", "overflow", len(prompt))
        return replace(self.answer, prompt_ids=prompt)

    async def _question(self, sampling: Sampling, seed: int) -> str:
        task, wanted = self.brief.task, self._missing[0]
        if self.settings.questions == "model":
            told = self._turn.single_turn[-1]["content"]
            prompt = question_prompt(told, self.brief.family.say(task, wanted))
            reply = await self.frozen.reply(prompt, replace(sampling, max_tokens=QUESTION_TOKENS), seed)
            question, values = reply.text.strip().strip('"'), (task.fields.get("facts") or {}).values()
            if reply.stop == "stop" and is_fair(question, told, self._missing, list(map(str, values))):
                return question
            self.notes.append("a template replaced a question that leaked, invented or rambled")
        return template_question(wanted, random.Random(seed))

    async def _answer(self, sampling: Sampling, seed: int) -> Reply:
        """The frozen model's answer to the single-turn view. One cut short has no stop token to teach."""
        seeds = [derive(seed, n) for n in range(self.settings.best_of)]
        answers = await asyncio.gather(
            *(self.frozen.reply(self._turn.single_turn, sampling, s) for s in seeds)
        )
        if len(answers) == 1:
            return answers[0]
        scores = [await self.brief.family.grade(self.brief.task, answer.text) for answer in answers]
        return answers[scores.index(max(scores))]


class WarmStartSft(Method):
    name = stage = "warm_start"
    settings: WarmStart

    def __init__(self, items: Sequence[Brief], settings: WarmStart, seed: int, vary: bool) -> None:
        super().__init__(items, settings, seed)
        self.vary = vary

    async def rollout(self, item: Brief, student: Generator, teacher: Generator, number: int) -> Rollout:
        """A question at each turn while something is missing, and then the teacher's single-turn answer."""
        settings, assistant = self.settings, Assistant(item, teacher, self.settings)
        plain = episode(item, "sharded" if settings.multi_turn else "full", vary=self.vary)
        relayed = replace(plain, make_user=lambda seed: assistant.relay(plain.make_user(seed)))
        transcript = await play(relayed, assistant, settings.sampling, derive(self.seed, number))
        rollout, answer = (
            Rollout(plain.episode_id, transcript.messages(), notes=assistant.notes),
            assistant.answer,
        )
        # Questions that lead to no answer would teach the model only ever to ask.
        if not (answer and transcript.exchanges[-1].reply.reply_ids):
            return rollout.skipped(TOO_LONG)
        taught = [
            Example("supervised", e.reply.prompt_ids, e.reply.reply_ids, asks=not e.turn.learn, turn=index)
            for index, e in enumerate(transcript.exchanges)
        ]
        if settings.multi_turn and picked(number, settings.single_turn_share):
            taught.append(Example("supervised", answer.prompt_ids, answer.reply_ids))
        rollout.examples.extend(taught)
        if settings.choice_weight and (questions := [e.reply for e in taught if e.asks]):
            for e in taught:
                question = e.reply if e.asks else questions[-1]
                rollout.examples.append(
                    choice(e.prompt, question, answer.reply_ids, teacher.renderer.lead, e.asks, e.turn)
                )
        if answer.stop != "stop":
            rollout.notes.append("an answer was cut at max_tokens, so only its opening is taught")
        return rollout

    def terms(self) -> dict[str, Term]:
        return {"supervised": Term(1, cross_entropy), **choice_terms(self.settings)}

    def generators(self) -> set[str]:
        return {"teacher"}
