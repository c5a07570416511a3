"""Fits the compiled parts to the packages around them, and starts the command.

This lies outside the jit2onnx package because importing that imports torch, which takes longer
than most conversions.
"""

import json
import os
import re
import runpy
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).with_name("jit2onnx")
_RUNTIMES = {
    "onnxruntime": ("JIT2ONNX_ONNXRUNTIME", "capi/libonnxruntime.so*"),
    "openvino": ("JIT2ONNX_OPENVINO", "libs/libopenvino_c.so*"),
}


def _folder_of(package: str) -> Path | None:
    spec = find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def runtime_library(package: str) -> str:
    """The one that the environment names, or else the one in that package, if any."""
    variable, pattern = _RUNTIMES[package]
    folder = _folder_of(package)
    return os.environ.get(variable) or (str(next(folder.glob(pattern), "")) if folder else "")


def _libraries_of(torch: Path) -> Path:
    """conda-forge's package has only links to them."""
    libraries = torch / "lib"
    real = (libraries / "libtorch_cpu.so").resolve().parent
    return libraries if (torch / "include" / "torch").is_dir() else real


def _describe(release: str, shares_protobuf: bool) -> str:
    return f"PyTorch {release} ({'conda-forge or system' if shares_protobuf else 'official'} build)"


def require_matching_torch(version: str, torch: Path) -> None:
    """Raises ImportError unless the torch package in that folder can run the compiled parts."""
    wanted = _describe(**json.loads((PACKAGE / "built_for.json").read_text()))
    release = re.sub(r"^(\d+\.\d+\.\d+).*", r"\1", version)
    found = _describe(release, any(_libraries_of(torch).glob("libprotobuf.so*")))
    if found != wanted:
        raise ImportError(
            f"this jit2onnx was built for {wanted}, but {torch} is {found}. Install the former, or "
            "build jit2onnx again from its source, with pip install --no-cache-dir"
        )


def run_command() -> None:
    torch = _folder_of("torch")
    if torch is None:
        sys.exit("jit2onnx: PyTorch is not installed")
    try:
        require_matching_torch(runpy.run_path(str(torch / "version.py"))["__version__"], torch)
    except ImportError as error:
        sys.exit(f"jit2onnx: {error}")

    # torch need not be in the same site-packages, and libraries given to --load need it too.
    paths = [str(_libraries_of(torch)), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, paths))
    for package, (variable, _) in _RUNTIMES.items():
        if library := runtime_library(package):
            os.environ[variable] = library
    # Python ignores these, and a program that replaces it would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    program = str(PACKAGE / "bin" / "jit2onnx")
    os.execv(program, [program, *sys.argv[1:]])
