"""`export`, with the signature of torch.onnx.export."""

from __future__ import annotations

import ctypes
import io
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Literal

import torch
from torch.onnx import OperatorExportTypes, TrainingMode

from ._axes import DynamicAxes, named_axes
from ._exported.result import ONNXProgram
from ._library import DEFAULT_OPSET, ExportError, ExportWarning, Target, export_errors
from ._opencv import holding_nets
from ._program import Model, Program, Settings, prepare
from ._verify import check_calls, library_for, tensors_of, verify_program

# A decomposition may call other operators that need one.
_DEEPEST_DECOMPOSITION = 4
_MODES = {TrainingMode.EVAL: False, TrainingMode.TRAINING: True, TrainingMode.PRESERVE: None}
# What the library says of dropout and batch statistics, which `training` may have asked for.
_TRAINING_ADVICE = "traced in training mode"


def _names(argument: str, names: Sequence[str] | None) -> list[str]:
    listed = list(names or ())
    if isinstance(names, str) or not all(isinstance(name, str) for name in listed):
        raise ExportError(f"{argument} must be a list of strings, not {names!r}")
    return listed


def _path(f: object) -> bytes:
    """Empty for a file object."""
    if isinstance(f, str | bytes | os.PathLike):
        path = os.fsencode(f)
        if not path or b"\0" in path:
            raise ExportError("the output path is empty, or has a null character")
        return path
    if not hasattr(f, "write"):
        raise ExportError(f"f must be a path or a binary file object, not {f!r}")
    return b""


def _weights(export_params: bool, keep_as_inputs: bool | None, fold: bool) -> str:
    if not export_params:
        return "inputs"
    if keep_as_inputs:
        return "overridable"
    return "folded" if fold else "unfolded"


