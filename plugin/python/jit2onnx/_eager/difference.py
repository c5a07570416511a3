"""Compares two traces of one model."""

from __future__ import annotations

import dataclasses
import itertools
from typing import Any

import torch

from . import source
from .graphs import Graph, Node, Value, flattened


@dataclasses.dataclass(frozen=True)
class Difference:
    """The first operator that is not the same in both."""

    kind: str
    module_path: str
    line: source.Line
    is_in_constant: bool


def _is_same_constant(first: Any, second: Any) -> bool:
    if not isinstance(first, torch.Tensor) or not isinstance(second, torch.Tensor):
        return repr(first) == repr(second)
    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    return first.is_set_to(second) or bool(((first == second) | (first != first)).all())


class _Comparison:
    def __init__(self, graph: Graph, other: Graph) -> None:
        inputs = zip(graph.inputs(), other.inputs(), strict=True)
        self._twins = {value.unique(): twin.unique() for value, twin in inputs}
        self.is_in_constant = False

    def is_same_node(self, node: Node, other: Node) -> bool:
        shape = (node.kind(), node.inputsSize(), node.outputsSize())
        if shape != (other.kind(), other.inputsSize(), other.outputsSize()):
            return False
        if node.kind() == "prim::GetAttr" and node.s("name") != other.s("name"):
            return False
        pairs = list(zip(node.inputs(), other.inputs(), strict=True))
        # Each trace numbers its own calls of an autograd.Function.
        pairs = pairs[:1] if node.kind() == "jit2onnx::_function" else pairs
        for value, twin in zip(node.outputs(), other.outputs(), strict=True):
            self._twins[value.unique()] = twin.unique()
        return all(itertools.starmap(self._is_same_value, pairs))

    def _is_same_value(self, value: Value, other: Value) -> bool:
        if value.unique() in self._twins:
            return bool(self._twins[value.unique()] == other.unique())
        if not value.node().kind() == other.node().kind() == "prim::Constant":
            return self.is_same_node(value.node(), other.node())
        self.is_in_constant = not _is_same_constant(value.toIValue(), other.toIValue())
        return not self.is_in_constant


def _operators(graph: Graph) -> list[Node]:
    """Constants, lists and attributes are compared where they are used."""
    nodes = [node for node in graph.nodes() if not node.kind().startswith("prim::")]
    return [*nodes, graph.return_node()]


def first_difference(trace: Any, other: Any) -> Difference | None:
    graph, other_graph = flattened(trace), flattened(other)
    comparison = _Comparison(graph, other_graph)
    for node, twin in zip(_operators(graph), _operators(other_graph), strict=False):
        if comparison.is_same_node(node, twin):
            continue
        # The end of a graph has no line, nor has what the tracer adds by itself.
        shown = node if source.place_of_node(node).user.file else twin
        path = shown.scopeName().rpartition("/")[2].removeprefix("__module.")
        line = source.place_of_node(shown).user
        return Difference(shown.kind(), path, line, comparison.is_in_constant)
    return None
