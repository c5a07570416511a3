"""Replaces the calls of `torch.autograd.Function`s, which the tracer records as calls of Python."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .._symbolics import FunctionCall, symbolic_of
from .graphs import Graph, Node, Value, insert, value_of
from .patching import patched, tracing_paused

_C: Any = torch._C
_UNWRITTEN = ("aten::empty", "aten::empty_like", "aten::new_empty", "aten::empty_strided")


@dataclasses.dataclass
class _Applied:
    node: Node
    #: For each result of `forward`, or else for each tensor among the arguments of `call`.
    values: list[Value | None] = dataclasses.field(default_factory=list)
    call: FunctionCall | None = None


def _descendants(base: type) -> set[type]:
    return {kind for child in base.__subclasses__() for kind in (child, *_descendants(child))}


def _is_followed(result: Value) -> bool:
    """A kernel from outside PyTorch leaves a constant, or a tensor that nothing seems to fill."""
    kind = result.node().kind()
    if kind in _UNWRITTEN:
        return any(use.user.kind() not in ("aten::size", "aten::numel") for use in result.uses())
    return kind not in ("prim::Constant", "aten::lift_fresh")


class Functions:
    """Wraps each `forward`. `apply` cannot be wrapped: models bind it early, and it may be C++."""

    def __init__(self, inline: bool, opset: int) -> None:
        self._inline, self._opset = inline, opset
        self._applied: list[_Applied] = []
        self._thread = threading.get_ident()
        #: Those that go through a symbolic. The trace is of no use once they are gone.
        self.calls: list[FunctionCall] = []

    def _calling_node(self) -> Node | None:
        if threading.get_ident() != self._thread or not _C._is_tracing():
            return None
        node = _C._get_tracing_state().graph().insertPoint().prev()
        is_new = not self._applied or self._applied[-1].node is not node
        return node if node.kind() == "prim::PythonOp" and is_new else None

    def _wrapped(self, forward: Callable[..., Any]) -> Any:
        @functools.wraps(forward)
        def watched(*args: Any, **kwargs: Any) -> Any:
            node = self._calling_node()
            function = getattr(node and node.pyobj(), "__self__", None)
            if function is None:
                return forward(*args, **kwargs)
            applied = _Applied(node)
            self._applied.append(applied)
            if symbolic_of(function, self._opset) is None:
                result = forward(*args, **kwargs)
                results = result if isinstance(result, tuple) else (result,)
                applied.values = [value_of(x) if torch.is_tensor(x) else None for x in results]
                return result
            takes_context = function.setup_context is torch.autograd.Function.setup_context
            arguments = (*args[takes_context:], *kwargs.values())
            tensors = filter(torch.is_tensor, pytree.tree_leaves(arguments))
            applied.values = [_C._get_value_trace(tensor) for tensor in tensors]
            # Beside a symbolic, `forward` is often only a stand-in that has the right shapes.
            with tracing_paused():
                result = forward(*args, **kwargs)
            applied.call = FunctionCall(function, arguments, result)
            return result

        return staticmethod(watched)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with contextlib.ExitStack() as patches:

            def watch(function: Any) -> None:
                # A mixin may bring it.
                owner = next(base for base in function.__mro__ if "forward" in vars(base))
                if owner is function or not issubclass(owner, torch.autograd.Function):
                    patches.enter_context(
                        patched(function, forward=self._wrapped(function.forward))
                    )

            for function in _descendants(torch.autograd.Function):
                watch(function)
            hook = classmethod(watch)  # For those that the model defines as it runs.
            patches.enter_context(patched(torch.autograd.Function, __init_subclass__=hook))
            yield

    def replace(self, graph: Graph, held: list[list[Value]]) -> None:
        """Also replaces the calls' results in the lists of `held`."""
        replacements: dict[int, Value] = {}
        dead = []
        for applied in self._applied:
            nodes = [applied.node]
            if applied.node.output().type().kind() == "TupleType":
                nodes.insert(0, applied.node.output().uses()[0].user)
            values = [x and replacements.get(x.unique(), x) for x in applied.values]
            if applied.call is not None:
                values = self._through_symbolic(graph, applied.node, applied.call, values)
            elif not self._inline or not any(map(_is_followed, filter(None, values))):
                continue
            for output, value in zip(nodes[0].outputs(), values, strict=False):
                if value is not None:
                    output.replaceAllUsesWith(value)
                    replacements[output.unique()] = value
            dead += nodes
        for values in held:
            for index in range(len(values)):
                while values[index].unique() in replacements:
                    values[index] = replacements[values[index].unique()]
        for node in dead:
            if not node.hasUses():
                node.destroy()
        self._applied.clear()

    def _through_symbolic(
        self, graph: Graph, node: Node, call: FunctionCall, inputs: list[Value]
    ) -> list[Value | None]:
        self.calls.append(call)
        with graph.insert_point_guard(node):
            tensors = _C.ListType.ofTensors()
            listed = insert(graph, "prim::ListConstruct", inputs, tensors)
            number = graph.insertConstant(call.number)
            results = insert(graph, "jit2onnx::_function", [listed, number], tensors)
            results.node().copyMetadata(node)
            unpacking = graph.insertNode(graph.create("prim::ListUnpack", [results], 0))
        return [kind and unpacking.addOutput().setType(kind) for kind in call.result_types]
