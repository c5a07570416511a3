import io

import jit2onnx
import onnx
import pytest
import torch
from torch import Tensor


@torch.library.custom_op("team::blend", mutates_args=())
def blend(
    parts: list[Tensor],
    mask: Tensor | None,
    bias: Tensor,
    sizes: list[int],
    gain: float = 2.0,
    *,
    mode: str = "sum",
    dtype: torch.dtype = torch.float64,
    device: torch.device | None = None,
) -> tuple[Tensor, Tensor]:
    raise NotImplementedError


@blend.register_fake
def _(parts, mask, bias, sizes, gain=2.0, *, mode="sum", dtype=torch.float64, device=None):
    rows = parts[0].shape[0]
    return bias.new_empty([rows, *sizes], dtype=dtype), bias.new_empty(
        min(rows, 500), dtype=torch.int64
    )


@torch.library.custom_op("team::bump", mutates_args=("x",))
def bump(x: Tensor, by: int) -> None:
    x.add_(by)


@torch.library.custom_op("team::cube", mutates_args=())
def cube(x: Tensor, scale: float = 1.0) -> Tensor:
    return torch.from_numpy(x.numpy() ** 3) * scale


library = torch.library.Library("team", "FRAGMENT")
library.define("swiglu(Tensor x) -> Tensor")
library.impl(
    "swiglu",
    lambda x: (x[..., :2].sigmoid() * x[..., 2:] * 2).view(x.shape[0] * 2),
    "CompositeImplicitAutograd",
)

X = torch.randn(3, 4)
FREE = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}}


class Blends(torch.nn.Module):
    def forward(self, x):
        y = x + 1
        torch.ops.team.bump(y[0], 5)
        return torch.ops.team.blend([x, y], None, x.sum(0), [7, 2], device=x.device)


class Cubes(torch.nn.Module):
    def forward(self, x):
        return torch.ops.team.cube(x, 0.5)


class Gates(torch.nn.Module):
    def forward(self, x):
        return torch.ops.team.swiglu(x)


def exported(module, **options):
    buffer = io.BytesIO()
    jit2onnx.export(torch.jit.script(module.eval()), (X,), buffer, **FREE, **options)
    onnx.checker.check_model(buffer.getvalue(), full_check=True)
    return onnx.load_from_string(buffer.getvalue())


def test_operators_with_no_symbolic_are_listed_with_the_guide():
    with pytest.raises(
        jit2onnx.ExportError, match=r"(?s)team::bump.*team::blend.*custom-operators"
    ):
        exported(Blends())


def test_pass_through_follows_the_schema():
    model = exported(Blends(), pass_through=True, custom_opsets={"team": 3})
    bump_node, blend_node = [node for node in model.graph.node if node.domain == "team"]
    assert {entry.domain: entry.version for entry in model.opset_import} == {"": 18, "team": 3}
    assert (bump_node.op_type, len(bump_node.output)) == ("bump", 1)
    assert [bool(name) for name in blend_node.input] == [True, True, False, True]
    assert {a.name: onnx.helper.get_attribute_value(a) for a in blend_node.attribute} == {
        "sizes": [7, 2],
        "gain": 2.0,
        "mode": b"sum",
        "dtype": onnx.TensorProto.DOUBLE,
    }
    blended, rows = [output.type.tensor_type for output in model.graph.output]
    assert (blended.elem_type, rows.elem_type) == (onnx.TensorProto.DOUBLE, onnx.TensorProto.INT64)
    assert [dim.dim_param or dim.dim_value for dim in blended.shape.dim] == ["n", 7, 2]
    assert rows.shape.dim[0].dim_param not in ("", "n")


def test_pass_through_needs_a_meta_kernel():
    with pytest.raises(jit2onnx.ExportError, match="Meta kernel"):
        exported(Cubes(), pass_through=True)


def test_a_decomposition_holds_until_it_is_removed(convert):
    def decomposed(x: Tensor, scale: float) -> Tensor:
        return x * x * x * scale

    with jit2onnx.register_decomposition("team::cube", decomposed):
        convert(torch.jit.script(Cubes().eval()), X, **FREE).assert_agrees(Cubes(), X[:2])
        with pytest.raises(jit2onnx.ExportError, match=r"(test_custom_operators.py:\d+.*){2}"):
            jit2onnx.register_decomposition("team::cube", decomposed)
    with pytest.raises(jit2onnx.ExportError, match="team::cube"):
        exported(Cubes())


@pytest.mark.parametrize("prepare", [torch.jit.script, lambda module: module])
def test_a_composite_written_in_python_converts(convert, prepare):
    convert(prepare(Gates().eval()), X, **FREE).assert_agrees(Gates(), torch.randn(9, 4))


def test_a_missing_library_is_named(tmp_path):
    with pytest.raises(jit2onnx.ExportError, match=r"libnone\.so"):
        jit2onnx.load_library(tmp_path / "libnone.so")
