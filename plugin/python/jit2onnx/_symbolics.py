"""Runs symbolics that were written for torch.onnx.export, when the conversion asks for them."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import inspect
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.onnx._internal.torchscript_exporter import jit_utils, registration
from torch.utils import _pytree as pytree

from ._eager import source
from ._eager.graphs import Graph, Value, is_tensor
from ._eager.modes import LOCK, exporting
from ._library import ExportError, export_errors, implement

_C: Any = torch._C
_FUNCTION = "jit2onnx::_function"
_PYTHON_CALL = "prim::PythonOp"


def _registered(name: str, opset: int) -> Callable[..., Any] | None:
    """What register_custom_op_symbolic has put in force for that operator."""
    group = registration.registry.get_function_group(name)
    if group is None or not group._functions._overrides:
        return None
    symbolic = group.get(opset)
    # torchvision registers its own when it is imported, and the built-in rules are more exact.
    is_torchvisions = str(getattr(symbolic, "__module__", "")).startswith("torchvision.")
    return (
        symbolic
        if symbolic in group._functions._overrides.values() and not is_torchvisions
        else None
    )


def symbolic_of(function: Any, opset: int) -> Callable[..., Any] | None:
    """That of an autograd.Function: its own, or else the one that is registered for them all."""
    general = _registered(_PYTHON_CALL, opset)
    if hasattr(function, "symbolic") or general is None:
        return getattr(function, "symbolic", None)
    names = {"name": function.__name__, "module": function.__module__, "inplace": 0}
    return lambda graph, *arguments: general(graph, *arguments, **names)


def _rank_type(dtype: torch.dtype, rank: int) -> Any:
    """The example's sizes may follow from a free axis, or from its values."""
    return _C.TensorType.get().with_dtype(dtype).with_sizes([None] * rank)


class FunctionCall:
    """One call of an autograd.Function that has a symbolic. A trace refers to it by number."""

    _numbers = itertools.count()
    by_number: weakref.WeakValueDictionary[int, FunctionCall] = weakref.WeakValueDictionary()

    def __init__(self, function: Any, arguments: tuple[Any, ...], result: object) -> None:
        self.function = function
        leaves, self._structure = pytree.tree_flatten(arguments)
        self._constants = {i: x for i, x in enumerate(leaves) if not torch.is_tensor(x)}
        #: None for a result that is no tensor.
        self.result_types = [
            _rank_type(x.dtype, x.dim()) if torch.is_tensor(x) else None for x in _listed(result)
        ]
        self.number = next(self._numbers)
        self.by_number[self.number] = self

    def arguments(self, tensors: Sequence[Any]) -> Any:
        supply, places = iter(tensors), range(self._structure.num_leaves)
        leaves = [self._constants[i] if i in self._constants else next(supply) for i in places]
        return self._structure.unflatten(leaves)


def _listed(result: object) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


@implement("_function")
def _run_function(tensors: list[torch.Tensor], number: int) -> list[torch.Tensor]:
    call = FunctionCall.by_number[number]
    return list(filter(torch.is_tensor, _listed(call.function.apply(*call.arguments(tensors)))))


#: The module that is being converted.
_module: contextvars.ContextVar[Any] = contextvars.ContextVar("module", default=None)


def _kind_of(value: Value) -> tuple[torch.dtype | None, int | None]:
    return (value.type().dtype(), value.type().dim()) if is_tensor(value) else (None, None)


def _traced_types(name: str, arguments: list[Value]) -> list[Any]:
    """The dtypes and ranks that the operator gave for such arguments, if the module is a trace."""

    def kinds(values: Any) -> tuple[Any, ...]:
        return tuple(_kind_of(value) for value in values if _kind_of(value)[1])

    method = _module.get()
    graph = _C.Graph() if method is None else method.inlined_graph
    nodes = graph.findAllNodes(name)
    first = kinds(arguments)[:1]
    seen = {tuple(map(_kind_of, n.outputs())) for n in nodes if kinds(n.inputs())[:1] == first}
    only = seen.pop() if len(seen) == 1 else ()
    return [
        None if dtype is None or rank is None else _rank_type(dtype, rank) for dtype, rank in only
    ]


