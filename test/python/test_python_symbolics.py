"""Symbolics that were written for torch.onnx.export."""

import contextlib
import io

import jit2onnx
import numpy as np
import onnx
import pytest
import torch
from conftest import BATCH, Function, Holding, line_of
from torch import Tensor, nn
from torch.onnx import symbolic_helper

X, LONGER = torch.arange(6.0).view(2, 3) - 2, torch.linspace(-3, 9, 15).view(5, 3)


@torch.library.custom_op("peers::bounded", mutates_args=())
def bounded(x: Tensor, order: list[int], limit: float, how: str, shift: Tensor | None) -> Tensor:
    return torch.from_numpy(np.minimum(x.numpy().transpose(order), limit))


@symbolic_helper.parse_args("v", "is", "f", "s", "v")
def bounded_symbolic(g, x, order, limit, how, shift):
    assert how == "min" and symbolic_helper._is_none(shift)
    assert symbolic_helper._get_tensor_sizes(x) == [None, 3]
    turned = g.op("Transpose", x, perm_i=order)
    assert symbolic_helper._get_tensor_rank(turned) == 2
    # The exporter adds the cast.
    return g.op("Min", turned, g.op("Constant", value_t=torch.tensor(limit, dtype=torch.float64)))


class Bounded(nn.Module):
    def forward(self, x):
        return torch.ops.peers.bounded(x, [1, 0], 1.5, "min", None) + 1


@contextlib.contextmanager
def registered(name, symbolic, opset=9):
    torch.onnx.register_custom_op_symbolic(name, symbolic, opset)
    try:
        yield
    finally:
        torch.onnx.unregister_custom_op_symbolic(name, opset)


def graph_of(model, args, **options):
    file = io.BytesIO()
    jit2onnx.export(model, args, file, **options)
    onnx.checker.check_model(file.getvalue(), full_check=True)
    return onnx.load_from_string(file.getvalue())


@pytest.mark.parametrize("compiled", [lambda m: m, torch.jit.script], ids=["eager", "script"])
def test_registered_symbolic_holds_until_it_is_unregistered(convert, compiled):
    model = compiled(Bounded().eval())
    with registered("peers::bounded", bounded_symbolic):
        convert(model, X, verify=True, **BATCH).assert_agrees(model, LONGER)
    with pytest.raises(jit2onnx.ExportError, match="peers::bounded: this operator is not"):
        convert(model, X)


def test_symbolic_overrides_a_rule_from_its_opset_on():
    def contrib(g, x):
        return g.op("com.microsoft::Gelu", x).setType(x.type())

    model = Function(lambda x: x.erf().view(x.size(0), -1))
    with registered("::erf", contrib, 14):
        proto = graph_of(model, X, custom_opsets={"com.microsoft": 1}, **BATCH)
        assert [(node.domain, node.op_type) for node in proto.graph.node] == [
            ("com.microsoft", "Gelu")
        ]
        assert graph_of(model, X, opset_version=13).graph.node[0].op_type == "Erf"


def test_decomposition_wins_over_a_python_symbolic(convert):
    def by_sine(x: Tensor) -> Tensor:
        return x.sin()

    with registered("aten::erf", lambda g, x: g.op("Cos", x), 18):
        with jit2onnx.register_decomposition("aten::erf", by_sine):
            convert(Function(torch.erf), X).assert_agrees(torch.sin, X)
        convert(Function(torch.erf), X).assert_agrees(torch.cos, X)


def test_custom_node_with_no_type_has_that_of_the_trace():
    with registered("peers::bounded", lambda g, x, *_: g.op("peers::bounded", x, limit_f=1.5)):
        output = graph_of(Bounded(), X).graph.output[0].type.tensor_type
        assert (output.elem_type, len(output.shape.dim)) == (onnx.TensorProto.FLOAT, 2)
        with pytest.raises(jit2onnx.ExportError, match="call setType"):
            graph_of(torch.jit.script(Bounded().eval()), X)


class Clipped(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, top, count):
        clipped = torch.from_numpy(np.minimum(x.detach().numpy(), top))
        return clipped, clipped.topk(int(count)).indices

    @staticmethod
    def symbolic(g, x, top, count):
        # An input that is left out.
        bottom = symbolic_helper._optional_input_placeholder_tensor(g)
        clipped = g.op("Clip", x, bottom, torch.tensor(top))
        count = symbolic_helper._unsqueeze_helper(g, count, [0])
        return clipped, g.op("TopK", clipped, count, outputs=2)[1]


@pytest.mark.filterwarnings("error::jit2onnx.ExportWarning")
def test_symbolic_of_a_function_takes_its_place(convert):
    def forward(self, x):
        clipped, best = Clipped.apply(self.layer(x), 99.0, x.size(1) - 1)
        return clipped * 2, best

    model = nn.Sequential(Holding(forward, layer=nn.Linear(3, 3)))
    exported = convert(model, X, input_names=["x"], dynamic_axes={"x": [0]}, verify=True)
    exported.assert_agrees(model, LONGER)
    assert "0/Clip" in [node.name for node in exported.proto.graph.node]


def test_function_whose_forward_is_a_stand_in():
    class Plugin(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, weight):
            return torch.randint(9, (len(x), 7), dtype=torch.int32), torch.randn(len(x))

        @staticmethod
        def symbolic(g, x, weight):
            return g.op("TRT::Plugin", x, weight, version_s="1", outputs=2)

    model = Holding(lambda self, x: Plugin.apply(x, self.weight), weight=nn.Parameter(X))
    graph = graph_of(model, X, output_names=["kinds", "scores"], **BATCH).graph
    assert [(node.domain, list(node.input)) for node in graph.node] == [("TRT", ["x", "weight"])]
    types = [output.type.tensor_type for output in graph.output]
    assert [t.elem_type for t in types] == [onnx.TensorProto.INT32, onnx.TensorProto.FLOAT]
    assert [[dim.dim_value for dim in t.shape.dim] for t in types] == [[0, 0], [0]]


def test_symbolic_that_is_registered_for_all_functions(convert):
    class Negated(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return torch.from_numpy(-x.numpy())

    with registered("prim::PythonOp", lambda g, x, name, **_: g.op(name[:3], x)):
        convert(Function(Negated.apply), X).assert_agrees(torch.neg, X)


def raising(g, x):
    raise NotImplementedError("only for images")


@pytest.mark.parametrize(
    ("symbolic", "reason"),
    [
        (raising, "NotImplementedError: only for images at .*" + line_of(raising, "raise ")),
        (lambda g, x: g.op("NoSuchNode", x), "ONNX has no NoSuchNode"),
        (lambda g, x: g.op("aten::relu", x), "aten::relu, which is not ONNX's"),
        (lambda g, x: 3, "it gives a int"),
        (lambda g, x: None, "does not fit the schema"),
    ],
)
def test_bad_symbolic_is_a_refusal(symbolic, reason):
    with registered("aten::erf", symbolic, 18), pytest.raises(jit2onnx.ExportError, match=reason):
        graph_of(Function(torch.erf), X)
