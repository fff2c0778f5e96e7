"""Attention in two matmuls against torch's fused kernel."""

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from fic.models.cpu import unfused
from fic.models.engine.attention import Group, Span
from fic.models.engine.store import BySlot


@pytest.mark.parametrize("scale", [None, 0.7])
@pytest.mark.parametrize(("dtype", "share"), [(torch.float64, 1e-12), (torch.bfloat16, 0.03)])
def test_values_and_gradients(scale, dtype, share):
    torch.manual_seed(0)
    inputs = [torch.randn(1, 3, tokens, 8).to(dtype) for tokens in (5, 9, 9)]
    mask, direction = torch.full((1, 1, 5, 9), -torch.inf).triu(5), torch.randn(1, 3, 5, 8)

    def through(attend, dtype):
        leaves = [tensor.to(dtype, copy=True).requires_grad_() for tensor in inputs]
        out = attend(*leaves, mask.to(dtype), scale=scale)
        return out, *torch.autograd.grad(out, leaves, direction.to(dtype))

    both = through(unfused.attention, dtype), through(scaled_dot_product_attention, torch.float64)
    for found, exact in zip(*both, strict=True):
        assert (found - exact).norm() < share * exact.norm()


@pytest.mark.parametrize("window", [None, 40])
def test_a_long_span_after_a_shared_prefix(monkeypatch, window):
    torch.manual_seed(0)
    query, stored = torch.randn(150, 4, 8), BySlot(torch.randn(170, 2, 8), torch.randn(170, 2, 8))

    def through(chosen):
        monkeypatch.setattr(unfused, "beats_fused", lambda _: chosen)
        return Group([Span([0] * 150, range(170))], query.device).attend(query, stored, None, window)

    torch.testing.assert_close(through(True), through(False))
