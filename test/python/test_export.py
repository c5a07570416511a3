"""The Python package and the operators under it."""

import subprocess
from pathlib import Path

import jit2onnx
import onnx
import pytest
import torch
import torchvision
from torch import nn

BATCH = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}


def test_eager_module_is_traced_in_eval_mode_and_left_as_it_was(convert):
    model = nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1d(3), nn.Dropout())
    exported = convert(model, torch.randn(2, 4), output_names=["y"], **BATCH)
    assert all(module.training for module in model.modules())
    exported.assert_agrees(model.eval(), torch.randn(5, 4))
    graph = exported.proto.graph
    assert graph.output[0].name == "y"
    assert graph.output[0].type.tensor_type.shape.dim[0].dim_param == "batch"
    assert {weight.name for weight in graph.initializer} <= model.state_dict().keys()
    assert [node.name for node in graph.node] == ["0/Gemm", "1/BatchNormalization"]


@pytest.mark.parametrize("how", ["trace", "script", "freeze"])
def test_resnet_agrees_at_another_size(convert, how):
    model, example = torchvision.models.resnet18().eval(), torch.randn(1, 3, 64, 64)
    compiled = torch.jit.trace(model, example) if how == "trace" else torch.jit.script(model)
    compiled = torch.jit.freeze(compiled) if how == "freeze" else compiled
    exported = convert(compiled, example, input_names=["x"], dynamic_axes={"x": [0, 2, 3]})
    exported.assert_agrees(model, torch.randn(2, 3, 80, 48))
    assert len(exported.proto.graph.node) == 49


def test_tied_weights_are_stored_once(convert):
    model = nn.Sequential(nn.Embedding(300, 64), nn.Linear(64, 300, bias=False))
    model[1].weight = model[0].weight
    exported = convert(model, torch.tensor([[1, 2]]))
    assert [weight.name for weight in exported.proto.graph.initializer] == ["0.weight"]
    exported.assert_agrees(model, torch.tensor([[7, 299]]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.float64])
def test_transposed_weights_of_awkward_sizes_are_written_exactly(convert, dtype):
    model = nn.Linear(1031, 277, bias=False, dtype=dtype)
    graph = convert(model, torch.zeros(1, 1, 1031, dtype=dtype)).proto.graph
    (stored,) = (weight for weight in graph.initializer if weight.name == "weight")
    assert (onnx.numpy_helper.to_array(stored) == model.weight.detach().numpy().T).all()


def test_refusal_names_the_operator_the_module_and_the_line(tmp_path):
    class Factor(nn.Module):
        def forward(self, x):
            return torch.geqrf(x)[0]

    target = tmp_path / "model.onnx"
    target.write_text("old")
    for compiled in (
        nn.Sequential(nn.ReLU(), Factor()),
        torch.jit.script(nn.Sequential(nn.ReLU(), Factor())),
    ):
        with pytest.raises(
            jit2onnx.ExportError, match=r"(?s)aten::geqrf.*in 1\n.*test_export.py:\d+"
        ):
            jit2onnx.export(compiled, torch.eye(3), target)
    assert target.read_text() == "old"


def test_bad_names_are_told(convert):
    with pytest.warns(jit2onnx.ExportWarning, match="'typo', but no input or output is named so"):
        convert(nn.ReLU(), torch.ones(2), dynamic_axes={"typo": [0]})
    with pytest.warns(jit2onnx.ExportWarning, match="axis 3 of 'output', which it lacks"):
        convert(nn.ReLU(), torch.ones(2), dynamic_axes={"output": [3]})
    with pytest.raises(jit2onnx.ExportError, match="'x' has no axis 3"):
        convert(nn.ReLU(), torch.ones(2), input_names=["x"], dynamic_axes={"x": [3]})


def test_external_data_replaces_an_older_pair(tmp_path, load):
    target = tmp_path / "modèle 1.onnx"
    for width in (70, 90):
        model = nn.Sequential(nn.Linear(width, 50), nn.Linear(50, 40))
        jit2onnx.export(model, torch.ones(1, width), target, external_data=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == [target.name, target.name + ".data"]
    load(target).assert_agrees(model, torch.randn(1, 90))
    weights = onnx.load(target, load_external_data=False).graph.initializer
    offsets = [int(w.external_data[1].value) for w in weights if w.external_data]
    assert offsets == [0, 20480]


def test_operator_takes_specs(load):
    model = torch.jit.script(nn.Linear(4, 2).eval())
    content, warnings = torch.ops.jit2onnx.export(model, ["x:float32[n,4]"])
    assert warnings == []
    load(content.numpy().tobytes()).assert_agrees(model, torch.randn(3, 4))


def test_library_does_not_link_python():
    library = Path(jit2onnx.__file__).parent / "lib" / "libjit2onnx.so"
    linked = subprocess.run(["ldd", library], capture_output=True, text=True, check=True).stdout
    assert "libtorch_cpu" in linked
    assert "libtorch_python" not in linked
    assert "libpython" not in linked
