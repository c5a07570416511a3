"""Exports TorchScript to ONNX. The conversion itself is in libjit2onnx."""

from ._export import export
from ._library import ExportError, ExportWarning, __version__

__all__ = ["ExportError", "ExportWarning", "__version__", "export"]
