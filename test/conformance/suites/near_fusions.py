"""Lines that a runtime fuses into one kernel, and lines that only look like them."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from case import Case, Group

WEIGHT, BIAS = torch.linspace(0.5, 2, 6), torch.linspace(-1, 1, 6)
SQUARE = torch.arange(36.0).reshape(6, 6).sin()
KERNEL = torch.arange(36.0).reshape(6, 6, 1, 1).cos()


def norm(x, first=-1, second=-1, power=2, epsilon=1e-5, weight=WEIGHT, bias=BIAS):
    centered = x - x.mean(first, keepdim=True)
    spread = (centered.pow(power).mean(second, keepdim=True) + epsilon).sqrt()
    return centered / spread * weight + bias


def rms(x, y, axis=-1, power=2):
    return y * (x.pow(power).mean(axis, keepdim=True) + 0.1).rsqrt() * WEIGHT


def gelu(x, y, root=2**0.5, one=1.0, half=0.5):
    return x * ((y / root).erf() + one) * half


def tanh_gelu(x, cubic=0.044715, scale=0.7978845608, half=0.5):
    return x * (half * (1 + (scale * (x + cubic * (x * (x * x)))).tanh()))


def attend(x, y, axis=-1, scale=0.4):
    return ((x @ y.transpose(-1, -2)) * scale).softmax(axis) @ y


LINES: dict[str, Callable] = {
    "softplus": lambda x, y: (x.exp() + 1).log(),
    "softplus_of_two": lambda x, y: ((x.exp() + 2).log(), (3 + y.exp()).log()),
    "softplus_of_tensor": lambda x, y: ((x.exp() + y.abs()).log(), torch.logaddexp(x, y)),
    "swish_of_other": lambda x, y: (x * y.sigmoid(), x * (x * 3).sigmoid(), x / (1 + y.exp())),
    "mish_of_other": lambda x, y: x * F.softplus(y).tanh(),
    "hardswish_of_other": lambda x, y: (x * F.hardsigmoid(y), x * (x + 2).clamp(0, 6) / 6),
    "softmax": lambda x, y: x.exp() / x.exp().sum(1, keepdim=True),
    "softmax_two_axes": lambda x, y: x.exp() / x.exp().sum((1, 2), keepdim=True),
    "softmax_dropped_axis": lambda x, y: x[0].exp() / x[0].exp().sum(1),
    "softmax_other_peak": lambda x, y: (
        (e := (x - x.amax(2, keepdim=True)).exp()) / e.sum(1, keepdim=True)
    ),
    "normalize": lambda x, y: (F.normalize(x), F.normalize(y, dim=-1, eps=2.5)),
    "normalize_bare": lambda x, y: x / x.norm(dim=2, keepdim=True),
    "normalize_two_axes": lambda x, y: x / x.norm(dim=(1, 3), keepdim=True),
    "normalize_dropped_axis": lambda x, y: x[0] / x[0].norm(dim=1),
    "normalize_shifted": lambda x, y: x / (x.norm(dim=1, keepdim=True) + 2),
    "normalize_by_hand": lambda x, y: x / ((x * x).sum(1, keepdim=True).sqrt() + 2),
    "normalize_by_power": lambda x, y: x / (x.pow(4).sum(1, keepdim=True).sqrt() + 2),
    "normalize_clipped": lambda x, y: x / (x * x).sum(1, keepdim=True).clamp(min=5).sqrt(),
    "norm": lambda x, y: (norm(x), norm(y, epsilon=0.5)),
    "norm_channels": lambda x, y: norm(x, 1, 1),
    "norm_two_axes": lambda x, y: (norm(x, (2, 3), (2, 3)), norm(y, (1, 3), (1, 3))),
    "norm_mixed_axes": lambda x, y: norm(x, -1, -2),
    "norm_fourth_power": lambda x, y: norm(x, power=4),
    "norm_broadcast_weight": lambda x, y: norm(x, weight=WEIGHT[:, None], bias=BIAS[:, None]),
    "norm_tensor_weight": lambda x, y: (norm(x, weight=y), norm(y, weight=2.0, bias=x)),
    "rms": lambda x, y: (rms(x, x), rms(x, y), rms(y, y, 1), rms(y, y, power=4)),
    "gelu": lambda x, y: (gelu(x, x), gelu(x, y)),
    "gelu_constants": lambda x, y: (gelu(x, x, root=1.5), gelu(y, y, one=1.5, half=0.4)),
    "gelu_tanh": lambda x, y: (tanh_gelu(x), tanh_gelu(y, cubic=0.1), tanh_gelu(x + y, half=0.6)),
    "attention": lambda x, y: (attend(x, y), attend(y, x, -2), attend(x, x, scale=-1.0)),
    "scaled_product": lambda x, y: (x @ SQUARE * 2 + BIAS, y @ SQUARE + BIAS[:, None], x @ y + 1),
    "transposed_product": lambda x, y: (x.transpose(1, 3) @ SQUARE, x.mT @ y.transpose(1, 2)),
    "convolution_then": lambda x, y: (
        F.conv2d(x, KERNEL) * WEIGHT + BIAS,
        (F.conv2d(y, KERNEL).relu() + x).relu(),
        F.conv2d(x + y, KERNEL) + y[:, :1],
    ),
    "convolution_shared": lambda x, y: ((z := F.conv2d(x, KERNEL)).relu(), z + y, z),
    "convolution_clipped": lambda x, y: (
        F.conv2d(x, KERNEL, BIAS).clamp(-0.5, 1) * BIAS[:, None, None]
    ),
    "padded_pools": lambda x, y: (
        F.max_pool2d(F.pad(x, (1, 1, 1, 1)), 2),
        F.avg_pool2d(F.pad(y, (1, 0, 0, 1), value=2.0), 3, 1, 1, count_include_pad=False),
    ),
    "padded_convolution": lambda x, y: F.conv2d(F.pad(x, (1, 1, 0, 0), value=3.0), KERNEL),
    "casts": lambda x, y: ((x * 5).long().float() * y, (y * 3).int().bool().float()),
    "rounded_sums": lambda x, y: (
        ((x > 0).sum(1) - 3).div(2, rounding_mode="trunc"),
        (y.sum(1) * 3).long(),
        (x @ y).long() // 3,
    ),
    "neutral_operands": lambda x, y: (
        x[0] * torch.ones(1, 1, 1, 1),
        y[0] + torch.zeros(1, 1, 1, 1),
    ),
    "tied_square": lambda x, y: F.linear(x[:, 0, 0] @ SQUARE + y[:, 0, 0], SQUARE),
    "tied_square_batched": lambda x, y: F.linear(x @ SQUARE + y, SQUARE),
    "joined_and_absolute": lambda x, y: (
        z := torch.cat([x.flatten()[:1] - 9, torch.zeros(1)]),
        z.abs(),
    ),
    "convolution_argmax": lambda x, y: F.conv2d(x, KERNEL).argmax(1),
    "convolution_max": lambda x, y: (*(z := F.conv2d(x, KERNEL).relu()).max(1), z.amin((2, 3))),
    "convolution_topk": lambda x, y: tuple(F.conv2d(x, KERNEL).topk(2, 1)),
    "resized_argmax": lambda x, y: F.interpolate(
        F.conv2d(x, KERNEL), (9, 9), mode="bilinear"
    ).argmax(1),
    "spatial_attention": lambda x, y: (
        (z := F.conv2d(x, KERNEL)) * F.conv2d(z.amax(1, keepdim=True), KERNEL[:1, :1]).sigmoid()
    ),
    "scaled_extremes": lambda x, y: ((x * -2).amax(1), (y * -2).relu().amin(-1) * 3),
    "leaky": lambda x, y: (torch.maximum(x, x * 3), torch.maximum(y, y * -0.2)),
}


class Line(torch.nn.Module):
    def __init__(self, function: Callable):
        super().__init__()
        self.function = function

    def forward(self, x, y):
        return self.function(x, y * 1.5 + x)


def _group(name: str, function: Callable) -> Group:
    def group() -> Iterator[Case]:
        inputs = [(torch.randn(n, 6, 6, 6), torch.randn(n, 6, 6, 6)) for n in (2, 2, 3)]
        yield Case(f"{name}/fixed", Line(function), inputs[:2])
        yield Case(f"{name}/free", Line(function), inputs, dynamic={0: [0], 1: [0]})

    return group


GROUPS = {name: _group(name, function) for name, function in LINES.items()}
