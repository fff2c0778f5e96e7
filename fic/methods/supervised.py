"""The terms that need no teacher: SFT, and the choice between asking and answering."""

import math

import torch
from torch import Tensor

from fic.config.settings import Training
from fic.models.forward import shared_length
from fic.training.method import Example, Term, Tokens


def cross_entropy(student_logits: Tensor, teacher_logits: None, tokens: Tokens) -> Tensor:
    """-log p of each token, or -log(1 - p) where it is to be avoided."""
    ids = tokens.ids[:, None]
    others = student_logits.scatter(1, ids, -torch.inf).logsumexp(1)
    log_odds = student_logits.gather(1, ids)[:, 0] - others
    return torch.nn.functional.softplus(torch.where(tokens.avoid, log_odds, -log_odds))


def choice(
    prompt: list[int], question: list[int], answer: list[int], lead: list[int], asks: bool, turn: int
) -> Example:
    """One token settles whether a reply asks, and is lost in a mean over all tokens.

    It is the first of the question's text, after the template's `lead`; or, if the answer reasons, the first
    of the lead that the answer lacks. To answer is to go on in any other way. Which word the teacher begins
    with would be mostly noise.
    """
    term, at = "chooses_to_ask" if asks else "chooses_to_answer", shared_length(lead, answer)
    return Example(term, prompt + question[:at], question[at : at + 1], avoid=not asks, turn=turn)


def choice_terms(settings: Training, scale: float = 1) -> dict[str, Term]:
    weight = scale * settings.choice_weight
    return {
        "chooses_to_ask": Term(weight, cross_entropy),
        "chooses_to_answer": Term(weight * settings.answer_weight, cross_entropy),
    }


def picked(number: int, share: float) -> bool:
    """True for an evenly spread `share` of the numbers."""
    return math.floor((number + 1) * share) > math.floor(number * share)
