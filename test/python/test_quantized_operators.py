"""Single operators on quantized tensors, compared as integers, scale and zero point."""

import io

import jit2onnx
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import Function
from torch import nn

Q = torch.ops.quantized
IMAGE = (2, 4, 7, 6)
CHANNELS = torch.tensor([0.5, 1.0, -1.5, 2.0])


def traced(function, x):
    return torch.jit.trace(Function(function), x, check_trace=False)


def free_batch(x="x"):
    return {"input_names": [x], "dynamic_axes": {x: [0]}}


def other(q):
    return torch.quantize_per_tensor(q.dequantize().flip(1) * 0.7, 0.043, 90, q.dtype)


def through_view(q):
    q = q.clone()
    q[:, 1:3].relu_()
    F.hardtanh_(q.view(-1, 6).t()[::2], -0.5, 0.5)
    return q


def assigned(q):
    q = q.clone()
    q[:, 0] = q[:, 2]
    q[1].copy_(q.dequantize()[0] * 0.4)
    return q


def relu6_in_place(q):
    Q.relu6(q, True)
    return q


# These move or select integers, or only change their meaning.
EXACT = {
    "quantize": lambda q: q,
    "reshape": lambda q: q.permute(0, 2, 3, 1).reshape(q.size(0), -1).unsqueeze(1).contiguous(),
    "slice": lambda q: q[:, 1:, ::2, 3],
    "chunk": lambda q: q.chunk(2, 1)[1],
    "index": lambda q: q[:, torch.tensor([3, 0])].flip(2),
    "expand": lambda q: q[:, :1].expand(-1, 3, -1, -1),
    "channel_shuffle": lambda q: F.channel_shuffle(q, 2),
    "pixel_shuffle": lambda q: F.pixel_shuffle(q, 2),
    "dropout": lambda q: F.dropout(q, 0.5, False),
    "relu": torch.relu,
    "relu6": F.relu6,
    "quantized_relu6": lambda q: Q.relu6(q),
    "relu6_in_place": relu6_in_place,
    "hardtanh": lambda q: F.hardtanh(q, -0.73, 1.21),
    "clamp": lambda q: q.clamp(max=0.81),
    "quantized_clamp": lambda q: Q.clamp(q, -0.4, 0.9),
    "threshold": lambda q: F.threshold(q, 0.41, -1.0),
    "quantized_threshold": lambda q: Q.threshold(q, 0.41, -1.0),
    "max_pool1d": lambda q: F.max_pool1d(q.flatten(2), 3, 2),
    "max_pool2d": lambda q: F.max_pool2d(q, 3, 2, 1, ceil_mode=True),
    "max_pool3d": lambda q: F.max_pool3d(q.unsqueeze(1), 2),
    "quantized_max_pool": lambda q: torch.quantized_max_pool2d(q, [2, 2]),
    "nearest": lambda q: F.interpolate(q, scale_factor=2),
    "pad": lambda q: F.pad(q, [1, 2, 0, 1], value=0.51),
    "reflect": lambda q: F.pad(q, [1, 2, 0, 1], mode="reflect"),
    "max": lambda q: q.max(1)[0],
    "topk": lambda q: q.topk(2)[0],
    "sort": lambda q: q.sort(2)[0],
    "stack": lambda q: torch.stack([q, q.flip(1)], 1),
    "masked_fill": lambda q: q.masked_fill(q > 0.5, -1.0),
    "write_through_view": through_view,
    "assignment": assigned,
    "add_scalar": lambda q: Q.add_scalar(q, 1.3),
    "add_scalar_relu": lambda q: Q.add_relu(q, -0.7),
    "mul_scalar": lambda q: Q.mul_scalar(q, 2.5),
    "mul_negative": lambda q: Q.mul(q, -0.3),
    "mul_negative_relu": lambda q: Q.mul_relu(q, -0.3),
    "mul_zero": lambda q: Q.mul(q, 0),
    "from_integers": lambda q: torch._make_per_tensor_quantized_tensor(q.int_repr(), 0.2, 7),
}
# These round anew, and a tie may fall the other way.
ROUNDED = {
    "requantize": lambda q: torch.quantize_per_tensor(q.dequantize(), 0.0071, 100, q.dtype),
    "avg_pool2d": lambda q: F.avg_pool2d(q, 3, 2, 1),
    "avg_pool_ceil": lambda q: F.avg_pool2d(q, 3, 2, 1, ceil_mode=True),
    "avg_pool_no_pad": lambda q: F.avg_pool2d(q, 3, 3, 1, True, count_include_pad=False),
    "avg_pool_divisor": lambda q: F.avg_pool2d(q, 3, divisor_override=5),
    "avg_pool3d": lambda q: F.avg_pool3d(q.unsqueeze(1), 3),
    "adaptive_avg_pool": lambda q: F.adaptive_avg_pool2d(q, (3, 2)),
    "global_avg_pool": lambda q: F.adaptive_avg_pool2d(q[..., :5], 1),
    "bilinear": lambda q: F.interpolate(q, size=(9, 13), mode="bilinear"),
    "grid_sample": lambda q: F.grid_sample(q, q.dequantize()[..., :2], align_corners=True),
    "mean": lambda q: q.mean(2),
    "std": lambda q: q.std(2),
    "cat": lambda q: torch.cat([q, other(q)], 1),
    "sigmoid": torch.sigmoid,
    "hardsigmoid": F.hardsigmoid,
    "hardsigmoid_": lambda q: F.hardsigmoid(q, inplace=True),
    "tanh": torch.tanh,
    "gelu": F.gelu,
    "leaky_relu": lambda q: F.leaky_relu(q, 0.21),
    "leaky_relu_": lambda q: F.leaky_relu_(q, 0.21),
    "add": lambda q: Q.add(q, other(q), 0.0571, 110),
    "add_relu": lambda q: Q.add_relu(q, other(q), 0.0571, 30),
    "mul": lambda q: Q.mul(q, other(q), 0.0571, 110),
    "mul_broadcast": lambda q: Q.mul(q, other(q)[:, :, :1, :1], 0.0571, 110),
    "add_beyond_range": lambda q: Q.add(q, 9.0),
    "add_below_range": lambda q: Q.add(q, -9.0),
    "quantized_cat": lambda q: Q.cat([q, other(q)], 2, 0.0571, 110),
    "quantized_cat_relu": lambda q: Q.cat_relu([q, other(q)], 1, None, None),
    "matmul": lambda q: Q.matmul(q, other(q).transpose(2, 3), 0.171, 110),
    "softmax": lambda q: Q.softmax(q, 1, 1 / 256, 0),
    "softmax_scaled": lambda q: Q.softmax(q, -1, 0.0071, 20),
    "hardswish": lambda q: Q.hardswish(q, 0.0271, 20),
    "quantized_sigmoid": lambda q: Q.sigmoid(q, 0.011, 20),
    "quantized_leaky_relu": lambda q: Q.leaky_relu(q, 0.1, True, 0.0271, 40),
    "prelu": lambda q: Q.prelu(
        q, torch.quantize_per_tensor(CHANNELS / 9, 0.0023, 100, q.dtype), 0.0171, 60
    ),
    "elu": lambda q: Q.elu(q, 0.0271, 60, 1.3),
    "celu": lambda q: Q.celu(q, 0.0271, 60, 1.3),
    "batch_norm": lambda q: Q.batch_norm2d_relu(
        q, CHANNELS, CHANNELS / 3, CHANNELS / 5, CHANNELS.abs(), 1e-3, 0.0571, 20
    ),
    "layer_norm": lambda q: Q.layer_norm(q, [7, 6], None, None, 1e-5, 0.0271, 100),
    "group_norm": lambda q: Q.group_norm(q, 2, CHANNELS, CHANNELS / 3, 1e-5, 0.0571, 100),
    "instance_norm": lambda q: Q.instance_norm(q, None, None, 1e-5, 0.0271, 100),
    "dynamic": lambda q: torch.quantize_per_tensor_dynamic(q.dequantize().sin(), q.dtype, True),
}


