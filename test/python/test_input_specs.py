"""Input specs as people type them, and what they are told if the specs do not fit the model."""

import io

import jit2onnx
import pytest
import torch
from conftest import Exported
from onnx import TensorProto
from torch import Tensor, nn


class Pair(nn.Module):
    def forward(self, x: Tensor, y: Tensor):
        return x.transpose(1, 2), y


def export(module, specs):
    content, _ = torch.ops.jit2onnx.export(torch.jit.script(module), specs)
    return Exported(content.numpy().tobytes()).proto


@pytest.mark.parametrize(
    ("spelling", "dtype"),
    [
        ("float", TensorProto.FLOAT),
        ("torch.float32", TensorProto.FLOAT),
        ("long", TensorProto.INT64),
        ("torch.long", TensorProto.INT64),
        ("fp16", TensorProto.FLOAT16),
        ("half", TensorProto.FLOAT16),
        ("Double", TensorProto.DOUBLE),
    ],
)
def test_spaces_and_dtype_spellings(spelling, dtype):
    specs = [f" x : {spelling} [ batch , 2, 3 ] ", f"y: {spelling}[batch, * seq , 4]"]
    x, values, offsets = (value.type.tensor_type for value in export(Pair(), specs).graph.input)
    assert (x.elem_type, values.elem_type, offsets.elem_type) == (dtype, dtype, TensorProto.INT64)
    assert [d.dim_param or d.dim_value for d in x.shape.dim] == ["batch", 2, 3]
    assert [d.dim_param for d in offsets.shape.dim] == ["batch + 1"]


@pytest.mark.parametrize(
    ("module", "specs", "line"),
    [
        (Pair(), ["x:float[1,2,3]"], r"need an input spec, such as .*: y \(Tensor\)$"),
        (Pair(), ["a:float[1]", "b:float[1]", "c:float[1]"], r"\(x, y\); leave that input out$"),
        (Pair(), ["x:float[2,3]", "y:float[]"], "of rank 2; check that each input spec"),
        (nn.Conv2d(3, 4, 3), ["x:float[b,64]"], "rank 4, .* rank 2; check that each input spec"),
    ],
)
def test_a_wrong_count_or_rank_gets_the_next_step(module, specs, line):
    with pytest.raises(RuntimeError, match=line):
        export(module, specs)


class Mean(nn.Module):
    def forward(self, x: Tensor, y: Tensor):
        return x.sum() / (x.size(0) * x.size(2) * x.size(3)), y.size(0) - x.size(0)


@pytest.mark.parametrize("free", ["None", "_", "-1", "?"])
def test_axis_without_a_name_is_free_by_itself(free):
    specs = [f"x:float32[{free},3,{free},{free}]", f"y:float32[{free}]"]
    exported = Exported(export(Mean(), specs).SerializeToString())
    exported.assert_agrees(Mean(), torch.rand(2, 3, 8, 12), torch.rand(5))
    names = [d.dim_param for d in exported.proto.graph.input[0].type.tensor_type.shape.dim]
    assert names == ["x.size(0)", "", "x.size(2)", "x.size(3)"]


def test_dynamic_axes_without_names_are_verified_one_by_one():
    args, file = (torch.rand(2, 3, 8, 12), torch.rand(5)), io.BytesIO()
    module = torch.jit.script(Mean())
    jit2onnx.export(module, args, file, dynamic_axes={"x": {0: "?", 2: "?"}})
    report = jit2onnx.verify(module, args, file).report
    assert "x.size(0) at 1, 2, 3, 4\n  x.size(2) at 1, 8, 9, 16\n" in report
