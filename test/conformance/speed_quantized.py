"""The size and speed of a quantized ResNet-18 in ONNX Runtime, relative to the float one."""

import io
import statistics
import time

import jit2onnx
import onnxruntime
import torch
import torchvision
from torch.ao import quantization as ao

RUNS = 15


def exported(model: torch.nn.Module, image: torch.Tensor, target: str) -> bytes:
    buffer = io.BytesIO()
    jit2onnx.export(model, (image,), buffer, input_names=["image"], target=target)
    return buffer.getvalue()


def main() -> None:
    model = torchvision.models.quantization.resnet18().eval()
    image = torch.randn(1, 3, 224, 224)
    files = {"float": exported(model, image, "onnxruntime")}
    model.fuse_model()
    model.qconfig = ao.get_default_qconfig("x86")
    ao.prepare(model, inplace=True)(image)
    ao.convert(model, inplace=True)
    for target in ("onnxruntime", "onnx"):
        files[f"quantized, target {target}"] = exported(model, image, target)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = {name: onnxruntime.InferenceSession(file, options) for name, file in files.items()}
    seconds: dict[str, list[float]] = {name: [] for name in files}
    for _ in range(RUNS):
        for name, session in sessions.items():
            start = time.thread_time()
            session.run(None, {"image": image.numpy()})
            seconds[name].append(time.thread_time() - start)
    for name, file in files.items():
        ratio = statistics.median(seconds[name]) / statistics.median(seconds["float"])
        print(f"{name}: {len(file) / 1e6:.1f} MB, time {ratio:.2f}")


if __name__ == "__main__":
    main()
