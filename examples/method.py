"""A method of your own: SFT on the teacher's single-turn answer, at the end of the student's conversation.

fic run smoke distil.method=examples/method.py:AnswerSft --out runs/own-method
"""

import torch

from fic.methods import Distillation, Example, Rollout, Term, play


def cross_entropy(student_logits, teacher_logits, tokens):
    return torch.nn.functional.cross_entropy(student_logits, tokens.ids, reduction="none")


class AnswerSft(Distillation):
    async def rollout(self, item, student, teacher, number):
        seed, sampling = self.seed + number, self.settings.sampling
        transcript = await play(item.episode(seed), student, sampling, seed)
        last = transcript.exchanges[-1]
        answer = await teacher.reply(last.turn.single_turn, sampling, seed)
        example = Example("sft", last.reply.prompt_ids, answer.reply_ids)
        return Rollout(transcript.episode_id, transcript.messages(), [example])

    def terms(self):
        return {"sft": Term(1.0, cross_entropy)}
