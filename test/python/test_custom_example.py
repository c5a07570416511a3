"""Builds docs/examples/custom_operator against an installation, as its guide says."""

import os
import subprocess
import sys
from pathlib import Path

import jit2onnx
import pytest
import torch

EXAMPLE = Path(__file__).parents[2] / "docs/examples/custom_operator"
BUILD = Path(jit2onnx.__file__).parents[2]


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acme")
    run("cmake", "--install", BUILD, "--prefix", folder / "installed")
    run("cmake", "-S", EXAMPLE, "-B", folder, "-GNinja", f"-DCMAKE_PREFIX_PATH={folder}/installed")
    run("cmake", "--build", folder)
    run(sys.executable, EXAMPLE / "save_model.py", folder / "libacme.so", folder / "model.pt")
    return folder


def command(folder, *flags, status=0):
    program = folder / "installed/bin/jit2onnx"
    return run(program, folder / "model.pt", "--input", "x:float32[n,8]", *flags, status=status)


def test_the_command_and_python_load_the_library(folder, load, convert):
    assert "verified" in command(folder, "--load", folder / "libacme.so", "--verify")
    jit2onnx.load_library(folder / "libacme.so")
    module = torch.jit.load(folder / "model.pt")
    from_command = load(str(folder / "model.onnx"))
    assert {entry.domain for entry in from_command.proto.opset_import} == {"", "com.microsoft"}
    from_command.assert_agrees(module, torch.randn(5, 8))
    x = torch.randn(2, 8)
    convert(module, x).assert_agrees(module, x)


def test_a_duplicate_in_an_initializer_is_an_error_and_no_crash(folder):
    twin = folder / "libtwin.so"
    (symbolics,) = folder.glob("CMakeFiles/acme.dir/symbolics.cpp.o")
    run(os.environ.get("CXX", "c++"), "-shared", symbolics, "-o", twin)
    said = command(folder, "--load", folder / "libacme.so", "--load", twin, status=2)
    first = said.splitlines()[0]
    assert "libtwin.so" in first
    assert "acme::soft_cap" in first
    assert first.count("symbolics.cpp:") == 2


def test_the_command_lists_what_a_library_registers(folder):
    assert "acme::soft_cap\t9-25" in command(folder, "--load", folder / "libacme.so", "--list-ops")
    assert "--load" in command(folder, status=1)


def test_the_command_passes_operators_through_only_when_asked(folder):
    bare = folder / "libbare.so"
    operators = folder / "CMakeFiles/acme.dir/operators.cpp.o"
    run(os.environ.get("CXX", "c++"), "-shared", operators, "-o", bare)
    assert "Meta kernel" not in command(folder, "--load", bare, status=1)
    assert "Meta kernel" in command(folder, "--load", bare, "--pass-through", status=1)


def test_the_command_takes_a_saved_decomposition_and_leaves_weights_out(folder, load, tmp_path):
    @torch.jit.script
    def linear(x, weight, bias: torch.Tensor | None):
        assert bias is not None
        return (x.unsqueeze(-2) * weight).sum(-1) + bias

    linear.save(str(tmp_path / "linear.pt"))
    flags = ["--load", folder / "libacme.so", "-o", tmp_path / "out.onnx", "--weights", "inputs"]
    command(folder, *flags, "--decomposition", f"aten::linear={tmp_path}/linear.pt")
    exported = load(str(tmp_path / "out.onnx"))
    assert exported.inputs == ["x", "linear.weight", "linear.bias"]
    assert "ReduceSum" in {node.op_type for node in exported.proto.graph.node}