@pytest.mark.parametrize(("dtype", "opset"), [(torch.quint8, 18), (torch.qint8, 13)])
@pytest.mark.parametrize("name", [*EXACT, *ROUNDED])
def test_operator(name, dtype, opset, convert):
    if name in ("channel_shuffle", "grid_sample"):
        dtype = torch.quint8  # PyTorch has these for no other.

    def function(x):
        zero = 120 if dtype == torch.quint8 else -9
        return (EXACT | ROUNDED)[name](torch.quantize_per_tensor(x, 0.031, zero, dtype))

    def both_forms(x):
        y = function(x)
        return y.int_repr(), y.dequantize()

    x = torch.randn(IMAGE) * 2
    exported = convert(traced(both_forms, x), x, opset_version=opset, **free_batch())
    x = torch.randn(5, *IMAGE[1:]) * 2
    want = function(x)
    integers, real = exported(x)
    assert integers.dtype == want.int_repr().numpy().dtype
    wrong = np.abs(integers.astype(int) - want.int_repr().numpy())
    assert wrong.max() <= (0 if name in EXACT else 1)
    assert wrong.mean() < (0.6 if name == "bilinear" else 0.2)  # PyTorch's bilinear truncates.
    meaning = (integers.astype(np.float32) - want.q_zero_point()) * want.q_scale()
    np.testing.assert_allclose(real, meaning, rtol=1e-5, atol=1e-6)


