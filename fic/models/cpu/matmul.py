"""Matmul kernels for a CPU's linear layers: in generation, which has few rows, and in training."""

import functools
import itertools
import timeit
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor

from fic.config.settings import Compute
from fic.core.places import cache
from fic.core.seeds import digest
from fic.models.cpu.check import agrees, probe
from fic.models.forward import head, reply_states

Matmul = Callable[[Tensor], Tensor]
SAME_INPUT = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))


def plain(weight: Tensor, bias: Tensor | None) -> Matmul:
    return partial(torch.nn.functional.linear, weight=weight, bias=bias)


def transposed(weight: Tensor, bias: Tensor | None) -> Matmul:
    """As W·xᵀ, which some BLAS libraries do twice as fast with few rows."""

    def matmul(x: Tensor) -> Tensor:
        out = torch.mm(weight, x.reshape(-1, x.shape[-1]).T).T.contiguous()
        return (out if bias is None else out.add_(bias)).view(*x.shape[:-1], -1)

    return matmul


def half(weight: Tensor, bias: Tensor | None) -> Matmul:
    """Float32 arithmetic on weights that are packed once, in 16 bits: half as much to read in each step."""
    packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)
    # Straight to the dispatcher: `torch.ops` spends longer on inspecting `packed` than on a small matmul.
    multiply = torch.ops.quantized.linear_dynamic_fp16.default._handle
    return lambda x: torch._C._dispatch_call_boxed(multiply, x, packed)


def onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")


def blocked(weight: Tensor, bias: Tensor | None) -> Matmul:
    """On weights that are laid out once as oneDNN reads them."""
    return partial(onednn, weight=torch.ops.mkldnn._reorder_linear_weight(weight, 16), bias=bias)


def has_onednn(device: str, dtype: str) -> bool:
    """With AVX2 alone it is no faster than torch's BLAS."""
    if device != "cpu" or torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    return torch.backends.mkldnn.is_available() and (dtype == "float32" or has_bfloat16())


