"""Runs in an environment under test: use_package.py [LIBRARY]. Leaves python.onnx and model.pt."""

import sys

import jit2onnx
import onnx
import onnxruntime
import torch

assert jit2onnx.__file__.startswith(sys.prefix), jit2onnx.__file__
for library in sys.argv[1:]:
    jit2onnx.load_library(library)
x = torch.randn(2, 4)
model = torch.jit.load("model.pt")
jit2onnx.export(model, (x,), "python.onnx", input_names=["x"], dynamic_axes={"x": [0]})

# Each of these has an ONNX and a protobuf of its own, now in one process with ours.
onnx.checker.check_model("python.onnx", full_check=True)
(got,) = onnxruntime.InferenceSession("python.onnx").run(None, {"x": x.numpy()})
torch.testing.assert_close(torch.from_numpy(got), model(x))