def _of_function(context: Any, tensors: Value, number: Value) -> tuple[list[Any], list[Any]]:
    call = FunctionCall.by_number[int(number.node().t("value"))]
    symbolic: Any = symbolic_of(call.function, context.opset)
    results = _listed(symbolic(context, *call.arguments(list(tensors.node().inputs()))))
    if len(results) != len(call.result_types):
        raise ValueError(f"it gives {len(results)} results, and `forward` {len(call.result_types)}")
    pairs = [pair for pair in zip(results, call.result_types, strict=True) if pair[1] is not None]
    return [result for result, _ in pairs], [kind for _, kind in pairs]


def _build(graph: Graph, name: str, opset: int) -> None:
    """The graph gives the operator's arguments, and is made to give its results instead."""
    arguments = list(graph.outputs())
    # This also clears what PyTorch's inference remembers of values with the same names.
    _C._jit_pass_onnx_graph_shape_type_inference(_C.Graph(), {}, opset)
    context = jit_utils.GraphContext(
        graph, graph.block(), opset, graph.return_node(), {}, {}, set()
    )
    if name == _FUNCTION:
        results, types = _of_function(context, *arguments)
    elif symbolic := _registered(name, opset):
        results, types = _listed(symbolic(context, *arguments)), None
    else:
        raise LookupError(f"none is registered for opset {opset}")
    for index, result in enumerate(results):
        if not isinstance(result, _C.Value | None):
            raise TypeError(f"it gives a {type(result).__name__}, and not what g.op gives")
        if result is not None and is_tensor(result) and None in _kind_of(result):
            types = _traced_types(name, arguments) if types is None else types
            if index < len(types) and types[index] is not None:
                result.setType(
                    types[index].with_dtype(result.type().dtype() or types[index].dtype())
                )
    for _ in arguments:
        graph.eraseOutput(0)
    for result in results:
        graph.registerOutput(graph.insertConstant(None) if result is None else result)


@implement("_call_symbolic")
def _call_symbolic(name: str, holder: Any, opset: int) -> str | None:
    """Gives the reason if it fails."""
    try:
        with exporting(opset):
            _build(holder._get_method("forward").graph, name, opset)
    except Exception as error:
        line = source.place_of_error(error).user
        reason = str(error).strip().partition("\n")[0]
        return f"its symbolic raises {type(error).__name__}: {reason}" + f" at {line}" * bool(
            line.file
        )
    return None


# Exports that run at one time share their registrations.
_handles: dict[str, int] = {}
_users: collections.Counter[str] = collections.Counter()


@contextlib.contextmanager
def python_symbolics(method: Any, opset: int) -> Iterator[None]:
    """Has the conversion of that script method ask for those that apply."""
    names = registration.registry.all_functions() - {_PYTHON_CALL}
    symbolics: dict[str, Any] = {
        name: found for name in names if (found := _registered(name, opset))
    }
    if FunctionCall.by_number:
        symbolics[_FUNCTION] = None
    with contextlib.ExitStack() as scope:
        scope.callback(_module.reset, _module.set(method))
        for name, symbolic in symbolics.items():
            # One that clashes with a registration made through jit2onnx gives way to it.
            with LOCK, contextlib.suppress(ExportError), export_errors():
                if name not in _handles:
                    _handles[name] = torch.ops.jit2onnx._register_python_symbolic(
                        name, *_origin(symbolic)
                    )
                _users[name] += 1
                scope.callback(_release, name)
        yield


def _origin(symbolic: Any) -> tuple[str, int]:
    code = getattr(inspect.unwrap(symbolic), "__code__", None)
    return ("", 0) if code is None else (code.co_filename, code.co_firstlineno)


def _release(name: str) -> None:
    with LOCK:
        _users[name] -= 1
        if not _users[name]:
            torch.ops.jit2onnx._unregister(_handles.pop(name))