def has_bfloat16() -> bool:
    return any(map(torch.cpu.get_capabilities().get, ("amx_bf16", "avx512_bf16")))


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(weight)
        return onednn(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return onednn(gradient, ctx.saved_tensors[0].T), None, None


class OnednnLinear(torch.nn.Linear):
    """For float32, which torch itself gives to its BLAS."""

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.requires_grad or torch.is_autocast_enabled("cpu"):
            return super().forward(x)
        return _Frozen.apply(x, self.weight, self.bias)


def use_onednn(model: Any) -> None:
    """In float32 with many rows it is twice as fast on AMD's AVX-512 cores. On Intel's, MKL is faster."""
    if not has_onednn("cpu", "float32") or "Intel" in torch.cpu.get_capabilities()["cpu_name"]:
        return
    weight, bias, x = probe(8, 16), probe(8), probe(1, 3, 16).requires_grad_()
    if agrees("oneDNN matmul", lambda x: _Frozen.apply(x, weight, bias), plain(weight, bias), x):
        for layer in model.modules():
            if type(layer) is torch.nn.Linear:
                layer.__class__ = OnednnLinear


class Direct(torch.nn.Linear):
    """A call goes straight to `forward`. With few rows, torch's search for hooks is a tenth of the time."""

    __call__ = property(attrgetter("forward"))


KERNELS: dict[str, Callable[[Tensor, Tensor | None], Matmul]] = {
    "plain": plain,
    "transposed": transposed,
    "half": half,
    "blocked": blocked,
}


class _Joined:
    """One matmul for several layers. The first to get an input works out the others' outputs too."""

    def __init__(self, matmul: Matmul, sizes: list[int]) -> None:
        self.matmul, self.sizes = matmul, sizes
        self.ready: dict[int, tuple[Tensor, Tensor]] = {}

    def part(self, index: int, x: Tensor) -> Tensor:
        if index not in self.ready or self.ready[index][0] is not x:
            self.ready = dict(enumerate((x, out) for out in self.matmul(x).split_with_sizes(self.sizes, -1)))
        return self.ready.pop(index)[1]


def _is_linear(layer: Any) -> bool:
    return type(layer) in (torch.nn.Linear, OnednnLinear)


def called_layers(model: Any) -> set[Any]:
    """The linear layers that text goes through: no vision tower's, and none that only lends its weight."""
    called: set[Any] = set()
    layers = filter(_is_linear, model.modules())
    hooks = [layer.register_forward_pre_hook(lambda layer, _: called.add(layer)) for layer in layers]
    try:
        with torch.no_grad():
            head(model)(reply_states(model, [([0], [0])]))
    finally:
        for hook in hooks:
            hook.remove()
    return called


def by_input(model: Any) -> list[list[Any]]:
    """Each module once, and together the linear layers whose names say that they read the same input."""
    groups = {layer: [layer] for layer in model.modules()}
    for parent, names in itertools.product(model.modules(), SAME_INPUT):
        group: list[Any] = [getattr(parent, name, None) for name in names]
        if all(_is_linear(layer) and (layer.bias is None) == (group[0].bias is None) for layer in group):
            groups |= {layer: [] for layer in group} | {group[0]: group}
    return [group for group in groups.values() if group]


def _checked(kernel: str, weight: Tensor, bias: Tensor | None) -> Matmul | None:
    """The kernel on these weights, if it gives the plain results. `half` rounds a merged adapter."""
    made = functools.cache(partial(KERNELS[kernel], weight, bias))
    x = probe(1, 2, weight.shape[1], dtype=weight.dtype)
    works = agrees(f"{kernel} matmul", lambda x: made()(x), plain(weight, bias), x, tolerance=1e-3)
    return made() if works else None


def kernel_for(layers: list[Any], compute: Compute) -> str:
    """`half` is for weights that 16 bits hold as they are, so ask before an adapter is merged."""
    if not _is_linear(layers[0]):
        return "plain"
    if compute.product == "half" and not all(_came_from_16_bits(layer.weight) for layer in layers):
        return "blocked" if has_onednn(compute.device, compute.dtype) else "transposed"
    return compute.product


def install(kernel: str, layers: list[Any]) -> None:
    """`layers` read the same input. Where `kernel` copies the weights in any case, they become one matmul."""
    copies = kernel in ("half", "blocked")
    if copies and len(layers) > 1:
        bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
        matmul = _checked(kernel, torch.cat([layer.weight for layer in layers]), bias)
        joined = matmul and _Joined(matmul, [layer.out_features for layer in layers])
        forwards: list[Any] = [joined and partial(joined.part, index) for index in range(len(layers))]
    else:
        forwards = [_checked(kernel, layer.weight, layer.bias) for layer in layers]
    for layer, forward in zip(layers, forwards, strict=True):
        if forward:
            layer.forward, layer.__class__ = forward, Direct
            if copies:
                layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)


def available(device: str, dtype: str) -> list[str]:
    if device != "cpu":
        return ["plain"]
    needs = {
        "half": dtype == "float32" and "fbgemm" in torch.backends.quantized.supported_engines,
        "blocked": has_onednn(device, dtype),
    }
    return [name for name in KERNELS if needs.get(name, True)]


def _came_from_16_bits(weight: Tensor) -> bool:
    return any(
        torch.equal(weight[0].to(narrow).to(weight.dtype), weight[0])
        for narrow in (torch.bfloat16, torch.half)
    )


def fastest(device: str, dtype: str) -> str:
    """Timed once a machine and remembered: the kernels round differently, and runs should repeat exactly."""
    names = available(device, dtype)
    if len(names) == 1:
        return names[0]
    machine = digest(torch.cpu.get_capabilities(), torch.__version__, torch.get_num_threads(), dtype, names)
    note = cache() / f"product-{machine[:16]}"
    if note.exists() and note.read_text() in names:
        return note.read_text()
    weights = torch.ones(16, 1536, 768, dtype=getattr(torch, dtype))  # more than a CPU's cache holds
    inputs = [weights.new_ones(rows, 768) for rows in (4, 16, 64)]

    def seconds(matmuls: list[Any]) -> float:
        return min(
            timeit.repeat(lambda: [matmul(x) for x in inputs for matmul in matmuls], number=1, repeat=4)
        )

    sound = [name for name in names if _checked(name, weights[0], None)]
    best = min(sound, key=lambda name: seconds([KERNELS[name](weight, None) for weight in weights]))
    with suppress(OSError):  # a home that cannot be written only means timing again
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(best)
    return best
