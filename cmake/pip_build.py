"""Chooses the PyTorch that pip builds for: the one already installed, or else the tested one.

scikit-build-core calls the two hooks. CMake runs the file, to learn where the packages are.
"""

import json
import subprocess
import sys
from collections.abc import Mapping
from importlib import metadata
from typing import NamedTuple

TESTED_TORCH = "2.13.0"

_PRINT_TORCH = """
import importlib.metadata, json
torch = importlib.metadata.distribution("torch")
print(json.dumps([torch.version, str(torch.locate_file("torch"))]))
"""


class Torch(NamedTuple):
    version: str
    folder: str


def find_torch() -> Torch | None:
    # pip isolates a build through PYTHONPATH. With -E, Python ignores that, and sees the
    # environment that is being installed into.
    for flags in (["-E"], []):
        found = subprocess.run([sys.executable, *flags, "-c", _PRINT_TORCH], capture_output=True)
        if found.returncode == 0:
            return Torch(*json.loads(found.stdout.splitlines()[-1]))
    return None


def get_requires_for_dynamic_metadata(_settings: Mapping[str, object]) -> list[str]:
    return [] if find_torch() else [f"torch=={TESTED_TORCH}"]


def dynamic_metadata(
    _settings: Mapping[str, object], _project: Mapping[str, object]
) -> dict[str, list[str]]:
    torch = find_torch()
    # The CPU and CUDA builds of one release, such as 2.13.0+cpu, have the same C++ interface.
    release = torch.version.partition("+")[0] if torch else TESTED_TORCH
    return {"dependencies": ["numpy", f"torch=={release}"]}


def dynamic_wheel(_settings: Mapping[str, object]) -> dict[str, bool]:
    return {"dependencies": True}


if __name__ == "__main__":
    torch = find_torch()
    if torch is None:
        sys.exit(f"jit2onnx needs PyTorch to build: pip install torch=={TESTED_TORCH}")
    onnx = next(
        (str(found.locate_file("onnx")) for found in metadata.distributions(name="onnx")), ""
    )
    print(json.dumps({"torch": torch.folder, "onnx": onnx}))
