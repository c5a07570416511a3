"""Exports TorchScript to ONNX. The conversion itself is in libjit2onnx."""

from __future__ import annotations

import enum
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import BinaryIO, Literal

import torch

from ._library import ExportError, ExportWarning, __version__, export_errors

__all__ = ["ExportError", "ExportWarning", "__version__", "export"]


def _as_tuples(value: object) -> object:
    """TorchScript cannot infer the type of an empty or mixed list or dict, but of any tuple."""
    if isinstance(value, Mapping):
        return tuple((key, _as_tuples(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(_as_tuples(item) for item in value)
    return value.name if isinstance(value, enum.Enum) else value


def _traced(model: torch.nn.Module, method: str, args: tuple[object, ...]) -> torch.nn.Module:
    """Traces in eval mode, and leaves each submodule in the mode that it was in."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with torch.no_grad():
            traced: torch.nn.Module = torch.jit.trace_module(
                model, {method: args}, check_trace=False, strict=False
            )
        return traced
    finally:
        for module, training in modes:
            module.training = training


def export(
    model: torch.nn.Module,
    args: object,
    f: str | os.PathLike[str] | BinaryIO,
    *,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    dynamic_axes: Mapping[str, Mapping[int, str] | Sequence[int]] | None = None,
    external_data: bool = False,
    method: str = "forward",
    target: Literal["onnxruntime", "onnx"] = "onnxruntime",
    nan_guards: bool = False,
    state_as_inputs: bool = False,
) -> None:
    """Writes `model` as ONNX to the path or binary file `f`, or raises ExportError.

    `args` is a tuple of example arguments, or the one argument. They give the inputs' dtypes and
    sizes. A ScriptModule is never run on them; an eager module is traced with them first.
    `dynamic_axes` frees axes of named inputs and names axes of outputs, as
    `{"ids": {0: "batch"}}` or `{"ids": [0]}`. Axes of one name must have one size.
    """
    examples = args if type(args) is tuple else (args,)
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"the model must be a torch.nn.Module, not {type(model).__name__}")
    if not isinstance(model, torch.jit.ScriptModule):
        model = _traced(model, method, examples)
    free = [
        (owner, axis, axes[axis] if isinstance(axes, Mapping) else f"{owner}_dim{axis}")
        for owner, axes in (dynamic_axes or {}).items()
        for axis in axes
    ]
    path = os.fspath(f) if isinstance(f, str | os.PathLike) else None
    if path == "":
        raise ExportError("the output path is empty")
    with export_errors():
        content, notes = torch.ops.jit2onnx.export(
            model,
            _as_tuples(examples),
            path or "",
            input_names=list(input_names or ()),
            output_names=list(output_names or ()),
            axis_owners=[owner for owner, _, _ in free],
            axes=[axis for _, axis, _ in free],
            axis_names=[name for _, _, name in free],
            external_data=external_data,
            method=method,
            target=target,
            nan_guards=nan_guards,
            state_as_inputs=state_as_inputs,
            **({} if opset_version is None else {"opset": opset_version}),
        )
    if not isinstance(f, str | os.PathLike):
        f.write(content.numpy().data)
    for note in notes:
        warnings.warn(note, ExportWarning, stacklevel=2)
