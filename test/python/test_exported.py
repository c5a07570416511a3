"""torch.export programs from Python: the calls, all that a program can hold, and its guards."""

import collections
import dataclasses
import io
import warnings

import jit2onnx
import numpy as np
import onnx
import pytest
import torch
import torch.ao.quantization.fx._decomposed
from conftest import Exported, Function, Holding, arrays, line_of
from torch import nn
from torch._higher_order_ops.associative_scan import associative_scan_op
from torch.export import Dim

X = torch.randn(6, 4)
Q = torch.ops.quantized_decomposed


def program_of(model, *args, free=Dim.AUTO):
    """The first axis of each argument is free."""
    model = model if isinstance(model, nn.Module) else Function(model)
    args = args or (X,)
    return torch.export.export(model, args, dynamic_shapes=tuple({0: free} for _ in args))


def converted(model, *args, **options):
    """The file, and the warnings."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        jit2onnx.export(model, args, buffer, **options)
    notes = [str(w.message) for w in caught if w.category is jit2onnx.ExportWarning]
    return Exported(buffer.getvalue()), notes


def shapes(exported):
    return [port.shape for port in exported.session.get_inputs()]


def operators(exported):
    return [node.op_type for node in exported.proto.graph.node]


# The calls


@pytest.mark.parametrize(
    "options",
    [
        {"dynamic_shapes": ({0: Dim("batch")},)},
        {"dynamic_shapes": {"input": {0: "batch"}}, "dynamo": True, "input_names": ["x"]},
        {"dynamic_shapes": [[Dim("batch"), None]]},
        {"dynamic_axes": {"x": {0: "batch"}}, "dynamo": True, "input_names": ["x"]},
    ],
)
@pytest.mark.parametrize("rows", [1, 3])
def test_eager_model_goes_through_torch_export(options, rows):
    model = nn.Sequential(nn.Linear(4, 2), nn.Dropout())
    exported, notes = converted(model, X[:rows], verify=True, **options)
    assert (shapes(exported), notes, model.training) == ([["batch", 4]], [], True)
    exported.assert_agrees(model.eval(), X)


def test_result_can_be_called_read_and_saved(tmp_path):
    model = nn.Linear(4, 600)
    result = jit2onnx.export(model, (X,), dynamo=True)
    torch.testing.assert_close(result(X), (model(X),))
    result.save(tmp_path / "a.onnx")
    assert onnx.load(tmp_path / "a.onnx") == result.model_proto
    result.save(tmp_path / "b.onnx", external_data=True)
    assert (tmp_path / "b.onnx.data").stat().st_size > 0
    Exported(tmp_path / "b.onnx").assert_agrees(model, X)
    written = jit2onnx.export(result.exported_program, f=tmp_path / "c.onnx")
    assert written.model_proto == result.model_proto


Pair = collections.namedtuple("Pair", "key value")


@dataclasses.dataclass
class Result:
    total: torch.Tensor
    parts: dict


torch.export.register_dataclass(Result)


class Nested(nn.Module):
    def forward(self, past, *rest, mode="a", times=1, more=None):
        return Result(past[0].key * times + rest[0], {"b": [more["u"] + 1, None], 3: past[0].value})


def test_nested_arguments_and_results_have_readable_names():
    args, kwargs = ([Pair(X, X + 1)], X + 2), {"more": {"u": X + 3}, "mode": "b", "times": 2}
    result = jit2onnx.export(Nested(), args, kwargs=kwargs, dynamo=True, verify=True)
    graph = result.model_proto.graph
    assert [port.name for port in graph.input] == ["past.0.key", "past.0.value", "rest_0", "more.u"]
    assert [p.name for p in graph.output] == ["output.total", "output.parts.b.0", "output.parts.3"]
    torch.testing.assert_close(result(*args, **kwargs), (3 * X + 2, X + 4, X + 1))
    with pytest.raises(jit2onnx.ExportError, match="'times' is built into the program as 2"):
        result(*args, **kwargs | {"times": 3})


class Difference(nn.Module):
    def forward(self, x, y):
        return x - y


def test_inputs_may_swap_names_and_be_one_tensor_in_the_example():
    exported, _ = converted(Difference(), X, X, dynamo=True, input_names=["y", "x"])
    assert exported.inputs == ["y", "x"]
    exported.assert_agrees(Difference(), X, X * 3)


def test_int_is_an_input_if_it_is_free():
    model = Holding(lambda self, x, k: x[:2] * k + (k // 2))
    exported, _ = converted(model, X, 5, dynamic_shapes=(None, Dim.DYNAMIC), verify=True)
    exported.assert_agrees(model, X, 8)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (Function(lambda x: x if x.sum() > 0 else -x), {"dynamo": True}, "cannot capture"),
        (torch.jit.script(nn.ReLU()), {"dynamo": True}, "for eager modules"),
        (torch.export.export(nn.ReLU(), (X,)), {"dynamic_axes": {"input": [0]}}, "fixed axis"),
        (torch.export.export(nn.ReLU(), (X,)), {"dynamic_shapes": ({0: "n"},)}, "its own free"),
        (torch.export.export(nn.ReLU(), (X,)), {"kwargs": {"y": X}}, "takes these: input"),
    ],
)
def test_call_that_cannot_be_honoured(model, options, cause):
    with pytest.raises(jit2onnx.ExportError, match=cause):
        converted(model, X, **options)


# What a program holds


def bfloat16_region(x):
    with torch.autocast("cpu"):
        y = torch.einsum("ij,kj->ik", x, x[:2])
        with torch.autocast("cpu", enabled=False):
            z = x @ x.t()
        return y.float(), z, torch.cat([y, z], 1), y.prod(1)


def sizes(x):
    n = x.size(0)
    whole = (n**2 % 5, -n // 4, torch.sym_min(n, 4), torch.sym_ite(n > 4, n, n + 1), n << 1)
    return x[: torch.sym_int(n * 0.5) + 1], x * torch.sym_sqrt(n), *whole


def numbers(x):
    return 1 - x, 2 / x, x.int() * (x.size(0) / 2), torch.full_like(x, True), x + x[0, 0].item()


def nested_control(x):
    def double(y):
        return torch.while_loop(lambda z: z.abs().sum() < 50, lambda z: (z * 2,), (y,))[0]

    return torch.cond(x[0, 0] > 0, double, torch.cos, (x,))


def running_sum(x):
    return associative_scan_op(lambda a, b: [a + b], [x], additional_inputs=())


def bilinear(x):
    return nn.functional.bilinear(x, x[:, :3], torch.arange(24.0).view(2, 4, 3))


def fourier(x):
    spectrum = torch.fft.rfft2(x, norm="ortho")
    there_and_back = torch.fft.ifft(torch.fft.fft(spectrum, norm="forward"))
    return torch.fft.irfft2(spectrum * 2), torch.view_as_real(there_and_back)


def inverse(x):
    return torch.linalg.inv(x.t() @ x + torch.eye(4))


def mapped(x):
    return torch.vmap(lambda row: row @ row)(x)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("decompose", [False, True])
@pytest.mark.parametrize(
    "function", [sizes, numbers, nested_control, running_sum, bilinear, fourier, inverse, mapped]
)
def test_program_agrees(function, decompose):
    program = program_of(function)
    program = program.run_decompositions() if decompose else program
    exported, _ = converted(program, verify=True)
    for x in (X, -X, torch.randn(7, 4)):
        exported.assert_agrees(program.module(), x)


def test_autocast_region_computes_in_the_dtypes_that_pytorch_does():
    exported, _ = converted(program_of(bfloat16_region))
    for got, want in zip(exported(X), arrays(bfloat16_region(X)), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Module()
        self.inner.register_buffer("total", torch.zeros(4))

    def forward(self, x):
        self.inner.total.add_(x.sum(0))
        return x.mul_(2) + self.inner.total


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("decompose", [False, True])
def test_writes_to_buffers_are_state_and_those_to_inputs_a_warning(decompose):
    program = program_of(Counting(), X.clone())
    program = program.run_decompositions() if decompose else program
    with pytest.raises(jit2onnx.ExportError, match=r"changes 'inner\.total'"):
        converted(program)
    exported, notes = converted(program, state_as_inputs=True, verify=True)
    assert (exported.inputs, exported.outputs) == (
        ["x", "inner.total"],
        ["output", "inner.total.next"],
    )
    assert "writes to its input 'x'" in notes[0]
    np.testing.assert_allclose(exported(X, torch.ones(4))[1], X.sum(0) + 1, rtol=1e-5)


def test_weights_and_nodes_keep_their_names():
    model = nn.Sequential(nn.Embedding(4, 4), nn.Sequential(nn.Linear(4, 4, bias=False)))
    model[1][0].weight = model[0].weight
    exported, _ = converted(model, torch.tensor([1]), dynamo=True, do_constant_folding=False)
    assert [weight.name for weight in exported.proto.graph.initializer] == ["0.weight"]
    assert [node.name for node in exported.proto.graph.node] == ["0/Gather", "1.0/Gemm"]


class Unsupported(nn.Module):
    def forward(self, x):
        return torch.linalg.eigvals(x[:4]).abs()


def test_refusal_names_the_module_and_the_line():
    with pytest.raises(jit2onnx.ExportError) as refusal:
        converted(program_of(nn.Sequential(nn.ReLU(), Unsupported())))
    assert "aten::linalg_eigvals" in str(refusal.value)
    assert "\n    in 1\n" in str(refusal.value)
    assert f"{line_of(Unsupported, 'eigvals')}: return torch.linalg" in str(refusal.value)


# PT2E quantization

SCALES, ZEROS = torch.rand(4) / 20 + 0.01, torch.tensor([0, 3, -2, 1])


def per_tensor(x, *grid):
    return Q.dequantize_per_tensor(Q.quantize_per_tensor(x, *grid), *grid)


def per_channel(x, low=-127, high=127, dtype=torch.int8):
    grid = SCALES, ZEROS, 1, low, high, dtype
    return Q.dequantize_per_channel(Q.quantize_per_channel(x, *grid), *grid)


def dynamic(x, choose=Q.choose_qparams.tensor, grid=(-128, 127, torch.int8)):
    chosen = choose(x, *grid[:2], 1e-7, grid[2])
    steps = Q.quantize_per_tensor.tensor(x, *chosen, *grid)
    return Q.dequantize_per_tensor.tensor(steps, *chosen, *grid), *chosen


def per_token(x):
    grid = *Q.choose_qparams_per_token_asymmetric(x, torch.int8), -128, 127, torch.int8
    return Q.dequantize_per_token(Q.quantize_per_token(x, *grid), *grid, torch.float32)


def in_groups(x):
    grid = SCALES.view(2, 2) * 9, ZEROS.view(2, 2), -8, 7, torch.int8, 2
    steps = Q.quantize_per_channel_group(x[:2], *grid)
    return Q.dequantize_per_channel_group(steps, *grid, torch.float32)


QUANTIZED = {
    "uint8": (lambda x: per_tensor(x, 0.01, 100, 0, 255, torch.uint8), True),
    "narrow": (lambda x: per_tensor(x, 0.1, 1, -8, 7, torch.int8), True),
    "int16": (lambda x: per_tensor(x, 1e-3, 5, -1000, 32767, torch.int16), False),
    "per_channel": (per_channel, True),
    "int32": (lambda x: per_channel(x, -(2**20), 2**20, torch.int32), False),
    "dynamic": (dynamic, True),
    "symmetric": (
        lambda x: dynamic(x, Q.choose_qparams_symmetric.tensor, (-127, 127, torch.int8)),
        True,
    ),
    "per_token": (per_token, False),
    "in_groups": (in_groups, False),
}


@pytest.mark.parametrize("kind", QUANTIZED)
def test_quantization(kind):
    function, is_qdq = QUANTIZED[kind]
    x = torch.randn(6, 4)
    exported, _ = converted(Function(function), x, dynamo=True)
    exported.assert_agrees(function, x)
    assert is_qdq == ({"QuantizeLinear", "DequantizeLinear"} <= set(operators(exported)))


# Custom operators


@torch.library.custom_op("program_tests::clipped", mutates_args=())
def clipped(x: torch.Tensor, limit: float) -> torch.Tensor:
    return x.clamp(max=limit) if x.size(0) < 9 else x.clone()


@torch.library.custom_op("program_tests::add_into", mutates_args=["total"])
def add_into(total: torch.Tensor, x: torch.Tensor) -> None:
    total.add_(x)


clipped.register_fake(lambda x, limit: torch.empty_like(x))


def test_custom_operator_is_decomposed_if_python_can(monkeypatch):
    program = program_of(lambda x: clipped(x, 0.5))
    with pytest.raises(jit2onnx.ExportError, match="program_tests::clipped"):
        converted(program)
    table = torch._decomp.decomposition_table
    monkeypatch.setitem(table, torch.ops.program_tests.clipped.default, clipped._init_fn)
    exported, notes = converted(program)
    exported.assert_agrees(program.module(), X)
    assert "x.size(0) < 9" in notes[0]


def adding(total: torch.Tensor, x: torch.Tensor) -> None:
    total.add_(x)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("decompose", [False, True])
def test_custom_operator_that_writes(decompose):
    def function(x):
        total = x.sin()
        add_into(total, x)
        return total * 2

    program = program_of(function)
    with jit2onnx.register_decomposition("program_tests::add_into", adding):
        exported, _ = converted(program.run_decompositions() if decompose else program)
    exported.assert_agrees(function, X)


# Guards


def guards_in(exported):
    return {entry.key: entry.value for entry in exported.proto.metadata_props}["jit2onnx.guards"]


@pytest.mark.parametrize(
    ("function", "condition"),
    [
        (lambda x: x * 2 if x.size(0) % 2 == 0 else x, "x.size(0) % 2 == 0"),
        (lambda x: x[4:] if x.size(0) > 4 else x, "x.size(0) > 4"),
        (lambda x: x[1:] if x.size(0) > 2 else x, "x.size(0) > 2"),
        (lambda x: x * 2 if x.size(0) * 3 != 3003 else x, "3*x.size(0) != 3003"),
        (lambda x: x * 2 if x.numel() < 100000 else x, "4*x.size(0) < 100000"),
        (lambda x: x.view(-1, 8) if x.size(0) % 6 == 0 else x, "x.size(0) % 6 == 0"),
    ],
)
def test_guard_of_a_branch_is_stated_and_verification_stays_within_it(function, condition):
    exported, notes = converted(program_of(function), verify=True)
    assert len(notes) == 1
    assert f"holds only where {condition}. " in notes[0]
    assert condition in guards_in(exported).splitlines()


def test_declared_range_is_stated():
    _, notes = converted(program_of(torch.relu, free=Dim("n", min=3, max=50)))
    assert "x.size(0) >= 3, and x.size(0) <= 50" in notes[0]


def test_guard_that_is_left_to_run_time_is_stated():
    program = torch.export.export(
        Function(lambda x: x * 2 if x.size(0) % 3 == 0 else x),
        (X,),
        dynamic_shapes=({0: Dim.AUTO},),
        prefer_deferred_runtime_asserts_over_guards=True,
    )
    assert "x.size(0) % 3 == 0" in converted(program)[1][0]


class Odd(nn.Module):
    def forward(self, scale, *rest):
        return rest[0] * scale if rest[0].size(0) % 2 else rest[0]


@pytest.mark.parametrize("strict", [False, True])
def test_guard_is_read_whatever_it_calls_the_argument(strict):
    free = (None, ({0: Dim.AUTO},))
    program = torch.export.export(Odd(), (2, torch.ones(5)), dynamic_shapes=free, strict=strict)
    assert "where rest_0.size(0) % 2 != 0. " in converted(program)[1][0]


def test_guard_that_cannot_be_read_is_stated_as_it_is():
    program = program_of(torch.relu)
    program._guards_code = ["is_prime(L['x'].size()[0])"]
    assert "is_prime(L['x'].size()[0])" in converted(program)[1][0]


@pytest.mark.parametrize(
    ("model", "example"),
    [
        (Function(lambda x: x + torch.ones(50, 4)[: x.size(0)]), X),
        (Function(lambda x: x.view(-1, 8)), X),
        (nn.Sequential(*(nn.Conv2d(2, 2, 3, 2) for _ in range(3))), torch.ones(2, 2, 40, 50)),
    ],
)
def test_guard_that_the_operators_need_is_only_recorded(model, example):
    free = (dict.fromkeys({0, *range(2, example.dim())}, Dim.AUTO),)
    exported, notes = converted(torch.export.export(model, (example,), dynamic_shapes=free))
    assert notes == []
    assert ".size(" in guards_in(exported)


def test_verification_moves_sizes_together_that_a_guard_ties(tmp_path):
    model = Holding(lambda self, old, new, mask: torch.cat([old, new]) * mask)
    program = program_of(model, X, X[:3].clone(), torch.ones(9, 4))
    jit2onnx.export(program, f=tmp_path / "model.onnx")
    report = jit2onnx.verify(program, (), tmp_path / "model.onnx").report
    assert "only" not in report, report
