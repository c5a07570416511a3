"""The C++ and C programs in docs/examples, which the build compiles."""

import subprocess

import torch
from torch import nn


def test_network_trained_in_cpp_classifies_in_onnx_runtime(tmp_path, load):
    subprocess.run(["train_and_export", tmp_path / "stripes.onnx"], check=True)
    exported = load(tmp_path / "stripes.onnx")
    assert (exported.inputs, exported.outputs) == (["images"], ["logits"])
    assert "classify.weight" in {weight.name for weight in exported.proto.graph.initializer}
    horizontal = torch.randn(101, 1, 8, 1).expand(-1, 1, 8, 8)
    for label, images in enumerate([horizontal, horizontal.transpose(2, 3)]):
        assert (exported(images.contiguous())[0].argmax(1) == label).mean() > 0.95


def test_c_program_converts_a_traced_archive(tmp_path, load):
    model, archive, output = nn.Linear(4, 2), tmp_path / "model.pt", tmp_path / "model.onnx"
    torch.jit.trace(model, torch.ones(3, 4)).save(archive)
    subprocess.run(["export_archive", archive, output], check=True)
    load(output).assert_agrees(model, torch.randn(3, 4))
    subprocess.run(["export_archive", archive, output, "x:float32[n,4]"], check=True)
    load(output).assert_agrees(model, torch.randn(7, 4))
    failed = subprocess.run(["export_archive", output, archive], capture_output=True, text=True)
    assert failed.returncode == 3
    assert "ONNX" in failed.stderr
