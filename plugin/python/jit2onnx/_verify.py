"""Checks an ONNX file against the model that it was exported from."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import io
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO, Literal

import torch
from _jit2onnx_host import runtime_library
from torch.utils import _pytree as pytree

from ._axes import FreeSizes, NamedAxis
from ._eager.modes import without_dispatch_modes
from ._eager.objects import flatten
from ._eager.original import Original
from ._library import ExportError, ExportWarning, Target, export_errors, implement
from ._opencv import holding_nets
from ._program import Model, Program, Settings, prepare

Source = str | bytes | os.PathLike[str] | BinaryIO
_INPUT_TYPES = (torch.Tensor, int, float)


@dataclasses.dataclass(frozen=True)
class Verification:
    outcome: Literal["agrees", "differs", "baked in", "inconclusive"]
    #: The largest absolute error of each output, or None if no value of it was compared.
    errors: dict[str, float | None]
    report: str
    #: For a compressed file: the largest L2 norm of an output's error, over that of the output.
    relative_error: float | None = None
    #: And the relative error that each layer causes alone, by its path, from the largest down.
    layers: dict[str, float] = dataclasses.field(default_factory=dict)

    def __str__(self) -> str:
        return self.report


class VerificationError(ExportError):
    """The file was not shown to agree with the model."""

    def __init__(self, verification: Verification) -> None:
        super().__init__(verification)
        self.verification = verification


_original: contextvars.ContextVar[Original] = contextvars.ContextVar("original")


@implement("_call_original")
def _call_original(inputs: list[torch.Tensor]) -> tuple[list[torch.Tensor], str | None]:
    return _original.get()(inputs)


@contextlib.contextmanager
def _as_path(f: Source) -> Iterator[bytes]:
    if isinstance(f, str | bytes | os.PathLike):
        yield os.fsencode(f)
        return
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        file.write(f.getbuffer() if isinstance(f, io.BytesIO) else f.read())
        file.flush()
        yield os.fsencode(file.name)


def _input_axes(program: Program, names: list[str], axes: list[list[str]]) -> list[list[str]]:
    """The file's names for its inputs' free axes, as specs that hold for the examples have them."""
    leaves = [x for x in pytree.tree_leaves(program.examples) if isinstance(x, _INPUT_TYPES)]
    shapes = [
        getattr(leaf, "shape", ()) for leaf in leaves if not getattr(leaf, "is_nested", False)
    ]
    if len(shapes) != len(leaves) or list(map(len, shapes)) != list(map(len, axes[: len(shapes)])):
        return axes
    named = [
        NamedAxis(owner, axis, name)
        for owner, own in zip(names, axes, strict=True)
        for axis, name in enumerate(own)
        if name
    ]
    free = FreeSizes(dict(zip(names, shapes, strict=False)), named)
    spelled = [list(own) for own in axes]
    for (index, axis), size in free.places.items():
        spelled[index][axis] = free.spelling(size)
    return spelled


def tensors_of(call: object, names: list[str] | None = None) -> list[torch.Tensor]:
    """One for each input of the file, which takes shared offsets only once."""
    tensors: list[torch.Tensor] = []
    for _, leaf in flatten(call)[0]:
        if isinstance(leaf, torch.Tensor) and leaf.layout == torch.jagged:
            jagged: Any = leaf
            tensors.append(jagged.values())
            if names is None:  # There is no file to ask yet.
                is_taken = not any(jagged.offsets() is earlier for earlier in tensors)
            else:
                is_taken = "".join(names[len(tensors) :][:1]).endswith(".offsets")
            if is_taken:
                tensors.append(jagged.offsets())
        elif leaf is not None and not isinstance(leaf, str):
            dtype = torch.float64 if isinstance(leaf, float) else None
            tensors.append(torch.as_tensor(leaf, dtype=dtype))
    return tensors


def library_for(target: str) -> str:
    return runtime_library("openvino" if target == "openvino" else "onnxruntime")


def check_calls(argument: str, calls: object) -> None:
    if isinstance(calls, torch.Tensor | Mapping):
        raise ExportError(f"{argument} must be a list of calls, such as [(x,), (y,)]")


def verify_program(
    program: Program,
    f: Source,
    *,
    inputs: Sequence[object] = (),
    target: str,
    nan_guards: bool,
    rtol: float | None = None,
    atol: float | None = None,
    max_error: float | None = None,
    runtime: str | os.PathLike[str] | None = None,
) -> Verification:
    original = None if program.trace is None else Original(program.trace)
    leaves = pytree.tree_leaves(program.examples)
    sequences = [x.size(0) for x in leaves if isinstance(x, torch.Tensor) and x.is_nested]
    if sequences and not inputs:
        inputs = [program.examples]  # libjit2onnx cannot see into a jagged example.
    if runtime is None:
        runtime = library_for(target)
    with contextlib.ExitStack() as scope:
        scope.enter_context(export_errors())
        scope.enter_context(holding_nets())
        scope.enter_context(torch.random.fork_rng(devices=[]))
        if original is not None:
            scope.callback(_original.reset, _original.set(original))
        else:  # A dispatch mode may put tensors with no data in the examples' place.
            scope.enter_context(without_dispatch_modes())
        path = scope.enter_context(_as_path(f))
        input_names, axes, opset = torch.ops.jit2onnx._interface(path)
        scope.enter_context(program.converting(opset))
        outcome, report, names, errors, unreached, loss, *layers = torch.ops.jit2onnx._verify(
            program.module,
            program.examples,
            path,
            defaults=program.defaults,
            inputs=[tensors_of(call, input_names) for call in inputs],
            axes=_input_axes(program, input_names, axes),
            sequences=sequences[0] if sequences else 0,
            has_original=original is not None,
            method=program.method,
            target=target,
            nan_guards=nan_guards,
            rtol=rtol,
            atol=atol,
            max_error=max_error,
            runtime=os.fsencode(runtime),
        )
        if original is not None and original.interruption is not None:
            raise original.interruption
        if original is not None and outcome == "baked in":
            report += original.why_trace_differs()
    verification = Verification(
        outcome,
        dict(zip(names, errors, strict=True)),
        report,
        loss,
        dict(zip(*layers, strict=True)),
    )
    if outcome != "agrees":
        raise VerificationError(verification)
    for branch in unreached:
        warnings.warn(f"not all of the file is verified: {branch}", ExportWarning, stacklevel=3)
    return verification


def verify(
    model: Model,
    args: object,
    f: Source,
    *,
    kwargs: Mapping[str, Any] | None = None,
    inputs: Sequence[object] = (),
    input_names: Sequence[str] | None = None,
    method: str = "forward",
    target: Target = "onnxruntime",
    nan_guards: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    max_error: float | None = None,
    runtime: str | os.PathLike[str] | None = None,
) -> Verification:
    """Runs `model` in PyTorch and `f` in the target's runtime, or raises VerificationError.

    `model`, `args` and `kwargs` are as they were for `export`. The inputs are `args`, and generated
    ones at several sizes of each axis that the file leaves free. An eager model is itself the
    reference, as it runs outside an export, so whatever tracing baked in is found.

    `inputs` are calls to check in place of those, each a tuple with a tensor, array or number for
    each ONNX input. An element agrees within `atol + rtol * abs(expected)`; the defaults follow
    from the model's precision. `runtime` is the path of that runtime's shared library.

    Of a compressed file, the result gives the error and the layers that cause it. That error must
    be within `max_error`, if given.
    """
    check_calls("inputs", inputs)
    return verify_program(
        prepare(model, args, kwargs, Settings(method, input_names or ())),
        f,
        inputs=inputs,
        target=target,
        nan_guards=nan_guards,
        rtol=rtol,
        atol=atol,
        max_error=max_error,
        runtime=runtime,
    )
