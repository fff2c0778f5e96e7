"""The shorter norms and rotary encoding against the model's own code."""

import pytest
import torch

from fic.models.cpu import shortcuts
from tests import tiny as models


@pytest.mark.parametrize(
    ("architecture", "config", "turns"),
    [
        ("llama", {}, True),
        ("olmo2", {}, True),
        ("phi3", {"partial_rotary_factor": 0.5}, False),
        ("cohere", {}, False),
    ],
)
def test_they_give_the_models_logits_and_gradients_or_stay_out(tiny, architecture, config, turns):
    def through(short):
        model = models.stock(tiny(architecture, **config)).requires_grad_()
        torch.manual_seed(0)
        for weight in model.parameters():
            weight.data += 0.1 * torch.randn_like(weight)
        if short:
            shortcuts.take_shortcuts(model)
            names = model.model.layers[0].self_attn.forward.__globals__
            assert (names[shortcuts.ROTARY] is shortcuts._rotary) == turns
            assert ("forward" in vars(model.model.norm)) == (architecture != "cohere")
        logits = model(torch.arange(5, 25).view(2, 10)).logits
        logits.square().mean().backward()
        return logits, [weight.grad for weight in model.parameters()]

    torch.testing.assert_close(through(True), through(False), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("architecture", "turns"), [("llama", True), ("cohere", False)])
def test_in_bfloat16_they_are_as_near_to_float32_as_the_models_own_code(tiny, architecture, turns):
    def through(dtype, short=False):
        model = models.stock(tiny(architecture)).to(dtype).requires_grad_()
        if short:
            shortcuts.take_shortcuts(model)
            names = model.model.layers[0].self_attn.forward.__globals__
            assert (names[shortcuts.ROTARY] is shortcuts._rotary) == turns
            assert ("forward" in vars(model.model.norm)) == turns
        logits = model(torch.arange(5, 25).view(2, 10)).logits.float()
        logits.square().mean().backward()
        return logits, torch.cat([weight.grad.flatten() for weight in model.parameters()])

    passes = through(torch.float32), through(torch.bfloat16), through(torch.bfloat16, short=True)
    for exact, own, short in zip(*passes, strict=True):
        assert (short - exact).norm() < 1.5 * (own - exact).norm()
