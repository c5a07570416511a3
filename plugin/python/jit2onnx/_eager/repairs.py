"""Mends the nodes that the tracer records in a form that TorchScript has no operator for."""

from __future__ import annotations

import torch

from .graphs import Graph, Node, insert, nodes_of


def _has_no_operator(node: Node) -> bool:
    return node.kind().startswith("aten::") and bool(node.schema() == "(no schema)")


def mend_truth_values(graph: Graph) -> None:
    """`mask.fill_(True)` is recorded with a `bool`, where TorchScript wants a number."""
    for kind in ("fill", "fill_", "full", "full_like", "new_full"):
        for node in filter(_has_no_operator, graph.findAllNodes(f"aten::{kind}")):
            position = 2 if kind == "new_full" else 1
            truth = node.inputsAt(position).toIValue()
            if not isinstance(truth, bool):
                continue
            with graph.insert_point_guard(node):
                node.replaceInput(position, graph.insertConstant(int(truth)))
                if kind == "full" and node.inputsAt(2).node().mustBeNone():
                    node.replaceInput(2, graph.insertConstant(torch.bool))


def mend_dtype_views(graph: Graph) -> None:
    """TorchScript hides `view(dtype)`, so an operator of ours takes its place."""
    for node in filter(_has_no_operator, graph.findAllNodes("aten::view")):
        with graph.insert_point_guard(node):
            view = insert(
                graph, "jit2onnx::_view_as_dtype", list(node.inputs()), node.output().type()
            )
        view.node().copyMetadata(node)
        node.output().replaceAllUsesWith(view)
        node.destroy()


def first_without_operator(graph: Graph) -> Node | None:
    return next(filter(_has_no_operator, nodes_of(graph)), None)
