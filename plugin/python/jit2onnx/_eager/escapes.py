"""Finds the places where Python code took something out of the trace."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import torch

from . import source
from .dependence import On
from .graphs import Graph, Node, Value, insert, is_tensor
from .recorder import Conversion, Recorder

_COMPARISONS = {f"aten::{name}" for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_SPLITS = {f"aten::{name}" for name in ("unbind", "split", "unsafe_split")}


@dataclasses.dataclass(frozen=True)
class Escape:
    line: source.Line
    #: A guess, until the conversion has been asked.
    depends: On
    #: What Python got, if that is a number or a truth value.
    result: object
    #: For each comparison that it leads to, how far one side is above the other.
    margins: tuple[float, ...] = ()

    @property
    def is_branch(self) -> bool:
        return isinstance(self.result, bool)


def _example_of(value: Value) -> Any:
    """What arithmetic on sizes gave while it was traced. Raises for anything else."""
    node = value.node()
    if node.kind() == "prim::Constant":
        return value.toIValue()
    if node.kind() in ("aten::size", "aten::numel"):
        sizes = node.inputsAt(0).type().sizes()
        is_all = node.kind() == "aten::numel"
        return math.prod(sizes) if is_all else sizes[_example_of(node.inputsAt(1))]
    if is_tensor(value) and value.type().dim() != 0:
        raise ValueError("it is no number")
    operands = [_example_of(operand) for operand in node.inputs()]
    if node.kind() == "prim::NumToTensor":
        return torch.tensor(operands[0])
    operator = getattr(torch.ops.aten, node.kind().removeprefix("aten::"))
    pairs = list(zip(torch._C.parse_schema(node.schema()).arguments, operands, strict=True))
    keywords = {argument.name: operand for argument, operand in pairs if argument.kwarg_only}
    return operator(
        *(operand for argument, operand in pairs if not argument.kwarg_only), **keywords
    )


def _margins(conversion: Conversion) -> tuple[float, ...]:
    if type(conversion.result) is int:
        bounds = source.compared_with(conversion.place.inner, conversion.variables)
        return tuple(conversion.result - bound for bound in bounds if bound > 0)
    node = conversion.values[0].node()
    if conversion.how != "__bool__" or node.kind() not in _COMPARISONS:
        return ()
    try:
        left, right = (float(_example_of(side)) for side in node.inputs())
    except (ValueError, TypeError, AttributeError, RuntimeError):
        return ()
    # Empty tensors are often treated apart, and seldom to another effect.
    is_emptiness = right <= 0 and node.inputsAt(0).node().kind() == "prim::NumToTensor"
    return () if is_emptiness else (left - right,)


def _is_traced_argument(conversion: Conversion) -> bool:
    """`x[:n]` asks for the index too, though the trace does follow it."""
    value = conversion.values[0]
    return conversion.how == "__index__" and any(
        source.place_of_node(consumer.user).inner == conversion.place.inner
        for use in (
            value.node().inputsAt(0) if value.node().kind() == "aten::clone" else value
        ).uses()
        if use.user.kind() in ("aten::Int", "aten::ScalarImplicit")
        for consumer in use.user.output().uses()
    )


def _difference_of_sides(graph: Graph, value: Value) -> Value:
    """The conversion sees that `n - n` is fixed, and not always that `n == n` is."""
    sides = list(value.node().inputs())
    is_bool = any(is_tensor(side) and side.type().scalarType() == "Bool" for side in sides)
    if value.node().kind() not in _COMPARISONS or is_bool:
        return value
    with graph.insert_point_guard(value.node()):
        return graph.insert("aten::sub", sides)


def _count_may_vary(split: Node) -> bool:
    if split.kind() in ("aten::chunk", "aten::tensor_split"):
        return bool(split.inputsAt(1).node().kind() == "aten::Int")
    return split.kind() in _SPLITS


def _only_checks(place: source.Place, verdicts: dict[source.Place, bool]) -> bool:
    if place not in verdicts:
        verdicts[place] = any(map(source.only_checks, set(place)))
    return verdicts[place]


def escapes_of(graph: Graph, recorder: Recorder) -> Iterator[tuple[Escape, Value]]:
    """Each with what was taken, as a tensor in the graph."""
    verdicts: dict[source.Place, bool] = {}
    for conversion in recorder.conversions:
        place, result = conversion.place, conversion.result
        if not conversion.values or _is_traced_argument(conversion):
            continue
        if _only_checks(place, verdicts) or source.is_settled(place.inner, conversion.variables):
            continue
        result = result if isinstance(result, int | float | list) else None
        for value in conversion.values:
            if recorder.is_number(value):
                escape = Escape(place.user, On.FREE_SIZES, result, _margins(conversion))
                yield escape, _difference_of_sides(graph, value)
            else:
                yield Escape(place.user, On.VALUES, result), value
    # A trace fixes the number of pieces.
    for unpacking in graph.findAllNodes("prim::ListUnpack"):
        pieces = unpacking.input()
        if not _count_may_vary(pieces.node()):
            continue
        place = source.place_of_node(pieces.node())
        if not source.unpacks(place.user) and not _only_checks(place, verdicts):
            with graph.insert_point_guard(unpacking):
                count = insert(graph, "aten::len", [pieces], torch._C.IntType.get())
                value = insert(graph, "prim::NumToTensor", [count], torch._C.TensorType.get())
            yield Escape(place.user, On.FREE_SIZES, unpacking.outputsSize()), value
