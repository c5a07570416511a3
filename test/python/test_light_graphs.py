"""Everyday lines come out as the few plain nodes that other tools look for."""

import jit2onnx
import pytest
import torch
from conftest import BATCH, Function


def operators(exported):
    return [node.op_type for node in exported.proto.graph.node]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (lambda x: x.argmax(1), ["ArgMax"]),
        (lambda x: x.amin(1), ["ReduceMin"]),
        (lambda x: tuple(x.max(1)), ["ReduceMax", "ArgMax"]),
        (lambda x: tuple(x.topk(2)), ["TopK"]),
        (lambda x: tuple(x.sort()), ["TopK"]),
    ],
)
def test_assuming_no_nan_leaves_the_bare_operator(convert, line, expected):
    model = Function(line)
    exported = convert(model, torch.randn(2, 5), assume_no_nan=True, **BATCH)
    assert operators(exported) == expected
    exported.assert_agrees(model, torch.randn(3, 5))


@pytest.mark.parametrize("target", ["onnxruntime", "tensorrt"])
@pytest.mark.parametrize(
    "line", [lambda x: x.argmin(1), lambda x: tuple(x.max(1)), lambda x: tuple(x.topk(3))]
)
def test_nan_and_infinities_keep_their_order_with_a_branch_and_without(convert, line, target):
    model = Function(line)
    exported = convert(model, torch.randn(2, 5), target=target, **BATCH)
    assert operators(exported).count("If") == (target == "onnxruntime")
    top = torch.finfo().max
    for row in ([1, top, torch.inf, torch.nan, 0], [top, torch.inf, -torch.inf, 2, 3], range(5)):
        exported.assert_agrees(model, torch.tensor([row], dtype=torch.float32))


def test_assuming_no_nan_still_allows_for_rows_that_were_filtered_away(convert):
    model = Function(lambda x: x[x[:, 0] > 0].topk(2).values)
    exported = convert(model, torch.ones(2, 5), assume_no_nan=True, **BATCH)
    exported.assert_agrees(model, -torch.ones(3, 5))


def test_assuming_no_nan_contradicts_guarding_it(convert):
    with pytest.raises(jit2onnx.ExportError, match="contradict"):
        convert(torch.nn.ReLU(), torch.ones(1), assume_no_nan=True, nan_guards=True)


@pytest.mark.parametrize("cell", [torch.nn.LSTMCell, torch.nn.GRUCell])
def test_writes_to_a_cells_gates_need_no_scatter(convert, cell):
    model = cell(5, 3)
    exported = convert(model, torch.randn(2, 5), **BATCH)
    assert not {"ScatterElements", "Range"} & set(operators(exported))
    exported.assert_agrees(model, torch.randn(3, 5))


def test_write_to_pieces_that_overlap_shows_in_each(convert):
    def forward(x):
        pieces = (y := x + 1).tensor_split([3, 1], 1)
        pieces[2].mul_(2)
        return y, pieces[0]

    model = Function(forward)
    convert(model, torch.randn(2, 5), **BATCH).assert_agrees(model, torch.randn(3, 5))


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.int64])
@pytest.mark.parametrize("divisor", [3, 4])
def test_floor_division_by_a_known_number_is_short_and_exact(convert, dtype, divisor):
    model, limits = Function(lambda x: x // divisor), torch.iinfo(dtype)
    x = torch.tensor([limits.min, limits.min + 1, -5, -4, -3, 0, 5, limits.max], dtype=dtype)
    exported = convert(model, x)
    assert len([name for name in operators(exported) if name != "Cast"]) <= 4
    exported.assert_agrees(model, x)


def test_no_attribute_is_written_at_its_default(convert):
    exported = convert(torch.nn.Hardsigmoid(), torch.randn(2, 5))
    assert [attribute.name for attribute in exported.proto.graph.node[0].attribute] == ["alpha"]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (torch.nn.Upsample(scale_factor=2), "mode"),
        (lambda x: x.chunk(2), "axis"),
    ],
)
def test_defaults_that_runtimes_mistake_are_written(convert, line, name):
    exported = convert(Function(line), torch.randn(2, 1, 2, 2))
    assert name in [attribute.name for attribute in exported.proto.graph.node[0].attribute]
