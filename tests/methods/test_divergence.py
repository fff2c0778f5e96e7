import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import fic
from fic.training.chunks import CHUNK

KINDS = [("reverse_kl", 0.5), ("forward_kl", 0.5), ("jsd", 0.1), ("jsd", 0.5), ("jsd", 0.9)]


def definition(student, teacher, kind, beta=0.5, temperature=1.0):
    s, t = (student.double() / temperature).softmax(-1), (teacher.double() / temperature).softmax(-1)

    def kl(p, q):
        return (p * (p / q).log()).sum(-1)

    m = beta * t + (1 - beta) * s
    return {"reverse_kl": kl(s, t), "forward_kl": kl(t, s), "jsd": beta * kl(t, m) + (1 - beta) * kl(s, m)}[
        kind
    ]


def logits(*shape, dtype=torch.float32, seed=0):
    pair = 3 * torch.randn(2, *shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    return [side.to(dtype).requires_grad_() for side in pair]


def test_hand_worked_values():
    student, teacher = torch.tensor([0.5, 0.5]).log(), torch.tensor([0.9, 0.1]).log()
    assert fic.divergence(student, teacher).item() == pytest.approx(math.log(5 / 3))
    assert fic.divergence(student, teacher, "forward_kl").item() == pytest.approx(0.368064, abs=1e-6)
    assert fic.divergence(student, teacher, "jsd").item() == pytest.approx(0.101749, abs=1e-6)


@pytest.mark.parametrize(("kind", "beta"), KINDS)
@pytest.mark.parametrize("temperature", [1.0, 0.5, 2.0])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 2e-5)])
def test_value_and_gradient_are_the_definitions(kind, beta, temperature, dtype, tolerance, monkeypatch):
    monkeypatch.setitem(CHUNK, "cpu", 150)  # several chunks, the last one short
    student, teacher = logits(2, 8, 50, dtype=dtype)
    weights = torch.linspace(-1, 2, 14).view(2, 7)
    found = fic.divergence(student[:, :-1], teacher[:, 1:], kind, beta, temperature)
    expected = definition(student[:, :-1], teacher[:, 1:].detach(), kind, beta, temperature)
    assert found.dtype == torch.float32
    torch.testing.assert_close(found.double(), expected, rtol=max(tolerance, 1e-7), atol=tolerance)
    (reference,) = torch.autograd.grad(expected, student, weights.double())
    found.backward(weights)
    torch.testing.assert_close(student.grad, reference, rtol=tolerance, atol=tolerance)
    assert teacher.grad is None


@pytest.mark.parametrize("beta", [0, 1, -0.1, math.nan])
def test_a_jsd_that_trains_nothing_is_refused(beta):
    with pytest.raises(ValueError, match=r"forward_kl.*reverse_kl"):
        fic.divergence(*logits(2, 5), "jsd", beta)


def test_bad_arguments_are_named():
    student, teacher = logits(3, 5)
    with pytest.raises(ValueError, match="reverse_kl, forward_kl, jsd"):
        fic.divergence(student, teacher, "kl")
    with pytest.raises(ValueError, match="temperature"):
        fic.divergence(student, teacher, temperature=0)
    with pytest.raises(ValueError, match=r"\(3, 5\).*\(1, 5\)"):
        fic.divergence(student, teacher[:1])


@pytest.mark.parametrize(("kind", "beta"), KINDS)
def test_bfloat16_logits_are_widened_first(kind, beta):
    student, noise = logits(64, 4000, dtype=torch.bfloat16)
    teacher = (student + noise / 100).detach()
    found = fic.divergence(student, teacher, kind, beta)
    torch.testing.assert_close(found.double(), definition(student, teacher, kind, beta), atol=3e-6, rtol=0)
    assert (fic.divergence(student, student + 0, kind, beta) >= 0).all()
    found.sum().backward()
    assert student.grad.dtype == torch.bfloat16


@pytest.mark.parametrize(("kind", "beta"), KINDS)
@pytest.mark.parametrize("sides", [(0,), (1,), (0, 1)])
def test_impossible_tokens_give_finite_gradients(kind, beta, sides):
    pair = [side.detach() for side in logits(4, 10)]
    for side in sides:
        pair[side][:, 7:] = -math.inf
    found = fic.divergence(pair[0].requires_grad_(), pair[1], kind, beta)
    found.sum().backward()
    assert found.isfinite().all() and pair[0].grad.isfinite().all()
    if len(sides) == 2:
        expected = definition(pair[0][:, :7], pair[1][:, :7], kind, beta)
        torch.testing.assert_close(found, expected.float())


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 5), st.integers(1, 40), st.floats(0.01, 0.99), st.integers(0, 99))
def test_properties(positions, vocabulary, beta, seed):
    a, b = logits(positions, vocabulary, seed=seed)
    torch.testing.assert_close(fic.divergence(a, b), fic.divergence(b, a, "forward_kl"))
    torch.testing.assert_close(fic.divergence(a + 5, b - 2), fic.divergence(a, b), atol=1e-4, rtol=1e-4)
    jsd = fic.divergence(a, b, "jsd", beta)
    torch.testing.assert_close(jsd, fic.divergence(b, a, "jsd", 1 - beta))
    assert ((jsd >= 0) & (jsd <= math.log(2) + 1e-6)).all()
