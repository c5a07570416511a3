"""Faults that generated programs found, shrunk."""

import torch
import torch.nn.functional as F
from case import case
from torch import nn


def scripted(*free_axes):
    return case(how="script", dynamic={0: list(free_axes)})


@scripted(0)
def step_counted_in_loop():
    class M(nn.Module):
        def forward(self, x):
            k = 1
            for _ in range(x.size(0)):
                k += 1
            return x[:, ::k].expand_as(x).sum(1)

    return M(), [(torch.arange(12.0).view(4, 3),)]


@scripted(0)
def wrapped_product_then_division():
    class M(nn.Module):
        def forward(self, x):
            seed = x.size(0) * 6364136223846793005 + 1442695040888963407
            return seed % 1000

    return M(), [(torch.ones(4),)]


@scripted(0)
def float64_rms_norm_loses_epsilon():
    class M(nn.Module):
        def __init__(self):
            super().__init__()
            self.w = nn.Parameter(torch.tensor([1.0, 2, 3, 4]).double())

        def forward(self, x):
            return x / (x.pow(2).mean(-1, keepdim=True) + 1e-8).sqrt() * self.w

    return M(), [(torch.randn(2, 4).double() * 0.01,)]


@scripted(0, 2, 3)
def resize_to_run_time_size_in_branch():
    class M(nn.Module):
        def forward(self, x):
            k = min(x.size(2), x.size(3))
            if k > 4:
                x = F.interpolate(x, size=[int(x.size(3) * 4 / k), 4], mode="bilinear")
            return x

    return M(), [(torch.randn(2, 4, 5, 6),)]


@scripted(0)
def two_gelus_of_one_input():
    class M(nn.Module):
        def forward(self, x):
            a = x * 0.5 * (1 + (x / 1.4142135623730951).erf())
            b = 0.5 * x * (1 + (0.7978845608028654 * (x + 0.044715 * x.pow(3))).tanh())
            return a.clamp(max=2), torch.where(~(x > 0), b, x)

    return M(), [(torch.randn(2, 4),)]


@scripted(0)
def float64_relu_then_clamp():
    class M(nn.Module):
        def forward(self, x):
            return x.relu().clamp(-1, 2)

    return M(), [(torch.randn(2, 4).double(),)]


@scripted(0)
def norm_whose_weight_broadcasts():
    class M(nn.Module):
        def __init__(self):
            super().__init__()
            self.w = nn.Parameter(torch.tensor([1.0, 2, 3, 4]))

        def forward(self, x):
            return x / (x.pow(2).mean(-1, keepdim=True) + 0.25).sqrt() * self.w

    return M(), [(torch.randn(2, 1),)]
