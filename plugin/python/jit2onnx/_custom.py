"""Users' own operators."""

from __future__ import annotations

import io
import os
import traceback
from collections.abc import Callable

import torch

from ._library import export_errors


def load_library(path: str | os.PathLike[str]) -> None:
    """Loads a shared library with the operators and symbolics that it registers.

    Raises ExportError if it cannot be loaded, or if one of its registrations is bad.
    """
    with export_errors():
        torch.ops.jit2onnx._load_library(os.fspath(path))


class Registration:
    """Holds until `remove` is called, or until the `with` block that it opens ends."""

    def __init__(self, number: int) -> None:
        self._number = number

    def remove(self) -> None:
        torch.ops.jit2onnx._unregister(self._number)

    def __enter__(self) -> Registration:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


def register_decomposition(name: str, function: Callable[..., object]) -> Registration:
    """Exports the operator `namespace::name`, or `namespace::name.overload`, as `function`.

    The function takes the operator's arguments in order, and is scripted if it is not yet.
    Raises ExportError if the name is malformed or already registered.
    """
    module = torch.jit.script(function)
    if isinstance(module, torch.jit.ScriptFunction):
        # An operator can take a module but not a function, and a saved function loads as a module.
        module = torch.jit.load(io.BytesIO(module.save_to_buffer({}))).eval()
    caller = traceback.extract_stack(limit=2)[0]
    with export_errors():
        return Registration(
            torch.ops.jit2onnx._register_decomposition(
                name, module._c, caller.filename, caller.lineno
            )
        )
