"""Loads libjit2onnx, and gives its errors a Python type."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import torch
from _jit2onnx_host import PACKAGE, require_matching_torch

_TORCH = Path(torch.__file__).parent
# Outside a wheel, this is a link into the C++ installation.
_LIBRARY = (PACKAGE / "lib" / "libjit2onnx.so").resolve()

require_matching_torch(torch.__version__, _TORCH)
torch.ops.load_library(str(_LIBRARY))
__version__: str = torch.ops.jit2onnx.version()

cmake_prefix_path: str = f"{_LIBRARY.parents[1]};{_TORCH}"
"""The CMAKE_PREFIX_PATH with which find_package(jit2onnx) finds this package and its PyTorch."""

DEFAULT_OPSET = 18
Target = Literal["onnxruntime", "onnx", "openvino", "opencv", "tensorrt"]

_CALLBACKS = torch.library.Library("jit2onnx", "IMPL")
_Function = TypeVar("_Function", bound=Callable[..., Any])


class ExportError(RuntimeError):
    """The model was not exported. The message says why."""


class InternalError(ExportError):
    """A bug in jit2onnx, and nothing that is wrong with the model. Please report it."""


class ExportWarning(UserWarning):
    """The model was exported, but may not be what was meant."""


@contextlib.contextmanager
def export_errors() -> Iterator[None]:
    """Turns a refusal from `torch.ops.jit2onnx` into ExportError."""
    try:
        yield
    except RuntimeError as error:
        for prefix, kind in (("jit2onnx: ", ExportError), ("jit2onnx (bug): ", InternalError)):
            if str(error).startswith(prefix):
                raise kind(str(error).removeprefix(prefix)) from None
        raise


def implement(name: str) -> Callable[[_Function], _Function]:
    """Implements an operator of libjit2onnx, which is how it calls Python without linking to it."""

    def register(function: _Function) -> _Function:
        _CALLBACKS.impl(name, function, "CompositeImplicitAutograd")
        return function

    return register
