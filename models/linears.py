"""Linear layers for an x86 CPU. Their weights are laid out for the kernel once, not at each call.

None of them can be trained. A row's result depends on those beside it only in its last bits.
"""

import platform
from collections.abc import Callable
from functools import cache

import torch
from torch import nn

_BLOCK = 32  # channels that are rotated together


def can_pack(model: nn.Module) -> bool:
    weight = next(model.parameters())
    return (
        weight.device.type == "cpu"
        and weight.dtype == torch.float32
        and platform.machine() in ("x86_64", "AMD64")
        and torch.backends.mkldnn.is_available()
    )


def replace_linears(module: nn.Module, make: Callable[[nn.Linear], nn.Module]) -> None:
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, make(child))
        else:
            replace_linears(child, make)


def has_bfloat16() -> bool:
    """Whether the CPU multiplies in it, at twice float32's speed or more."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def packed(linear: nn.Linear, *, may_round: bool = False) -> nn.Module:
    """In 16 bits where those hold the weights. Its inputs too, if it `may_round` them."""
    if may_round and has_bfloat16() and _holds(torch.bfloat16, linear):
        return PackedLinear(linear, torch.bfloat16)
    has_kernel = torch.backends.cpu.get_cpu_capability() != "DEFAULT"  # it needs AVX2
    is_half = has_kernel and _holds(torch.float16, linear)
    return HalfLinear(linear) if is_half else PackedLinear(linear, torch.float32)


def _holds(dtype: torch.dtype, linear: nn.Linear) -> bool:
    slices = linear.weight.detach().split(1024)  # the comparison makes four copies
    return all(torch.allclose(each.to(dtype).float(), each, rtol=0, atol=2**-24) for each in slices)


class PackedLinear(nn.Module):
    """With the few rows of a decoding step, the layout is most of a BLAS call."""

    def __init__(self, linear: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype  # of its products. Rows come back in their own.
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach().to(dtype), 16)
        self.bias = None if linear.bias is None else linear.bias.detach().to(dtype)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        product = torch.ops.mkldnn._linear_pointwise.default
        return product(rows.to(self.dtype), self.packed, self.bias, "none", [], "").to(rows.dtype)


class HalfLinear(nn.Module):
    """Float32 sums of float16 weights: a decoding step waits for memory, and reads half as much."""

    dtype = torch.float32

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach(), linear.bias)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.ops.quantized.linear_dynamic_fp16.default(rows, self.packed)


class Int8Linear(nn.Module):
    """8-bit products, with a scale for each row and each output.

    A few channels are far larger than the rest, and would use up the 8 bits. So inputs and weights
    are both turned by a Hadamard matrix, which spreads them out and leaves the product as it is.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = _rotated(linear.weight.detach())  # [outputs, inputs]
        # Without VNNI, the kernel adds each two neighbours' products in 16 bits: they must fit.
        pairs = weight.unflatten(1, (-1, 2)).sum(-1)
        self.scales = torch.cat([weight, pairs], 1).abs().amax(1).clamp(min=1e-12) / 127
        integers = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(integers, [1024, linear.in_features])
        self.zeros = torch.zeros(linear.out_features, dtype=torch.long)
        self.bias = torch.zeros(()) if linear.bias is None else linear.bias.detach()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        turned = _rotated(rows)
        largest = torch.maximum(turned.amax(-1, keepdim=True), -turned.amin(-1, keepdim=True))
        steps = largest.clamp(min=1e-12) / 127  # [..., rows, 1]
        # 128 is zero; two casts are faster.
        integers = turned.div_(steps).add_(128.5).short().byte()
        sums = torch.ops.onednn.qlinear_pointwise(
            *(integers, 1.0, 128),
            *(self.packed, self.scales, self.zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return torch.addcmul(self.bias, sums, steps, out=sums)


def _rotated(rows: torch.Tensor) -> torch.Tensor:
    return (rows.reshape(-1, _BLOCK) @ _hadamard()).view(rows.shape)


@cache
def _hadamard() -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < _BLOCK:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    return matrix / _BLOCK**0.5
