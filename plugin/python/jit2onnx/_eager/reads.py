"""Finds the tensors that were given in a number's place, and that the trace has as constants.

The tracer follows the size in `x.view(n, -1)`, and not that in `avg_pool1d(x, n)`.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import torch

from . import source
from .graphs import Graph, Node, Value, nodes_of
from .patching import tracing_paused
from .recorder import Conversion, Recorder, as_it_is_now

_MARK = "jit2onnx::_read"
_ARGUMENTS = (
    "aten::Int",
    "aten::ScalarImplicit",
    "aten::Float",
    "prim::ListConstruct",
    "prim::Constant",
)


@contextlib.contextmanager
def marking_reads() -> Iterator[None]:
    with tracing_paused():
        handle = torch.ops.jit2onnx._start_marking_reads()
    try:
        yield
    finally:
        with tracing_paused():
            torch.ops.jit2onnx._stop_marking_reads(handle)


def _comes_from(argument: Value, read: Value) -> bool:
    node = argument.node()
    if node.kind() in _ARGUMENTS:
        return any(_comes_from(item, read) for item in node.inputs())
    return bool(argument.unique() == read.unique())


def _marks(graph: Graph) -> Iterator[tuple[Node, bool]]:
    """Each with whether the operator whose arguments were being parsed takes the traced tensor."""
    waiting: list[Node] = []
    for node in [*nodes_of(graph), graph.return_node()]:
        if node.kind() == _MARK:
            waiting.append(node)
        elif waiting and node.kind() not in _ARGUMENTS:
            for mark in waiting:
                yield mark, any(_comes_from(x, mark.input()) for x in node.inputs())
            waiting = []


def collect_reads(graph: Graph, recorder: Recorder) -> None:
    """Takes the marks out of the graph, and tells the recorder of those that it has not seen."""
    seen = {(x.place.inner, x.source) for x in recorder.conversions}
    for mark, is_followed in _marks(graph):
        if not is_followed:
            place, value = source.place_of_node(mark), mark.input()
            if (place.inner, value.unique()) not in seen:
                with graph.insert_point_guard(mark):
                    values = [as_it_is_now(graph, value, recorder)]
                recorder.conversions.append(Conversion("item", values, None, place, {}))
        mark.destroy()
