"""View-Asymmetric Self-Distillation: the student reads the conversation, its frozen self one turn.

loss = D(student(· | conversation), teacher(· | single-turn view))   distil
     + retention_weight · D with both on the single-turn view        retention: keeps single-turn ability
     + waiting_weight · choice_weight · cross-entropy of one token   chooses_to_ask, chooses_to_answer
     + waiting_weight · cross-entropy of warm-start questions        waiting: off unless waiting_share > 0

By default D is forward KL, along the teacher's reply; with `on_policy`, along the student's. It scores the
`learn` turns, where no shard is missing: as a rule, the last.

Training goes on from the warm start's last checkpoint, and the teacher is the model before that.

With `failures_only`, a suite's turns have cross-entropy on the teacher's best reply (`checked`) in place of
D, which would also teach the replies that the grader fails.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from torch import Tensor

from fic.config.settings import Distil
from fic.conversation.best_of import best_of, score_at
from fic.core.extensions import load_function
from fic.core.protocols import Episode
from fic.core.records import Transcript
from fic.core.seeds import derive
from fic.data.items import Item
from fic.methods.divergence import between
from fic.methods.questions import is_question
from fic.methods.supervised import choice, choice_terms, cross_entropy, picked
from fic.training.method import TOO_LONG, Example, Generator, Method, Rollout, Term, Tokens, play


class Distillation(Method):
    name, stage = "distil", "trained"
    settings: Distil

    def __init__(self, items: Sequence[Item], settings: Distil, seed: int) -> None:
        super().__init__(items, settings, seed)
        self.teacher_decay = settings.teacher_decay
        self.questions: list[list[Example]] = []
        """Those of each warm-start conversation."""
        arguments = "student_logits", "teacher_logits", "tokens"
        self._own_loss = load_function(settings.loss, "loss", *arguments) if settings.loss else None

    async def rollout(self, item: Item, student: Generator, teacher: Generator, number: int) -> Rollout:
        """The student plays. Each reply to learn from is paired with that turn's single-turn view."""
        settings, renderer, seed = self.settings, student.renderer, derive(self.seed, number)
        episode = item.episode(seed)
        transcript = await play(episode, student, settings.sampling, seed)
        rollout = Rollout(episode.episode_id, transcript.messages())
        learnt = {
            index: exchange
            for index, exchange in enumerate(transcript.exchanges)
            if exchange.turn.single_turn and (exchange.turn.learn or settings.every_turn)
        }
        if not learnt:
            overflowed = any(e.reply.stop == "overflow" for e in transcript.exchanges)
            return rollout.skipped(TOO_LONG if overflowed else "it has no turn to learn from")
        if settings.skip_teacher_failures and await self._fails(
            teacher, episode, transcript, max(learnt), seed
        ):
            return rollout.skipped("the teacher fails")

        generator, chooses = student if settings.on_policy else teacher, self._chooses(transcript)
        before = sum(message["role"] == "assistant" for message in episode.opening)
        check = episode.grader if settings.failures_only and item.is_audit else None
        for index, exchange in learnt.items():
            view, reply = exchange.turn.single_turn, exchange.reply
            prompt, teacher_prompt = reply.prompt_ids, renderer.prompt(view, episode.tools)
            if check:
                reply, score = await best_of(
                    settings.best_of, teacher, check, transcript, index, settings.teacher_sampling, seed
                )
                if not score:
                    rollout.notes.append("a turn was left out, as the teacher fails it")
                    continue
            # A needless question teaches next to nothing, so the single-turn answer is scored instead.
            elif not settings.on_policy or (chooses and is_question(reply)):
                reply = await generator.reply(
                    view, settings.sampling, derive(seed, index, "teacher"), episode.tools
                )
            ids = reply.reply_ids
            if prompt and ids and max(len(prompt), len(teacher_prompt)) + len(ids) <= renderer.context:
                term, read = ("checked", None) if check else ("distil", teacher_prompt)
                rollout.examples.append(Example(term, prompt, ids, read, turn=before + index))
        if not rollout.examples:
            return rollout.skipped("the teacher fails" if rollout.notes else TOO_LONG)

        if chooses:
            answer = rollout.examples[-1].reply
            rollout.examples.extend(self._choices(transcript, answer, renderer.lead, random.Random(seed)))
        if settings.retention_weight and picked(number, settings.single_turn_share):
            reply = await generator.reply(view, settings.sampling, derive(seed, "single"), episode.tools)
            if reply.reply_ids:
                rollout.examples.append(
                    Example("retention", reply.prompt_ids, reply.reply_ids, reply.prompt_ids)
                )
        if settings.waiting_weight and self.questions and picked(number + 1, settings.waiting_share):
            rollout.examples.extend(
                replace(e, term="waiting") for e in random.Random(seed).choice(self.questions)
            )
        return rollout

    def loss(self, student_logits: Tensor, teacher_logits: Tensor, tokens: Tokens) -> Tensor:
        """D, at each position: [positions, vocabulary] -> [positions]."""
        if self._own_loss:
            return self._own_loss(student_logits, teacher_logits, tokens)
        return between(student_logits, teacher_logits, self.settings.divergence, self.settings.beta)

    def terms(self) -> dict[str, Term]:
        settings, heat = self.settings, self.settings.teacher_temperature

        def sharpened(student_logits: Tensor, teacher_logits: Tensor, tokens: Tokens) -> Tensor:
            return self.loss(student_logits, teacher_logits / heat, tokens)

        return {
            "distil": Term(1, self.loss if heat == 1 else sharpened),
            # Never sharpened: it must be zero while the student is its teacher.
            "retention": Term(settings.retention_weight, self.loss),
            "checked": Term(1, cross_entropy),
            "waiting": Term(settings.waiting_weight, cross_entropy),
            **choice_terms(settings, settings.waiting_weight),
        }

    def generators(self) -> set[str]:
        return {"student", "teacher"} if self.settings.teacher_generates else {"student"}

    def prepare(self, earlier: Sequence[Rollout]) -> None:
        self.questions = [asked for r in earlier if (asked := [e for e in r.examples if e.asks])]

    def _chooses(self, transcript: Transcript) -> bool:
        """Only shards show whether something is missing. In a log or an audit, a question may be right."""
        settings, sharded = self.settings, any(e.turn.shard_ids for e in transcript.exchanges)
        weight = settings.waiting_weight * settings.choice_weight
        return bool(sharded and weight and self.questions and not settings.every_turn)

    def _choices(
        self, transcript: Transcript, answer: list[int], lead: list[int], rng: random.Random
    ) -> Iterator[Example]:
        """At each turn, for or against the student's own question, or else one of the warm start's."""
        for index, exchange in enumerate(transcript.exchanges):
            if (reply := exchange.reply).reply_ids:
                own = is_question(reply) and reply.reply_ids[: len(lead)] == lead  # with no reasoning
                question = reply.reply_ids if own else rng.choice(rng.choice(self.questions)).reply
                yield choice(reply.prompt_ids, question, answer, lead, not exchange.turn.learn, index)

    async def _fails(
        self, teacher: Generator, episode: Episode, transcript: Transcript, index: int, seed: int
    ) -> bool:
        """Whether it scores nothing at that turn, or less than the student: BLEU never reaches 1."""
        if not episode.grader:
            return False
        greedy = replace(self.settings.sampling, temperature=0)
        _, score = await best_of(1, teacher, episode.grader, transcript, index, greedy, seed)
        own = transcript.exchanges[index].reply
        return score == 0 or (score < 1 and score < await score_at(episode.grader, transcript, index, own))
