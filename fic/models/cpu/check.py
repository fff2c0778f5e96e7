"""The check that a speed-up passes before it replaces the plain form."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from fic.runs.progress import log


def probe(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Fixed noise, which leaves the run's random numbers alone."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(dtype)


def agrees(
    name: str, fast: Callable[..., Any], plain: Callable[..., Any], *inputs: Tensor, tolerance: float = 1e-5
) -> bool:
    """Whether `fast` gives the outputs of `plain` to within rounding, and its gradients by the `inputs`."""
    try:
        for expected, found in zip(_results(plain, inputs), _results(fast, inputs), strict=True):
            bound = max(tolerance, 2 * torch.finfo(expected.dtype).eps) * expected.norm()
            alike = (found.dtype, found.shape) == (expected.dtype, expected.shape)
            if not (alike and (found - expected).norm() <= bound):
                raise ValueError("its results differ")
    except Exception as error:  # a private interface can change in any way
        _say_once(name, type(error).__name__)
        return False
    return True


def _results(function: Callable[..., Any], inputs: tuple[Tensor, ...]) -> list[Tensor]:
    leaves = [tensor for tensor in inputs if tensor.requires_grad]
    with torch.set_grad_enabled(bool(leaves)):
        out = function(*inputs)
    outputs = [out] if isinstance(out, Tensor) else list(out)
    if leaves:
        directions = [probe(*output.shape, dtype=output.dtype).cos() for output in outputs]
        outputs += torch.autograd.grad(outputs, leaves, directions)
    return outputs


@cache
def _say_once(name: str, cause: str) -> None:
    log.info("The faster %s failed its check (%s), so the plain form runs.", name, cause)
