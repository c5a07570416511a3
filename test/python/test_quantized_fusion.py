"""ONNX Runtime's rewrites around quantization must not change what a model computes."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F

N = 32
SCALES = torch.linspace(0.02, 0.04, N)
ZEROS = torch.zeros(N, dtype=torch.int32)
ROUNDINGS = {
    "float": lambda x, k: x,
    "uint8": lambda x, k: torch.fake_quantize_per_tensor_affine(x, 0.0313 * k, 120, 0, 255),
    "int8": lambda x, k: torch.fake_quantize_per_tensor_affine(x, 0.0313 * k, 0, -128, 127),
    "rows": lambda x, k: torch.fake_quantize_per_channel_affine(x, SCALES * k, ZEROS, 0, -128, 127),
    "columns": lambda x, k: torch.fake_quantize_per_channel_affine(
        x, SCALES * k, torch.arange(100, 100 + N, dtype=torch.int32), 1, 0, 255
    ),
}
# Each gets the input, a square weight and a bias.
OPERATORS = {
    "conv": lambda x, w, b: F.conv2d(x.view(-1, N, 1, 1), w.view(N, N, 1, 1), b),
    "linear": F.linear,
    "linear_3d": lambda x, w, b: F.linear(x.expand(2, N, N), w, b),
    "linear_after_relu": lambda x, w, b: x.relu() @ w.t(),
    "matmul": lambda x, w, b: x @ w,
    "addmm": lambda x, w, b: torch.addmm(b, x, w),
    "add": lambda x, w, b: x + w,
    "softmax": lambda x, w, b: x.softmax(1) * 30,
    "sigmoid": lambda x, w, b: x.sigmoid(),
    "transpose": lambda x, w, b: x.t(),
}


class Rounded(torch.nn.Module):
    def __init__(self, operator, roundings):
        super().__init__()
        self.operator = operator
        self.before, self.on_weight, self.after = (ROUNDINGS[name] for name in roundings)
        self.weight, self.bias = torch.randn(N, N), torch.randn(N)

    def forward(self, x):
        y = self.operator(self.before(x, 1), self.on_weight(self.weight, 1), self.bias)
        return self.after(y, 10 if y.abs().max() > 12 else 1.37)


@pytest.mark.parametrize("name", OPERATORS)
def test_every_mix_of_roundings(name, convert):
    activations = ["float", "uint8", "columns"]
    weights = ["float"] if name in ("softmax", "sigmoid", "transpose") else ROUNDINGS
    x = torch.randn(N, N) * 2
    for roundings in itertools.product(activations, weights, activations):
        model = Rounded(OPERATORS[name], roundings)
        (got,) = convert(torch.jit.trace(model, x, check_trace=False), x)(x)
        differs = ~np.isclose(got, model(x).numpy(), rtol=0, atol=1e-3)
        # Only a value that is close to a tie may be rounded the other way.
        assert differs.mean() <= (0 if roundings[2] == "float" else 0.01), roundings
