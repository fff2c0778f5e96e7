"""A loss of your own: reverse KL, with more weight on the opening of each reply.

fic run smoke distil.loss=examples/loss.py:opening_first --out runs/own-loss
"""

import torch


def opening_first(student_logits, teacher_logits, tokens):
    """[positions, vocabulary] -> [positions]. `tokens` has `ids`, `position` and `turn`, each [positions]."""
    student, teacher = student_logits.log_softmax(-1), teacher_logits.log_softmax(-1)
    divergence = (student.exp() * (student - teacher)).sum(-1)
    return torch.where(tokens.position < 8, 2.0, 1.0) * divergence
