"""Watches a model while it is traced, for what the tracer itself would miss."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import torch
from torch.jit._trace import TracerWarning

from .graphs import Graph, Value, insert, value_of
from .patching import patched, tracing_paused
from .source import Place, place_of_frame

_C: Any = torch._C
_CONVERSIONS = (
    *("__bool__", "__int__", "__index__", "__float__", "__complex__", "__dlpack__"),
    *("item", "tolist", "numpy", "is_nonzero", "equal", "allclose"),
)
_AUGMENTED = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
_ARITHMETIC = re.compile(
    "aten::(add|r?sub|mul|div|floor_divide|remainder|neg|pow|eq|ne|lt|le|gt|ge|to)"
)
# The tracer warns of these wherever they occur. Those that matter become ExportWarnings.
_SUPERSEDED = "Converting a tensor|Using len|Iterating over|.* results are registered as constants"
# Stands for a tensor among a function's variables, so that none is kept alive.
_TENSOR = object()


@dataclasses.dataclass
class Conversion:
    """A tensor's content became a Python value, which the trace does not follow."""

    #: The method, such as "__bool__".
    how: str
    values: list[Value]
    result: Any
    place: Place
    #: Those of the function that asked.
    variables: dict[str, Any]
    #: The number of the value that was read.
    source: int | None = None