SCALES, ZEROS = torch.tensor([0.05, 0.1, 0.2, 0.01]), torch.tensor([3, 0, 9, 100])
REAL = {
    "qint32": (10, lambda x: torch.quantize_per_tensor(x, 1e-3, 7, torch.qint32).dequantize()),
    "tensor_scale": (
        10,
        lambda x: torch.quantize_per_tensor(
            x, x.abs().max() / 99, torch.tensor(101), torch.quint8
        ).dequantize(),
    ),
    "per_channel": (
        13,
        lambda x: torch.quantize_per_channel(x, SCALES, ZEROS, 1, torch.quint8).dequantize(),
    ),
    "float_zero_points": (
        13,
        lambda x: torch.quantize_per_channel(x, SCALES, ZEROS + 0.3, 1, torch.quint8).dequantize(),
    ),
    "comparison": (10, lambda x: torch.quantize_per_tensor(x, 0.5, 9, torch.quint8) >= 0.5),
    "fake": (10, lambda x: torch.fake_quantize_per_tensor_affine(x, 0.01, 3, -128, 127)),
    "fake_4_bits": (10, lambda x: torch.fake_quantize_per_tensor_affine(x, 0.1, 3, 0, 15)),
    "fake_16_bits": (10, lambda x: torch.fake_quantize_per_tensor_affine(x, 0.01, 300, 0, 65535)),
    "fake_half": (10, lambda x: torch.fake_quantize_per_tensor_affine(x.half(), 0.25, 3, 0, 255)),
    "fake_twice": (
        10,
        lambda x: torch.fake_quantize_per_tensor_affine(
            torch.fake_quantize_per_tensor_affine(x, 0.5, 128, 0, 255), 0.0213, 128, 0, 255
        ),
    ),
    "fake_per_channel": (
        13,
        lambda x: torch.fake_quantize_per_channel_affine(x, SCALES, ZEROS.int(), 1, 0, 127),
    ),
    "fake_float_zero_points": (
        13,
        lambda x: torch.fake_quantize_per_channel_affine(x, SCALES, ZEROS + 0.3, 1, 0, 127),
    ),
    "fake_learnable": (
        10,
        lambda x: torch._fake_quantize_learnable_per_tensor_affine(
            x, SCALES[:1], torch.tensor([40.7]), 0, 255
        ),
    ),
    "fake_learnable_per_channel": (
        13,
        lambda x: torch._fake_quantize_learnable_per_channel_affine(
            x, SCALES, ZEROS + 0.7, 1, 0, 127
        ),
    ),
}


