"""Gradient checkpointing for a share of the layers."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer


@contextmanager
def recomputing(model: Any, share: float) -> Iterator[None]:
    """The first `share` of the layers keep only their input.

    transformers' own switch takes all layers or none, and needs training mode, which turns dropout on.
    """
    layers = [layer for layer in model.modules() if isinstance(layer, GradientCheckpointingLayer)]
    chosen = layers[: max(0, math.ceil(share * len(layers)))]
    for layer in chosen:
        layer.forward = partial(checkpoint, layer.forward, use_reentrant=False, preserve_rng_state=False)
    try:
        yield
    finally:
        for layer in chosen:
            del layer.forward
