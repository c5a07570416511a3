import inspect
import io
import os
from pathlib import Path

import jit2onnx
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch.utils._pytree import tree_leaves

os.environ["JIT2ONNX_CHECK_STAGES"] = "1"
BATCH = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}


class Exported:
    """An ONNX model that passed the full checker, ready to run."""

    def __init__(self, source):
        onnx.checker.check_model(source, full_check=True)
        self.proto = (
            onnx.load_from_string(source) if isinstance(source, bytes) else onnx.load(source)
        )
        self.session = onnxruntime.InferenceSession(source)
        self.inputs = [value.name for value in self.proto.graph.input]
        self.outputs = [value.name for value in self.proto.graph.output]

    def __call__(self, *args):
        return self.session.run(None, dict(zip(self.inputs, arrays(args), strict=True)))

    def assert_agrees(self, module, *args):
        with torch.no_grad():
            wanted = arrays(module(*args))
        for got, want in zip(arrays(self(*args)), wanted, strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-4, strict=True)


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Holding(torch.nn.Module):
    """Has these attributes, and `forward` as its method."""

    def __init__(self, forward, **attributes):
        super().__init__()
        self.name, self.forward = forward.__name__, forward.__get__(self)
        for name, value in attributes.items():
            setattr(self, name, value)


def line_of(owner, text):
    """The first line of a function or class that has the text, as "file.py:12"."""
    lines, first = inspect.getsourcelines(owner)
    number = first + next(i for i, line in enumerate(lines) if text in line)
    return f"{Path(inspect.getfile(owner)).name}:{number}"


def arrays(value):
    return [np.asarray(leaf) for leaf in tree_leaves(value) if not isinstance(leaf, str | None)]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def no_internal_error(monkeypatch):
    """One is an ExportError too, so a test that expects a refusal would accept it."""

    def fail(_, message):
        pytest.fail(message)

    monkeypatch.setattr(jit2onnx.InternalError, "__init__", fail)


@pytest.fixture
def archive(tmp_path):
    def save(module):
        module.save(tmp_path / "model.pt")
        return tmp_path / "model.pt"

    return save


@pytest.fixture
def load():
    return Exported


@pytest.fixture
def convert():
    def run(module, *args, **options):
        buffer = io.BytesIO()
        jit2onnx.export(module, args, buffer, **options)
        return Exported(buffer.getvalue())

    return run
