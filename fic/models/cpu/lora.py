"""peft's LoRA layer, without its three element-wise operations on the output."""

import copy
from functools import partial
from typing import Any

from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor

from fic.models.cpu.check import agrees, probe


class FusedLora(LoraLinear):
    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        out = self.base_layer(rows)
        # Laid out so, its gradient is a matmul with few rows, which takes half the time of few columns.
        widen = self.lora_B["default"].weight.T.contiguous().to(out.dtype)
        out.addmm_(self.lora_A["default"](rows), widen, alpha=self.scaling["default"])
        return out.unflatten(0, x.shape[:-1])


def fuse_lora(model: Any) -> None:
    layers = [layer for layer in model.modules() if type(layer) is LoraLinear]
    layers = [layer for layer in layers if not (layer.lora_variant or layer.lora_bias["default"])]
    if not layers:
        return
    sample = copy.deepcopy(layers[0]).float()
    for weight in sample.parameters():  # B starts at zero, which would hide a fault
        if weight.requires_grad:
            weight.data = probe(*weight.shape)
    x = probe(1, 3, sample.in_features).requires_grad_()
    if agrees("LoRA layer", partial(FusedLora.forward, sample), sample, x):
        for layer in layers:
            layer.__class__ = FusedLora
