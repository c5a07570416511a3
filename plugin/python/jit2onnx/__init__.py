"""Exports TorchScript to ONNX. The conversion itself is in libjit2onnx."""

from ._custom import Registration, load_library, register_decomposition
from ._export import export
from ._library import ExportError, ExportWarning, InternalError, __version__, cmake_prefix_path
from ._verify import Verification, VerificationError, verify

__all__ = [
    "ExportError",
    "ExportWarning",
    "InternalError",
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