class Recorder:
    def __init__(self) -> None:
        self.conversions: list[Conversion] = []
        #: The tensors whose `.data` was assigned to.
        self.reassigned: list[torch.Tensor] = []
        #: Where gradients were taken, and where vmap was used.
        self.gradients: list[Place] = []
        self.vmaps: list[Place] = []
        self.has_autocast = False
        #: The values that stand for Python numbers, besides sizes.
        self.numbers: set[int] = set()

    def is_number(self, value: Value) -> bool:
        node = value.node()
        if node.kind() == "prim::NumToTensor" or value.unique() in self.numbers:
            return True
        if not _ARITHMETIC.fullmatch(node.kind()):
            return False
        operands = [x for x in node.inputs() if x.node().kind() != "prim::Constant"]
        if not operands or not all(map(self.is_number, operands)):
            return False
        self.numbers.add(value.unique())
        return True

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Only this thread is watched. To others, what is patched behaves as it always does."""
        with (
            warnings.catch_warnings(),
            patched(_thread, recorder=self),
            patched(torch.Tensor, **_METHODS),
            patched(torch, **_FUNCTIONS),
            patched(torch.autocast, __enter__=_entering_autocast),
            patched(torch.autograd, _engine_run_backward=_running_backward),
            patched(_vmap, _flat_vmap=_mapping),
        ):
            warnings.filterwarnings("ignore", _SUPERSEDED, TracerWarning)
            yield


_thread = threading.local()


def _recorder() -> Recorder | None:
    return getattr(_thread, "recorder", None) if _C._is_tracing() else None


def as_it_is_now(graph: Graph, value: Value, recorder: Recorder) -> Value:
    """The tensor may yet be written to."""
    if recorder.is_number(value):
        return value
    return insert(graph, "aten::clone", [value, graph.insertConstant(None)], value.type())


def _note(
    recorder: Recorder, how: str, tensors: list[torch.Tensor], result: Any, frame: FrameType
) -> None:
    graph = _C._get_tracing_state().graph()
    read = [value for value in map(value_of, tensors) if value is not None]
    values = [as_it_is_now(graph, value, recorder) for value in read]
    variables = {
        name: _TENSOR if isinstance(value, torch.Tensor) else value
        for name, value in frame.f_locals.items()
    }
    source = read[0].unique() if read else None
    recorder.conversions.append(
        Conversion(how, values, result, place_of_frame(frame), variables, source)
    )


def _measuring(measure: Callable[..., Any]) -> Callable[..., Any]:
    """Strides and byte counts follow from sizes, and are plain numbers in a trace."""

    def method(tensor: Any, *args: Any, **kwargs: Any) -> Any:
        result = measure(tensor, *args, **kwargs)
        if (recorder := _recorder()) and value_of(tensor) is not None:
            _note(recorder, "item", [tensor.numel()], None, sys._getframe(1))
        return result

    return method


def _converting(owner: object, how: str) -> Callable[..., Any]:
    convert = getattr(owner, how)

    @functools.wraps(convert)
    def method(*args: Any, **kwargs: Any) -> Any:
        result = convert(*args, **kwargs)
        if (recorder := _recorder()) and not isinstance(result, torch.Tensor):
            tensors = [x for x in (*args, *kwargs.values()) if isinstance(x, torch.Tensor)]
            _note(recorder, how, tensors, result, sys._getframe(1))
        return result

    return method


def _augmenting(name: str) -> Callable[[torch.Tensor, Any], Any]:
    """A traced size is a tensor, so `n += 1` would also change each other name of `n`."""
    in_place = getattr(torch.Tensor, f"__i{name}__")

    @functools.wraps(in_place)
    def method(tensor: torch.Tensor, other: Any) -> Any:
        if (recorder := _recorder()) and tensor.dim() == 0:
            value = value_of(tensor)
            if value is not None and recorder.is_number(value):
                return getattr(tensor, f"__{name}__")(other)
        return in_place(tensor, other)

    return method


def _read_data(tensor: torch.Tensor) -> Any:
    """`x.data` is another tensor object, which the tracer would take for a constant."""
    if _recorder() and value_of(tensor) is not None:
        return tensor.detach()
    return _C.TensorBase.data.__get__(tensor)


def _write_data(tensor: torch.Tensor, content: torch.Tensor) -> None:
    recorder = _recorder()
    with tracing_paused():
        _C.TensorBase.data.__set__(tensor, content)
    if recorder:
        _C._set_value_trace(tensor, _C._get_value_trace(content))
        recorder.reassigned.append(tensor)


def _new(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """The tracer has no record of this constructor, and takes its result for a constant."""
    if (recorder := _recorder()) and not kwargs:
        sizes = args[0] if len(args) == 1 and isinstance(args[0], torch.Size) else args
        values = [value_of(size) if torch.is_tensor(size) else None for size in sizes]
        is_traced = [value is not None and recorder.is_number(value) for value in values]
        if any(is_traced) and all(
            x or type(n) is int for x, n in zip(is_traced, sizes, strict=True)
        ):
            return tensor.new_empty(tuple(sizes))
    return _C.TensorBase.new(tensor, *args, **kwargs)


def _making_sparse(name: str, position: int) -> Callable[..., Any]:
    """The tracer records these constructors with the sizes of the example."""
    make = getattr(torch, name)

    @functools.wraps(make)
    def function(*args: Any, **kwargs: Any) -> Any:
        result = make(*args, **kwargs)
        sizes = kwargs.get("size", args[position] if len(args) > position else None)
        if not _recorder() or sizes is None or (made := value_of(result)) is None:
            return result
        graph, node = _C._get_tracing_state().graph(), made.node()
        recorded = node.inputsAt(position).node() if node.inputsSize() > position else node
        for axis, size in enumerate(sizes if recorded.kind() == "prim::ListConstruct" else ()):
            if torch.is_tensor(size) and (value := value_of(size)) is not None:
                with graph.insert_point_guard(recorded):
                    number = insert(graph, "aten::Int", [value], _C.IntType.get())
                recorded.replaceInput(axis, number)
        return result

    return function


def _copy_deeply(tensor: torch.Tensor, memo: dict[int, Any]) -> Any:
    """PyTorch copies the storage, which the tracer does not follow."""
    if _recorder() and value_of(tensor) is not None:
        return tensor.detach().clone()
    return _deep_copy(tensor, memo)


_deep_copy: Any = torch.Tensor.__deepcopy__
_enter_autocast = torch.autocast.__enter__
_run_backward = vars(torch.autograd)["_engine_run_backward"]
_vmap: Any = sys.modules["torch._functorch.vmap"]
_flat_vmap = _vmap._flat_vmap


def _entering_autocast(block: torch.autocast) -> Any:
    if recorder := _recorder():
        recorder.has_autocast |= bool(block._enabled)
    return _enter_autocast(block)


def _running_backward(*args: Any, **kwargs: Any) -> Any:
    if recorder := _recorder():
        recorder.gradients.append(place_of_frame(sys._getframe(1)))
    return _run_backward(*args, **kwargs)


def _mapping(*args: Any, **kwargs: Any) -> Any:
    if recorder := _recorder():
        recorder.vmaps.append(place_of_frame(sys._getframe(1)))
    return _flat_vmap(*args, **kwargs)


_METHODS = {
    "data": property(_read_data, _write_data),
    "stride": _measuring(_C.TensorBase.stride),
    "nbytes": property(_measuring(_C.TensorBase.nbytes.__get__)),
    "new": _new,
    "__deepcopy__": _copy_deeply,
    **{how: _converting(torch.Tensor, how) for how in _CONVERSIONS},
    **{f"__i{name}__": _augmenting(name) for name in _AUGMENTED},
}
_FUNCTIONS = {
    **{how: _converting(torch, how) for how in ("equal", "allclose")},
    "sparse_coo_tensor": _making_sparse("sparse_coo_tensor", 2),
    "sparse_csr_tensor": _making_sparse("sparse_csr_tensor", 3),
}
for _name, _function in _FUNCTIONS.items():
    # A model may script a function while it is traced.
    torch.jit._builtins._register_builtin(_function, f"aten::{_name}")
