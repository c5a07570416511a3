"""Traces an eager module, with the arguments and results that torch.jit.trace cannot take."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import numbers
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.autograd.function import FunctionCtx, _SingleLevelFunction
from torch.onnx._internal.torchscript_exporter._globals import GLOBALS
from torch.utils import _pytree as pytree

from ._call import Keywords
from ._library import ExportError

# Tracing and scripting keep their state in globals, as does torch.onnx.is_in_onnx_export.
_LOCK = threading.RLock()
_NUMBER_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}
# Any other object may hide tensors, which a trace would silently turn into constants.
_CONSTANT_TYPES = (
    type(None),
    numbers.Number,
    str,
    enum.Enum,
    torch.dtype,
    torch.device,
    torch.Size,
)


@contextlib.contextmanager
def compiling(model: torch.nn.Module | None = None) -> Iterator[None]:
    """Makes is_in_onnx_export() true and puts `model` in eval mode, and then undoes both."""
    with _LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"`torch\.jit\.\w+` is deprecated")
        modes = [] if model is None else [(part, part.training) for part in model.modules()]
        was_exporting = GLOBALS.in_onnx_export
        try:
            GLOBALS.in_onnx_export = True
            if model is not None:
                model.eval()
            yield
        finally:
            GLOBALS.in_onnx_export = was_exporting
            for part, training in modes:
                part.training = training


@contextlib.contextmanager
def autograd_functions_inlined() -> Iterator[None]:
    """Lets the tracer see into torch.autograd.Function, which it records as a call of Python."""

    def apply(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        # Beside a `symbolic`, `forward` is often only a stand-in that has the right shapes.
        if hasattr(function, "symbolic") or not torch._C._is_tracing():
            return torch._C._FunctionBase.__dict__["apply"](function, *args, **kwargs)
        if function.setup_context is not torch.autograd.Function.setup_context:
            return function.forward(*args, **kwargs)
        context: Any = FunctionCtx()
        context.needs_input_grad = (False,) * len(args)
        return function.forward(context, *args, **kwargs)

    # Function.apply hands over to this base class, even if the model bound it long ago.
    base: Any = _SingleLevelFunction
    base.apply = classmethod(apply)
    try:
        yield
    finally:
        del base.apply


def _name(path: Sequence[Any], *prefix: str) -> str:
    """Such as "past.0.key". Each step of a path has one field: its index, key or attribute."""
    steps = (getattr(step, dataclasses.fields(step)[0].name) for step in path)
    return ".".join(map(str, (*prefix, *steps)))


def _as_tensor(number: bool | int | float) -> torch.Tensor:
    return torch.full((), number, dtype=_NUMBER_DTYPES[type(number)])


class FlatCall:
    """A call with any arguments and results, as one that takes and returns tensors alone."""

    def __init__(
        self, function: Callable[..., Any], args: Keywords, kwargs: Keywords, named_inputs: int
    ) -> None:
        """`args` are the positional arguments, by name. Numbers are built in, except as many as
        it takes to make up `named_inputs` inputs."""
        self._function = function
        paths, self._structure = pytree.tree_flatten_with_path((args, kwargs))
        self._leaves = [leaf for _, leaf in paths]
        self._positions: list[int] = []
        self.examples: list[torch.Tensor] = []
        self.input_names: list[str] = []
        self.output_names: list[str] = []
        #: The inputs that stand for numbers.
        self.numbers: list[int] = []

        wanted = named_inputs - sum(isinstance(leaf, torch.Tensor) for leaf in self._leaves)
        for position, (path, leaf) in enumerate(paths):
            name = _name(path[1:])
            if type(leaf) in _NUMBER_DTYPES and len(self.numbers) < wanted:
                self.numbers.append(len(self.examples))
                leaf = _as_tensor(leaf)
            if isinstance(leaf, torch.Tensor):
                self._positions.append(position)
                self.input_names.append(name)
                self.examples.append(leaf.detach())
                self._leaves[position] = None
            elif not isinstance(leaf, _CONSTANT_TYPES):
                raise ExportError(
                    f"the argument '{name}' is a {type(leaf).__name__}; give tensors, numbers, "
                    "strings and None, or tuples, lists and dicts of them"
                )

    def __call__(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        leaves = list(self._leaves)
        for position, tensor in zip(self._positions, inputs, strict=True):
            leaves[position] = tensor
        args, kwargs = pytree.tree_unflatten(leaves, self._structure)
        result = self._function(*args.values(), **kwargs)
        result = pytree.tree_map_only(torch.Size, tuple, result)
        outputs = [
            (_name(path, "output"), leaf)
            for path, leaf in pytree.tree_flatten_with_path(result)[0]
            if leaf is not None
        ]
        if not outputs:
            raise ExportError("the model returns no tensor or number")
        self.output_names = [name for name, _ in outputs]
        return tuple(_output(name, leaf) for name, leaf in outputs)


def _output(name: str, value: Any) -> torch.Tensor:
    if type(value) in _NUMBER_DTYPES:
        return _as_tensor(value)
    if isinstance(value, torch.Tensor):
        # The tracer takes only the results of operators, which a constant is not.
        return value.detach()
    raise ExportError(
        f"the result '{name}' is a {type(value).__name__}; ONNX outputs are tensors and numbers"
    )


class StandIn(torch.nn.Module):
    """Makes a flat call of a model in eval mode, and has its weights under the same names."""

    def __init__(self, model: torch.nn.Module, call: FlatCall) -> None:
        super().__init__()
        for name, value in vars(model).items():
            is_registry = name in ("_parameters", "_buffers", "_modules")
            if is_registry or isinstance(value, torch.ScriptObject):
                vars(self)[name] = value
        # A tuple is not taken for a submodule, and this name will not hide one of the model's.
        self._stands_in_for = (model, call)

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        model, call = self._stands_in_for
        with compiling(model):
            return call(*inputs)


def trace(stand_in: StandIn, inline_autograd: bool) -> torch.nn.Module:
    """Runs the call once, in eval mode. The result's `forward` takes the call's examples."""
    model, call = stand_in._stands_in_for
    inlining = autograd_functions_inlined() if inline_autograd else contextlib.nullcontext()
    with compiling(model), inlining, torch.no_grad():
        # The model may write to its inputs, and one tensor may be given twice.
        inputs = tuple(example.clone() for example in call.examples)
        traced: torch.jit.ScriptModule = torch.jit.trace_module(
            stand_in, {"forward": inputs}, check_trace=False
        )
    values = list(traced.graph.inputs())[1:]
    for index in call.numbers:
        if not values[index].uses():
            raise ExportError(
                f"input_names has a name for the number '{call.input_names[index]}', but the trace "
                "does not compute with it; leave the name out to build the number in"
            )
    return traced
