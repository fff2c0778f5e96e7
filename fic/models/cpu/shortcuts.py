"""RMS norms and rotary encoding in fewer operations, for a CPU, where torch fuses neither."""

import inspect
from collections.abc import Callable
from functools import lru_cache, partial
from types import FunctionType
from typing import Any

import torch
from torch import Tensor

from fic.models.architecture import text_layers
from fic.models.cpu.check import agrees, probe

ROTARY = "apply_rotary_pos_emb"
_ZERO = torch.zeros((), device="cpu")


def _factors(x: Tensor, floor: Tensor) -> Tensor:
    """1 / √(mean square + ε) of each vector, where `floor` is √(ε · width)."""
    return x.shape[-1] ** 0.5 / torch.linalg.vector_norm(x, dim=-1, keepdim=True).hypot_(floor)


class _Norm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, floor: Tensor) -> Tensor:
        wide = x.float()
        ctx.save_for_backward(x, weight, factors := _factors(wide, floor))
        return (wide * factors).to(x.dtype).mul_(weight)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, factors = ctx.saved_tensors
        x, weighted = x.float(), (gradient * weight).float()
        along = torch.linalg.vecdot(weighted, x).unsqueeze(-1) * factors.square()
        by_weight = (gradient * x * factors).sum_to_size(weight.shape) if ctx.needs_input_grad[1] else None
        return weighted.addcmul_(x, along, value=-1 / x.shape[-1]).mul_(factors), by_weight, None


def _norm(layer: Any, floor: Tensor, x: Tensor) -> Tensor:
    if x.dtype != layer.weight.dtype:  # under autocast, where models differ in the type that they give
        return type(layer).forward(layer, x)
    if torch.is_grad_enabled():
        return _Norm.apply(x, layer.weight, floor)
    wide = x.float()
    lengths = torch.linalg.vector_norm(wide, dim=-1, keepdim=True).hypot_(floor)
    return torch.addcdiv(_ZERO, wide, lengths, value=x.shape[-1] ** 0.5).type_as(x).mul_(layer.weight)


@lru_cache(maxsize=2)
def _angles(cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    """Found by identity: every layer of a forward pass is given the same two."""
    first, second = sin[:, None].chunk(2, dim=-1)
    return cos[:, None], torch.cat([-first, second], dim=-1)


def _rotary(query: Tensor, key: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, ...]:
    cos, sin = _angles(cos, sin)
    return tuple((x * cos).addcmul_(x.roll(x.shape[-1] // 2, -1), sin) for x in (query, key))


def _shorten_norm(layer: Any) -> None:
    short = partial(_norm, layer, torch.tensor(layer.variance_epsilon * layer.weight.shape[-1]).sqrt())
    x = 0.01 * probe(2, *layer.weight.shape, dtype=layer.weight.dtype)  # small, so that ε counts
    if all(agrees("RMS norm", short, layer, given) for given in (x, x.clone().requires_grad_())):
        layer.forward = short


def _compared(own: Callable[..., Any], names: dict[str, Any], *inputs: Tensor, **options: Any) -> Any:
    """Stands in for a layer's first call, and leaves in `names` the function for all later ones."""
    same = agrees("rotary encoding", partial(_rotary, **options), partial(own, **options), *inputs)
    names[ROTARY] = _rotary if same else own
    return names[ROTARY](*inputs, **options)


def _shorten_rotary(layer: Any, forward: Any) -> None:
    """The layer keeps its own code, with a copy of the names that this code sees."""
    names = dict(forward.__globals__)
    names[ROTARY] = partial(_compared, names[ROTARY], names)
    code = FunctionType(forward.__code__, names, None, forward.__defaults__, forward.__closure__)
    # A bound method would tie the layer to itself, and its weights would outlive the model.
    layer.__class__ = type(type(layer).__name__, (type(layer),), {"forward": code})


def take_shortcuts(model: Any) -> None:
    """Each layer is checked, and then the whole model, which gets its own code back if it fails."""
    classes = {layer: type(layer) for layer in text_layers(model).values()}

    def logits(ids: Tensor) -> Tensor:
        return model(ids, use_cache=False).logits

    def shortened(ids: Tensor) -> Tensor:
        for layer, own in classes.items():
            scaled = hasattr(layer, "variance_epsilon") and getattr(layer, "weight", None) is not None
            if own.__name__.endswith("RMSNorm") and scaled:
                _shorten_norm(layer)
            elif ROTARY in (forward := inspect.unwrap(own.forward)).__code__.co_names:
                _shorten_rotary(layer, forward)
        return logits(ids)

    tolerance = 1e-3 if model.dtype == torch.float32 else 0.1
    if not agrees("forward pass", shortened, logits, torch.arange(2, 8)[None], tolerance=tolerance):
        for layer, own in classes.items():
            layer.__class__ = own
            vars(layer).pop("forward", None)
