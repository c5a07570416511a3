#!/usr/bin/env python
"""Converts a 5 GiB model, reports the memory that takes, and runs the result in ONNX Runtime.

It needs about 12 GiB of memory, and as much room in the temporary folder.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import jit2onnx
import torch
from judge import difference, run
from runtimes import open_session
from speed import MEASURE

WIDTH, LAYERS = 8192, 20


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(folder: Path) -> None:
    archive, target = folder / "large.pt", folder / "large.onnx"
    # Three axes, so that every weight is transposed on its way out.
    example = torch.randn(1, 2, WIDTH)
    layers = [torch.nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS)]
    model = torch.jit.script(torch.nn.Sequential(*layers).eval())
    print(f"{LAYERS} weights of {WIDTH * WIDTH * 4 / 2**20:.0f} MiB")

    before = peak_mib()
    jit2onnx.export(model, example, target)
    print(f"plugin: {peak_mib() - before:.0f} MiB on top of the loaded module")

    with torch.no_grad():
        wanted = model(example).numpy()
    model.save(archive)
    del model, layers
    for old in folder.glob("large.onnx*"):
        old.unlink()
    command = ["jit2onnx", archive, "-o", target, "--input", f"in0:float32[1,n,{WIDTH}]"]
    figures = subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command])
    seconds, peak = map(float, figures.split())
    print(f"command: {seconds:.1f} s, {peak:.0f} MiB at its peak")

    if reason := difference(run(open_session(target), (example,)), [wanted], 0):
        sys.exit(reason)
    print("ONNX Runtime agrees with PyTorch")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
