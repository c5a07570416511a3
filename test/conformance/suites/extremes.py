"""Values at which a graph is right only if its runtime is more generous than ONNX requires.

Run it as it is, and with `--target onnx --runtime reference`: ONNX Runtime computes float16 in
float32, which hides an overflow, and the reference evaluator does not.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from case import Case

Function = Callable[[torch.Tensor], object]


class Call(torch.nn.Module):
    def __init__(self, function: Function):
        super().__init__()
        self.function = function

    def forward(self, x: torch.Tensor) -> object:
        return self.function(x)


def filled(value: float, *shape: int) -> torch.Tensor:
    return torch.full(shape, value, dtype=torch.float16)


def halves(*values: float) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float16)


def fully_masked(q: torch.Tensor) -> torch.Tensor:
    mask = torch.full_like(q[..., :4], torch.finfo(torch.float16).min)
    return F.scaled_dot_product_attention(q, -q, q, mask)


def self_attention(q: torch.Tensor) -> torch.Tensor:
    return F.scaled_dot_product_attention(q, q, q)


def cancelled_overflow(x: torch.Tensor) -> torch.Tensor:
    return F.group_norm(x[..., None], 1, filled(50000, 4), filled(-30000, 4))


RAMP = filled(100, 2, 64).cumsum(-1) / 16
ROWS = filled(40, 2, 64)
INFINITE_WINDOWS = torch.tensor([[[-math.inf, -math.inf, torch.finfo().min, -math.inf, 1, 2]]])

# A function, its input and, if it is not 18, the opset.
LINES: dict[str, tuple] = {
    "half_attention_masked_row": (fully_masked, filled(2, 1, 1, 4, 64)),
    "half_attention_node_masked_row": (fully_masked, filled(2, 1, 1, 4, 64), 23),
    "half_attention_scores": (self_attention, filled(200, 1, 1, 4, 64)),
    "half_attention_node_scores": (self_attention, filled(200, 1, 1, 4, 64), 23),
    "half_baddbmm": (lambda a: torch.baddbmm(a[..., :2], a, a.mT, beta=0, alpha=0.125), ROWS[None]),
    "half_addmm": (lambda a: torch.addmm(a[:, :2], a, a.t(), alpha=0.125), ROWS),
    "half_addr": (lambda a: torch.addr(a, a, a, alpha=0.125), halves(400, 300)),
    "half_add_alpha": (lambda x: torch.add(-x, x, alpha=2), filled(40000, 256)),
    "half_gelu": (F.gelu, halves(40000, -3)),
    "half_tanh_gelu": (lambda x: F.gelu(x, approximate="tanh"), halves(-3, -3.5)),
    "half_softplus": (F.softplus, halves(14, 40000)),
    "half_mish": (F.mish, halves(-8, -9)),
    "half_threshold": (lambda x: F.threshold(x, 0.3, 5), halves(0.3, 0.2)),
    "half_ldexp": (lambda x: torch.ldexp(x, x.flip(0)), halves(1e-3, 60000, -30, 20)),
    "half_norm": (lambda x: x.norm(dim=-1), filled(100, 2, 64)),
    "half_variance": (lambda x: x.var(-1), RAMP),
    "half_mean": (lambda x: x.mean(0), filled(2000, 64, 2)),
    "half_sum": (lambda x: x.sum(0), filled(1, 4096, 2)),
    "half_cumsum": (lambda x: x.cumsum(0), filled(1, 4096)),
    "half_softmax": (lambda x: x.softmax(0) * 60000, filled(0, 70000)),
    "half_group_norm": (lambda x: F.group_norm(x, 1), RAMP[None] * 16),
    "half_group_norm_bias": (cancelled_overflow, halves(0, 0, 0, 1)[None]),
    "half_layer_norm": (lambda x: F.layer_norm(x, [64]), RAMP * 16),
    "softplus": (F.softplus, torch.tensor([89.0, 200.0, -200.0])),
    "log_sigmoid": (F.logsigmoid, torch.tensor([-100.0, 100.0])),
    "log_softmax": (lambda x: x.log_softmax(0), torch.tensor([0.0, 200.0])),
    "cast_to_uint8": (torch.Tensor.byte, torch.tensor([-1, 300.5, 3e9 + 5], dtype=torch.float64)),
    "max_pool_of_minus_infinity": (lambda x: F.max_pool1d(x, 2), INFINITE_WINDOWS),
}


def cases(name: str, function: Function, x: torch.Tensor, opset: int = 18) -> Iterator[Case]:
    yield Case(name, Call(function), [(x,)], opset=opset)


GROUPS = {name: functools.partial(cases, name, *line) for name, line in LINES.items()}
