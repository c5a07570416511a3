"""Holds a file to the table of operators that NVIDIA publishes for TensorRT 10.15.

The table is docs/operators.md in onnx/onnx-tensorrt. This copy has the operators that jit2onnx may
write, and is kept apart from the target's own so that one checks the other.
"""

from __future__ import annotations

from collections.abc import Iterator

import onnx
from onnx import TensorProto, numpy_helper

NEWEST_OPSET = 24
HALF_AND_SINGLE = {TensorProto.FLOAT, TensorProto.FLOAT16}
FLOATS = HALF_AND_SINGLE | {TensorProto.BFLOAT16}
NUMBERS = FLOATS | {TensorProto.INT32, TensorProto.INT64}
ANY = NUMBERS | {TensorProto.BOOL}
_ROWS = [
    ({TensorProto.BOOL}, "And Not Or Xor"),
    ({TensorProto.INT8}, "DequantizeLinear"),
    (HALF_AND_SINGLE, "GridSample Mish NonMaxSuppression NonZero RoiAlign"),
    (
        FLOATS,
        """Acos Acosh Asin Asinh Atan Atanh AveragePool BatchNormalization Ceil Celu Clip Conv
        ConvTranspose Cos Cosh CumSum Einsum Elu Erf Exp Floor GRU Gemm GlobalAveragePool
        GlobalMaxPool HardSigmoid HardSwish InstanceNormalization IsInf LSTM LayerNormalization
        LeakyRelu Log LogSoftmax MatMul MaxPool PRelu QuantizeLinear RMSNormalization RNN
        RandomNormalLike RandomUniformLike Reciprocal Resize RotaryEmbedding Round Selu Sigmoid Sin
        Sinh Softmax Softplus Sqrt Tan Tanh Upsample""",
    ),
    (
        NUMBERS,
        """Abs Add ArgMax ArgMin DepthToSpace Div Equal Gelu Greater GreaterOrEqual IsNaN Less
        LessOrEqual Max Min Mod Mul Neg Pad Pow Range ReduceL1 ReduceL2 ReduceMax ReduceMean
        ReduceMin ReduceProd ReduceSum Relu Scatter ScatterElements ScatterND Sign Sub Sum TopK""",
    ),
    (
        ANY,
        """Concat Constant ConstantOfShape Expand Flatten Gather GatherElements Identity If Loop
        RandomNormal RandomUniform Reshape Shape Size Slice Split Squeeze Tile Transpose Trilu
        Unsqueeze Where""",
    ),
    (ANY | {TensorProto.UINT8}, "Cast"),
]
DTYPES = {name: dtypes for dtypes, names in _ROWS for name in names.split()}


def _restrictions(node: onnx.NodeProto, rank: int, stored: dict) -> Iterator[str]:
    given = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    if node.op_type in ("AveragePool", "MaxPool"):
        if rank not in (4, 5) or len(node.output) > 1 or set(given.get("dilations", [1])) != {1}:
            yield "needs two or three axes, no indices and no dilation"
    elif node.op_type == "GridSample" and rank != 4:
        yield "needs four axes"
    elif node.op_type == "Resize" and (given.get("mode") == b"cubic" or given.get("antialias")):
        yield "is cubic or antialiased"
    elif node.op_type == "ScatterND" and given.get("reduction", b"none") != b"none":
        yield "has a reduction"
    elif node.op_type == "TopK" and node.input[-1] in stored:
        if numpy_helper.to_array(stored[node.input[-1]]).item() >= 3840:
            yield "finds 3840 elements or more"
    elif node.op_type in ("QuantizeLinear", "DequantizeLinear"):
        zero_points = [numpy_helper.to_array(stored[name]) for name in node.input[2:]]
        yield from ("has a zero point" for zeros in zero_points if zeros.any())


def _objections(graph: onnx.GraphProto, types: dict, stored: dict) -> Iterator[str]:
    stored = stored | {weight.name: weight for weight in graph.initializer}
    types = types | {
        weight.name: (weight.data_type, len(weight.dims)) for weight in graph.initializer
    }
    for value in (*graph.input, *graph.value_info, *graph.output):
        tensor = value.type.tensor_type
        types[value.name] = tensor.elem_type, len(tensor.shape.dim)
    yield from (
        f"{name} is float64" for name, (dtype, _) in types.items() if dtype == TensorProto.DOUBLE
    )
    for node in graph.node:
        if node.op_type not in DTYPES:
            yield f"{node.op_type} is not listed"
            continue
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _objections(attribute.g, types, stored)
        data = node.input[1:2] if node.op_type == "Where" else node.input[:1]
        for dtype, rank in (types[name] for name in data if name):
            if dtype not in DTYPES[node.op_type]:
                yield f"{node.op_type} does not take {TensorProto.DataType.Name(dtype)}"
            yield from (f"{node.op_type} {why}" for why in _restrictions(node, rank, stored))


def check(model: onnx.ModelProto) -> None:
    if model.opset_import[0].version > NEWEST_OPSET:
        raise ValueError(f"TensorRT reads no opset above {NEWEST_OPSET}")
    typed = onnx.shape_inference.infer_shapes(model)
    if objections := sorted(set(_objections(typed.graph, {}, {}))):
        raise ValueError("outside TensorRT's list: " + "; ".join(objections))
