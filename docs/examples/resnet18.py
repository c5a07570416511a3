"""Converts a ResNet-18 with the command, and compares ONNX Runtime with PyTorch."""

import subprocess
import sys
from pathlib import Path

import onnxruntime
import torch
import torchvision


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    archive, converted = folder / "resnet18.pt", folder / "resnet18.onnx"
    torch.manual_seed(0)
    model = torchvision.models.resnet18().eval()
    torch.jit.trace(model, torch.randn(1, 3, 224, 224)).save(archive)

    spec = "images:float32[batch,3,height,width]"
    print(f"jit2onnx {archive} -o {converted} --input '{spec}'")
    subprocess.run(["jit2onnx", archive, "-o", converted, "--input", spec], check=True)

    images = torch.randn(4, 3, 160, 192)
    (got,) = onnxruntime.InferenceSession(converted).run(None, {"images": images.numpy()})
    with torch.no_grad():
        wanted = model(images)
    torch.testing.assert_close(torch.from_numpy(got), wanted, rtol=1e-3, atol=1e-4)
    error = (torch.from_numpy(got) - wanted).abs().max()
    print(f"ONNX Runtime agrees with PyTorch on {list(images.shape)}: largest error {error:.1e}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
