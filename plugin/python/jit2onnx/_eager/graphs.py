"""Reads and edits the graph that the tracer is writing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

# PyTorch's stubs lack most of the methods of these.
Graph = Any
Node = Any
Value = Any

_C: Any = torch._C


def nodes_of(block: Any) -> Iterator[Node]:
    """In the order in which they ran. Each call of a submodule is a block."""
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from nodes_of(inner)


def value_of(tensor: torch.Tensor) -> Value | None:
    """None for a tensor that the trace neither knows nor can take as a constant."""
    state = _C._get_tracing_state()
    try:
        return _C._get_value_trace(tensor)
    except RuntimeError:
        _C._set_tracing_state(state)  # The tracer has given up.
        return None


def insert(graph: Graph, kind: str, inputs: list[Value], result: Any) -> Value:
    """Adds a node with one output of that type."""
    return graph.insertNode(graph.create(kind, inputs, 1)).output().setType(result)


def is_tensor(value: Value) -> bool:
    return bool(value.type().kind() == "TensorType")


def flattened(trace: Any) -> Graph:
    """A copy of a finished trace's graph, with no calls and no dead code."""
    graph = trace._get_method("forward").inlined_graph
    _C._jit_pass_lower_all_tuples(graph)
    _C._jit_pass_dce(graph)
    return graph