def export(
    model: Model,
    args: object = (),
    f: str | os.PathLike[str] | BinaryIO | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    dynamic_axes: DynamicAxes | None = None,
    export_params: bool = True,
    do_constant_folding: bool = True,
    keep_initializers_as_inputs: bool | None = False,
    custom_opsets: Mapping[str, int] | None = None,
    external_data: bool = False,
    verbose: bool | None = None,
    training: TrainingMode = TrainingMode.EVAL,
    operator_export_type: OperatorExportTypes = OperatorExportTypes.ONNX,
    autograd_inlining: bool = True,
    dynamo: bool = False,
    dynamic_shapes: object = None,
    # jit2onnx's own.
    method: str = "forward",
    target: Target = "onnxruntime",
    nan_guards: bool = False,
    assume_no_nan: bool = False,
    state_as_inputs: bool = False,
    pass_through: bool = False,
    metadata: Mapping[str, str] | None = None,
    precision: Literal["float16", "bfloat16"] | None = None,
    quantize: Literal["int8-weights", "int4-weights", "int8-dynamic"] | None = None,
    exclude: Sequence[str] | None = None,
    max_error: float | None = None,
    verify: bool = False,
    verify_inputs: Sequence[object] = (),
    # Taken at this value only.
    custom_translation_table: object = None,
    # Other values are ignored, with a warning.
    export_modules_as_functions: object = False,
    optimize: bool = True,
    report: bool = False,
    profile: bool = False,
    dump_exported_program: bool = False,
    artifacts_dir: str | os.PathLike[str] = ".",
) -> ONNXProgram | None:
    """Writes `model` as ONNX to the path or binary file `f`, or raises ExportError.

    The arguments mean what they do in `torch.onnx.export`, but `dynamo` is off by default.

    `args` is a tuple of example arguments, or the one argument. With `kwargs`, they give the
    inputs' dtypes and sizes. A script module or function is never run on them; an eager module is
    traced with them first. `dynamic_axes` frees axes of named inputs and names axes of outputs, as
    `{"ids": {0: "batch"}}` or `{"ids": [0]}`. The model is left as it was.

    An ExportedProgram describes its own inputs, and needs no `args`. With `dynamo=True` or
    `dynamic_shapes`, an eager module is made into one instead of being traced. For these, `f` may
    be None, and the result can be called, read and saved. Otherwise the result is None.

    `precision` and `quantize` trade accuracy for size and speed, except in the modules whose paths
    are in `exclude`. With `max_error`, the most sensitive layers are left alone too, until the
    relative error is within it. That is measured on `verify_inputs`, or else on `args`.

    With `verify`, the written model is then checked as by `jit2onnx.verify`, which takes
    `verify_inputs` as its `inputs`. For a compressed model, the report is printed.
    """
    falls_through = operator_export_type == OperatorExportTypes.ONNX_FALLTHROUGH
    wants_aten = operator_export_type == OperatorExportTypes.ONNX_ATEN
    for argument, is_set, advice in (
        ("custom_translation_table", custom_translation_table, "use register_decomposition"),
        ("operator_export_type", wants_aten, "ATen nodes are never written"),
        ("training", training not in _MODES, "it must be a torch.onnx.TrainingMode"),
    ):
        if is_set:
            raise ExportError(f"this value of {argument} cannot be honoured: {advice}")
    # The file computes the same without these.
    for argument, is_set, advice in (
        ("export_modules_as_functions", export_modules_as_functions, "modules are always inlined"),
        ("external_data", external_data and hasattr(f, "write"), "f is no path"),
        ("optimize", not optimize, "use do_constant_folding=False"),
        ("report", report, "use verbose=True"),
        ("profile", profile, "leave it out"),
        ("dump_exported_program", dump_exported_program, "use torch.export.save"),
        ("artifacts_dir", os.fspath(artifacts_dir) != ".", "no artifacts are written"),
    ):
        if is_set:
            warnings.warn(f"{argument} is ignored: {advice}", ExportWarning, stacklevel=2)
    entries = dict(metadata or {})
    if not all(isinstance(text, str) for entry in entries.items() for text in entry):
        raise ExportError(f"metadata must map strings to strings, not {metadata!r}")
    check_calls("verify_inputs", verify_inputs)
    if verify_inputs and not verify and max_error is None:
        raise ExportError("verify_inputs needs verify=True or max_error")
    for argument, choice in (("precision", precision), ("quantize", quantize)):
        if not isinstance(choice, str | None):
            raise ExportError(f"{argument} must be a name or None, not {choice!r}")
    dynamo = dynamo or dynamic_shapes is not None
    stays_in_memory = f is None and (dynamo or isinstance(model, torch.export.ExportedProgram))
    path = b"" if stays_in_memory else _path(f)
    settings = Settings(
        method,
        _names("input_names", input_names),
        _names("output_names", output_names),
        named_axes(dynamic_axes),
        DEFAULT_OPSET if opset_version is None else opset_version,
        _MODES[training],
        autograd_inlining,
        state_as_inputs,
        dynamo,
        dynamic_shapes,
    )
    program = prepare(model, args, kwargs, settings)
    axes = [*program.axes, *settings.axes]

    def convert(program: Program) -> tuple[torch.Tensor, list[str]]:
        with export_errors(), holding_nets(), program.converting(settings.opset):
            result: tuple[torch.Tensor, list[str]] = torch.ops.jit2onnx.export(
                program.module,
                program.examples,
                path,
                defaults=program.defaults,
                input_names=program.input_names,
                output_names=program.output_names,
                axis_owners=[owner for owner, _, _ in axes],
                axes=[axis for _, axis, _ in axes],
                axis_names=[name for _, _, name in axes],
                external_data=external_data and bool(path),
                method=program.method,
                target=target,
                nan_guards=nan_guards,
                assume_no_nan=assume_no_nan,
                state_as_inputs=state_as_inputs,
                weights=_weights(export_params, keep_initializers_as_inputs, do_constant_folding),
                pass_through=pass_through or falls_through,
                custom_opsets=dict(custom_opsets or {}),
                verbose=bool(verbose),
                metadata=entries,
                opset=settings.opset,
                precision=precision or "unchanged",
                quantize=quantize or "none",
                exclude=_names("exclude", exclude),
                max_error=max_error,
                verify_inputs=[tensors_of(call) for call in verify_inputs],
                runtime="" if max_error is None else library_for(target),
            )
        return result

    for retries in reversed(range(_DEEPEST_DECOMPOSITION + 1)):
        try:
            content, notes = convert(program)
            break
        except ExportError as refusal:
            if not retries or (simpler := program.without_refused_operators(refusal)) is None:
                raise
            program = simpler
    written = ctypes.string_at(content.data_ptr(), content.numel())
    if f is not None and not isinstance(f, str | bytes | os.PathLike):
        f.write(written)
    if verbose:
        print(notes.pop())
    for note in (*program.warnings, *notes):
        if training == TrainingMode.EVAL or _TRAINING_ADVICE not in note:
            warnings.warn(note, ExportWarning, stacklevel=2)
    if verify:
        source = path or io.BytesIO(written)
        checked = verify_program(
            program,
            source,
            inputs=verify_inputs,
            target=target,
            nan_guards=nan_guards,
            max_error=max_error,
        )
        if verbose or checked.relative_error is not None:
            print(checked.report)
    if program.exported is None:
        return None
    return ONNXProgram(program.exported, Path(os.fsdecode(path)).absolute() if path else written)
