"""Adds to a trace the casts that autocast made inside operators, unseen by the tracer."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch

from .graphs import Graph, Node, Value, is_tensor, nodes_of

# These choose their result's dtype otherwise than by promotion.
_OWN_DTYPE = re.compile(r"aten::(to|.*_|.*_as|.*_like|new_.*|.*_norm|index_put|.*quantize.*)")


def _floats(values: Any) -> list[Value]:
    tensors = (value for value in values if is_tensor(value) and value.type().dim())
    return [x for x in tensors if x.type().dtype() and x.type().dtype().is_floating_point]


def _is_given_dtype(node: Node) -> bool:
    arguments = zip(torch._C.parse_schema(node.schema()).arguments, node.inputs(), strict=False)
    return any("dtype" in a.name and not value.node().mustBeNone() for a, value in arguments)


def add_hidden_casts(graph: Graph) -> None:
    """`einsum` is recorded with float32 inputs, though the `bmm` inside it ran in float16."""
    for node in list(nodes_of(graph)):
        if not node.kind().startswith("aten::") or _OWN_DTYPE.fullmatch(node.kind()):
            continue
        lists = [x.node() for x in node.inputs() if x.node().kind() == "prim::ListConstruct"]
        operands = [(user, x) for user in (node, *lists) for x in _floats(user.inputs())]
        results = [x for x in node.outputs() if is_tensor(x) and x.type().dtype()]
        if not operands or not results or not results[0].type().dtype().is_floating_point:
            continue
        dtype = results[0].type().dtype()
        promoted = functools.reduce(torch.promote_types, (x.type().dtype() for _, x in operands))
        if promoted == dtype or _is_given_dtype(node):
            continue
        for user, operand in operands:
            with graph.insert_point_guard(user):
                cast = graph.insert("aten::to", [operand, graph.insertConstant(dtype)])
            user.replaceInputWith(operand, cast.setType(operand.type().with_dtype(dtype)))
