"""Exports torch.export programs and TorchScript to ONNX. libjit2onnx does the converting."""

from ._custom import Registration, load_library, register_decomposition
from ._export import export
from ._exported.result import ONNXProgram
from ._library import ExportError, ExportWarning, InternalError, __version__, cmake_prefix_path
from ._verify import Verification, VerificationError, verify

__all__ = [
    "ExportError",
    "ExportWarning",
    "InternalError",
    "ONNXProgram",
    "Registration",
    "Verification",
    "VerificationError",
    "__version__",
    "cmake_prefix_path",
    "export",
    "load_library",
    "register_decomposition",
    "verify",
]