@pytest.mark.parametrize("name", REAL)
def test_conversion_from_its_lowest_opset(name, convert):
    opset, function = REAL[name]
    x = torch.randn(IMAGE) * 2
    module = traced(function, x)
    for each in (opset, 21):
        convert(module, x, opset_version=each).assert_agrees(module, torch.randn(IMAGE) * 3)
    with pytest.raises(jit2onnx.ExportError, match=f"lowest opset .* is {opset}"):
        convert(module, x, opset_version=opset - 1)


class Asks(nn.Module):
    def forward(self, x):
        q = torch.quantize_per_tensor_dynamic(x, torch.quint8, False)
        scale, zero = torch._choose_qparams_per_tensor(x, True)
        kind = q.is_quantized and q.dtype == torch.quint8 and not q.is_floating_point()
        return q.q_scale() * 1e4, q.q_zero_point(), scale * 1e4, zero, kind, q.numel()


def test_scale_chosen_at_run_time(convert):
    module = torch.jit.script(Asks())
    x = torch.randn(9)
    exported = convert(module, x, **free_batch())
    for values in (x, x.abs(), -x.abs(), x * 1e-4, x * 0):
        exported.assert_agrees(module, values)


class Branches(nn.Module):
    def pick(self, q, x):
        if bool(x.sum() > 0):
            return Q.add(q, q, 0.5, 100)
        return q

    def forward(self, x):
        q = self.pick(torch.quantize_per_tensor(x, 0.125, 128, torch.quint8), x)
        parts = [q, q]
        for _ in range(x.size(0)):
            parts[1] = Q.mul_scalar(parts[1], -2.0)
        return parts[0].dequantize(), parts[1].dequantize(), parts[1].q_scale()


def test_scales_pass_through_branches_and_loops(convert):
    module = torch.jit.script(Branches())
    x = torch.tensor([1.0, 2.5, -0.5])
    exported = convert(module, x, **free_batch())
    for values in (x, -x, x[:2], x[:0]):
        exported.assert_agrees(module, values)


def test_quantized_result_is_dequantized(convert):
    x = torch.randn(5)
    module = traced(lambda x: torch.quantize_per_tensor(x, 0.1, 128, torch.quint8), x)
    with pytest.warns(jit2onnx.ExportWarning, match="dequantize"):
        convert(module, x).assert_agrees(lambda x: module(x).dequantize(), x)


class GrowingList(nn.Module):
    def forward(self, x):
        q = torch.quantize_per_tensor(x, 0.1, 128, torch.quint8)
        return torch.cat([q for _ in range(x.size(0))]).dequantize()


class Rescales(nn.Module):
    def forward(self, x):
        q = torch.quantize_per_tensor(x, 0.1, 128, torch.quint8)
        q[0] = torch.quantize_per_tensor(x[1], 0.2, 128, torch.quint8)
        return q.dequantize()


class RescalesBase(nn.Module):
    def forward(self, x):
        q = torch.quantize_per_tensor(x, 0.1, 128, torch.quint8)
        row = q[0]
        F.hardsigmoid(q, inplace=True)
        return row.dequantize()


class NoQuantizedForm(nn.Module):
    def forward(self, x):
        return torch.quantize_per_tensor(x, 0.1, 128, torch.quint8).exp()


@pytest.mark.parametrize(
    ("module", "reason"),
    [
        (GrowingList, "quint8|quantized"),
        (Rescales, "changes the scale of a tensor in place"),
        (RescalesBase, "may have overwritten"),
        (NoQuantizedForm, "not supported on quantized tensors"),
    ],
)
def test_refusals(module, reason):
    with pytest.raises(jit2onnx.ExportError, match=reason):
        jit2onnx.export(
            torch.jit.script(module()), (torch.randn(3, 2),), io.BytesIO(), **free_batch()
        )


def test_quantized_input_is_refused():
    q = torch.quantize_per_tensor(torch.randn(3), 0.1, 128, torch.quint8)
    with pytest.raises(jit2onnx.ExportError, match="is quantized; pass floats"):
        jit2onnx.export(traced(torch.dequantize, q), (q,), io.BytesIO())
