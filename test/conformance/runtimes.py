"""The runtimes that judge a file. Each opens a path and returns a function from feeds to outputs.

That function raises where an output's shape is not the declared one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import tensorrt_list
from onnx.reference import ReferenceEvaluator

Feeds = dict[str, np.ndarray]
Runner = Callable[[Feeds], list]


def _check_shape(name: str, declared: Sequence[int | str | None], array: np.ndarray) -> None:
    """An empty `declared` is a scalar or an unknown rank: ONNX Runtime does not tell them apart."""
    sizes = zip(declared, array.shape, strict=False)
    differs = any(isinstance(size, int) and size != actual for size, actual in sizes)
    if declared and (len(declared) != array.ndim or differs):
        raise ValueError(f"{name} is declared {declared}, but is {array.shape}")


def open_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def run_session(session: onnxruntime.InferenceSession, feeds: Feeds) -> list:
    wanted = {port.name for port in session.get_inputs()}
    return session.run(None, {name: x for name, x in feeds.items() if name in wanted})


def _onnxruntime(path: Path) -> Runner:
    session = open_session(path)

    def run(feeds: Feeds) -> list:
        outputs = run_session(session, feeds)
        for port, output in zip(session.get_outputs(), outputs, strict=True):
            if port.type.startswith("tensor"):
                _check_shape(port.name, port.shape, output)
        return outputs

    return run


def _reference(path: Path) -> Runner:
    """ONNX's own evaluator, in NumPy. It needs none of the workarounds for ONNX Runtime."""
    model = onnx.load(path)
    evaluator = ReferenceEvaluator(model)

    def run(feeds: Feeds) -> list:
        outputs = evaluator.run(None, feeds)
        for port, output in zip(model.graph.output, outputs, strict=True):
            if port.type.HasField("tensor_type"):
                axes = port.type.tensor_type.shape.dim
                sizes = [a.dim_value if a.HasField("dim_value") else a.dim_param for a in axes]
                _check_shape(port.name, sizes, np.asarray(output))
        return outputs

    return run


def _ports(path: Path) -> tuple[list[str], list[str]]:
    graph = onnx.load(path, load_external_data=False).graph
    return [port.name for port in graph.input], [port.name for port in graph.output]


def _openvino(path: Path) -> Runner:
    import openvino

    inputs, _ = _ports(path)
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    model = openvino.Core().compile_model(path, "CPU", settings)
    # It renames an input that is also an output, so they go by position.
    return lambda feeds: list(model([feeds[name] for name in inputs]).to_tuple())


def _opencv(path: Path) -> Runner:
    import cv2

    cv2.setNumThreads(1)
    inputs, outputs = _ports(path)
    net = cv2.dnn.readNetFromONNX(str(path))

    def run(feeds: Feeds) -> list:
        for name in inputs:
            # Otherwise it takes the last axis of a 3-d array for colour channels.
            net.setInput(cv2.Mat(feeds[name], wrap_channels=False), name)
        return [np.array(output) for output in net.forward(outputs)]

    return run


def _tensorrt_list(path: Path) -> Runner:
    """TensorRT needs a GPU, so the file is held to its list and then evaluated as ONNX."""
    tensorrt_list.check(onnx.load(path))
    return _reference(path)


RUNTIMES = {
    "onnxruntime": _onnxruntime,
    "reference": _reference,
    "openvino": _openvino,
    "opencv": _opencv,
    "tensorrt_list": _tensorrt_list,
}
#: Empty tensors are outside the promise for these.
WITHOUT_EMPTY_TENSORS = ("openvino", "opencv", "tensorrt_list")
