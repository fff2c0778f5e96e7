"""What is learnt. Start at distil.py, which is the paper's method; warm_start.py runs before it.

A method has two parts, and the trainer does the rest:

    rollout(item, student, teacher, number) -> Rollout    plays a conversation, and makes examples of it
    terms() -> {name: Term(weight, loss)}                 says how the examples of each name are scored

An `Example(term, prompt, reply, teacher_prompt)` holds token ids. The student scores `reply` after `prompt`,
and the teacher, which is the model as it was before training, scores it after `teacher_prompt`.

    loss(student_logits, teacher_logits, tokens) -> [positions]

is plain torch on logits [positions, vocabulary], a chunk at a time. `tokens` has the reply's `ids`, and each
one's `position` in its reply and `turn` in its conversation, both from 0. The trainer takes each term's mean
over its tokens in the whole update, sums the terms by weight, and gets the gradient from autograd.

To change the loss or the method from a file of your own: `distil.loss=FILE.py:NAME`,
`distil.method=FILE.py:CLASS`. examples/ has one of each.
"""

from fic.methods.distil import Distillation
from fic.training.method import Example, Rollout, Term, Tokens, play

__all__ = ["Distillation", "Example", "Rollout", "Term", "Tokens", "play"]
