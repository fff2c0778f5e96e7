"""The forms of a linear layer's product on a CPU: in generation, which has few rows, and in training."""

import timeit
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor

from fic.core.places import cache
from fic.core.seeds import digest

Product = Callable[[Tensor], Tensor]


def plain(weight: Tensor, bias: Tensor | None) -> Product:
    return partial(torch.nn.functional.linear, weight=weight, bias=bias)


def transposed(weight: Tensor, bias: Tensor | None) -> Product:
    """As W·xᵀ, which some BLAS libraries do twice as fast with few rows."""

    def product(x: Tensor) -> Tensor:
        out = torch.mm(weight, x.reshape(-1, x.shape[-1]).T).T.contiguous()
        return (out if bias is None else out.add_(bias)).view(*x.shape[:-1], -1)

    return product


def half(weight: Tensor, bias: Tensor | None) -> Product:
    """Float32 arithmetic on weights that are packed once, in 16 bits: half as much to read in each step."""
    packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)
    # Straight to the dispatcher: `torch.ops` spends longer on inspecting `packed` than on a small product.
    multiply = torch.ops.quantized.linear_dynamic_fp16.default._handle
    return lambda x: torch._C._dispatch_call_boxed(multiply, x, packed)


def onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")


def blocked(weight: Tensor, bias: Tensor | None) -> Product:
    """On weights that are laid out once as oneDNN reads them."""
    return partial(onednn, weight=torch.ops.mkldnn._reorder_linear_weight(weight, 16), bias=bias)


def has_onednn(device: str, dtype: str) -> bool:
    """With AVX2 alone it is no faster than torch's BLAS."""
    if device != "cpu" or torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    return torch.backends.mkldnn.is_available() and (dtype == "float32" or has_bfloat16())


def onednn_beats_blas(device: str) -> bool:
    """In float32 with many rows: twice over on AMD's AVX-512 cores, and not on Intel's, which MKL serves."""
    return has_onednn(device, "float32") and "Intel" not in torch.cpu.get_capabilities()["cpu_name"]


def has_bfloat16() -> bool:
    return torch.cpu._init_amx() or torch.cpu._is_avx512_bf16_supported()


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


class Direct(torch.nn.Linear):
    """A call goes straight to `forward`. With few rows, torch's search for hooks is a tenth of the time."""

    __call__ = property(attrgetter("forward"))


FORMS: dict[str, Callable[[Tensor, Tensor | None], Product]] = {
    "plain": plain,
    "transposed": transposed,
    "half": half,
    "blocked": blocked,
}


class _Joined:
    """One product for several layers. The first to get an input works out the others' outputs too."""

    def __init__(self, product: Product, sizes: list[int]) -> None:
        self.product, self.sizes = product, sizes
        self.ready: dict[int, tuple[Tensor, Tensor]] = {}

    def part(self, index: int, x: Tensor) -> Tensor:
        if index not in self.ready or self.ready[index][0] is not x:
            self.ready = dict(enumerate((x, out) for out in self.product(x).split_with_sizes(self.sizes, -1)))
        return self.ready.pop(index)[1]


def install(form: str, layers: list[Any]) -> None:
    """`layers` read the same input. Where `form` copies the weights in any case, they become one product."""
    copies = form in ("half", "blocked")
    joined = None
    if copies and len(layers) > 1:
        bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
        product = FORMS[form](torch.cat([layer.weight for layer in layers]), bias)
        joined = _Joined(product, [layer.out_features for layer in layers])
    for index, layer in enumerate(layers):
        layer.forward = partial(joined.part, index) if joined else FORMS[form](layer.weight, layer.bias)
        layer.__class__ = Direct
        if copies:
            layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)


def available(device: str, dtype: str) -> list[str]:
    if device != "cpu":
        return ["plain"]
    needs = {
        "half": dtype == "float32" and "fbgemm" in torch.backends.quantized.supported_engines,
        "blocked": has_onednn(device, dtype),
    }
    return [name for name in FORMS if needs.get(name, True)]


def came_from_16_bits(weight: Tensor) -> bool:
    return any(
        torch.equal(weight[0].to(narrow).to(weight.dtype), weight[0])
        for narrow in (torch.bfloat16, torch.half)
    )


def fastest(device: str, dtype: str) -> str:
    """Timed once a machine and remembered: the forms round differently, and runs should repeat exactly."""
    names = available(device, dtype)
    if len(names) == 1:
        return names[0]
    machine = digest(torch.cpu.get_capabilities(), torch.__version__, torch.get_num_threads(), dtype, names)
    note = cache() / f"product-{machine[:16]}"
    if note.exists() and note.read_text() in names:
        return note.read_text()
    weights = torch.ones(16, 1536, 768, dtype=getattr(torch, dtype))  # more than a CPU's cache holds
    inputs = [weights.new_ones(rows, 768) for rows in (4, 16, 64)]

    def seconds(products: list[Any]) -> float:
        return min(
            timeit.repeat(lambda: [product(x) for x in inputs for product in products], number=1, repeat=4)
        )

    best = min(names, key=lambda name: seconds([FORMS[name](weight, None) for weight in weights]))
    with suppress(OSError):  # a home that cannot be written only means timing again
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(best)
    return best
