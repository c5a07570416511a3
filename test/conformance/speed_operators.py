"""ONNX Runtime's latency on single operators at real sizes, as a ratio to PyTorch's file."""

import io
import math
import time
import warnings
from collections.abc import Callable

import jit2onnx
import onnxruntime
import torch
from torch import nn

RUNS = 40


class Line(nn.Module):
    def __init__(self, function: Callable):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


CASES = {
    "argmax": (Line(lambda x: x.argmax(1)), (1, 21, 512, 512)),
    "max": (Line(lambda x: tuple(x.max(-1))), (8, 8400, 80)),
    "topk": (Line(lambda x: tuple(x.topk(50))), (8, 50257)),
    "amax": (Line(lambda x: x.amax(-1)), (8, 8400, 80)),
    "LSTMCell": (nn.LSTMCell(256, 256), (32, 256)),
    "InstanceNorm2d": (nn.InstanceNorm2d(64, affine=True), (2, 64, 128, 128)),
}
EXPORTERS = {
    "PyTorch": lambda *args, **options: torch.onnx.export(*args, **options, dynamo=False),
    "exact": jit2onnx.export,
    "assume_no_nan": lambda *args, **options: jit2onnx.export(*args, **options, assume_no_nan=True),
}


def session_of(export: Callable, model: nn.Module, x: torch.Tensor) -> onnxruntime.InferenceSession:
    file = io.BytesIO()
    export(
        model.eval(),
        (x,),
        file,
        input_names=["x"],
        dynamic_axes={"x": {0: "batch"}},
        opset_version=18,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(file.getvalue(), options)


def main() -> None:
    warnings.simplefilter("ignore")
    for name, (model, shape) in CASES.items():
        x = torch.randn(shape)
        sessions = {who: session_of(export, model, x) for who, export in EXPORTERS.items()}
        best = dict.fromkeys(sessions, math.inf)
        for _ in range(RUNS):
            for who, session in sessions.items():
                start = time.thread_time()
                session.run(None, {"x": x.numpy()})
                best[who] = min(best[who], time.thread_time() - start)
        theirs = best.pop("PyTorch")
        ratios = ", ".join(f"{who} {seconds / theirs:.2f}" for who, seconds in best.items())
        print(f"{name} {list(shape)}: PyTorch {theirs * 1000:.2f} ms, {ratios}")


if __name__ == "__main__":
    main()
