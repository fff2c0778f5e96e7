"""What is learnt. Start at distil.py, which is the method itself; warm_start.py runs before it.

A task's facts are its shards, which a user gives one a turn. A round plays `distil.round` conversations with
the current weights, and then makes the updates on them. fic/config/settings.py has each setting's default.

A method has two parts, and the trainer does the rest:

    rollout(item, student, teacher, number) -> Rollout    plays a conversation, and makes examples of it
    terms() -> {name: Term(weight, loss)}                 says how the examples of each name are scored

An `Example(term, prompt, reply, teacher_prompt)` holds token ids. The student scores `reply` after `prompt`,
and the teacher, which is the model as it was before training, scores it after `teacher_prompt`.

    loss(student_logits, teacher_logits, tokens) -> [positions]

is plain torch on logits [positions, vocabulary], a chunk at a time. `tokens` has the reply's `ids`, and each
one's `position` in its reply and its `turn`, the number of replies before it. The trainer divides each term's
sum by its number of tokens in the whole update, adds the terms by weight, and leaves the rest to autograd.

To change the loss or the method from a file of your own: `distil.loss=FILE.py:NAME`,
`distil.method=FILE.py:CLASS`. examples/ has one of each. Your loss is D in both the `distil` and the
`retention` term, so it should be zero where the two sides' logits agree.
"""

from fic.methods.distil import Distillation
from fic.training.method import Example, Rollout, Term, Tokens, play

__all__ = ["Distillation", "Example", "Rollout", "Term", "Tokens", "play"]
