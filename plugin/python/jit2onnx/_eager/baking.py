"""Finds out whether a trace has baked in a size or a value, where there is a sign of it."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator

import torch

from .._axes import FreeSize, FreeSizes
from .._library import ExportError
from .dependence import On
from .difference import Difference, first_difference
from .escapes import Escape
from .model import EagerModel
from .samples import Tensors, agree, outcome_of, resized, with_other_values
from .source import Line, at
from .trace import Trace

Sizes = dict[FreeSize, int]

_MOST_LINES = 4
# Inputs may grow this many times, or to this many elements.
_MOST_GROWTH = 16
_FEW_ELEMENTS = 2**10
_HOW_TO_FREE = (
    "fix that axis, script that part of the model, or compute with x.size(0) itself, and not with "
    "len(x), int(...) or a Python loop"
)


def listed(lines: Iterable[Line]) -> str:
    return "".join(map(at, list(dict.fromkeys(lines))[:_MOST_LINES]))


def _alike(first: list[Escape], second: list[Escape]) -> Iterator[tuple[Escape, Escape]]:
    """Those on free sizes that two traces share, up to the first branch that goes another way."""
    for escape, other in zip(first, second, strict=False):
        if escape.line != other.line:
            return
        if escape.depends == On.FREE_SIZES:
            yield escape, other
        if escape.is_branch and escape.result != other.result:
            return


def _far_from(size: int) -> int:
    """Far enough to show after downsampling, of the other parity, and not costly."""
    other = size // 2 if size >= 64 else max(2 * size, 2)
    return other + ((other - size) % 2 == 0)


class _Prober:
    def __init__(self, model: EagerModel, trace: Trace, free: FreeSizes) -> None:
        self._model, self._trace, self._free = model, trace, free
        self._escapes = [escape for escape in trace.escapes if escape.depends == On.FREE_SIZES]
        self._hidden = [place.user for place in (*trace.recorder.vmaps, *trace.recorder.gradients)]
        self._start = free.completed({})
        self._tried = [self._start]
        #: Each that the model takes, with the escapes there.
        self._accepted: list[tuple[Sizes, list[Escape]]] = []
        self._crossings: list[tuple[Escape, Sizes]] = []

    def warning(self) -> str | None:
        if not self._free.independent or not (self._escapes or self._hidden):
            return None
        for sizes in self._plan():
            if sizes not in self._tried and (found := self._probe(sizes)):
                return found
        if not self._accepted:
            lines = [escape.line for escape in self._escapes] + self._hidden
            return (
                "the trace may hold only for the examples' sizes. That could not be checked, as "
                f"the model raises at each other size that was tried{listed(lines)}"
            )
        return self._beyond_reach()

    def _plan(self) -> Iterator[Sizes]:
        free, axes = self._free, self._free.independent
        far = {x: x.example + 1 if free.is_batch(x) else _far_from(x.example) for x in axes}
        yield free.completed(far)
        # These keep what divides a size.
        for factor in (2, 0.5):
            if not self._accepted:
                yield free.completed({x: math.ceil(factor * x.example) for x in axes})
        # Axes that are equal in the examples have stayed so, and may be compared with each other.
        is_stuck = not self._accepted
        for axis in axes if len(axes) > 1 else ():
            has_twin = any(x.example == axis.example for x in axes[: axes.index(axis)])
            if is_stuck or (has_twin and any(escape.is_branch for escape in self._escapes)):
                yield free.completed({axis: axis.example + 1})
        self._crossings = list(self._find_crossings())
        yield from (sizes for _, sizes in self._crossings if self._is_affordable(sizes))

    def _find_crossings(self) -> Iterator[tuple[Escape, Sizes]]:
        """Sizes at and beyond the point where a comparison should come out the other way."""
        for sizes, escapes in self._accepted:
            for escape, other in _alike(self._trace.escapes, escapes):
                for before, after in zip(escape.margins, other.margins, strict=False):
                    if before == after:
                        continue
                    beyond = -math.copysign(1, before or before - after)
                    for margin in (0, beyond) if before else (beyond, -beyond):
                        yield escape, self._towards(sizes, (margin - before) / (after - before))

    def _towards(self, sizes: Sizes, share: float) -> Sizes:
        steps = {x: share * (sizes[x] - x.example) for x in self._free.independent}
        whole = {x: math.copysign(math.ceil(abs(step) - 1e-9), step) for x, step in steps.items()}
        sizes = {x: max(x.example + int(whole[x]), 1) for x in whole}
        return self._free.completed(sizes)

    def _is_affordable(self, sizes: Sizes) -> bool:
        examples = self._model.call.examples
        shapes = [list(example.shape) for example in examples]
        for (index, axis), size in self._free.places.items():
            shapes[index][axis] = sizes[size]
        return all(
            math.prod(shape) <= max(_MOST_GROWTH * example.numel(), _FEW_ELEMENTS)
            for shape, example in zip(shapes, examples, strict=True)
        )

    def _beyond_reach(self) -> str | None:
        turned = {
            escape.line
            for _, escapes in self._accepted
            for escape, other in _alike(self._trace.escapes, escapes)
            if escape.is_branch and escape.result != other.result
        }
        accepted = [sizes for sizes, _ in self._accepted]
        lines = listed(
            escape.line
            for escape, sizes in self._crossings
            if escape.line not in turned
            and sizes not in accepted
            and any(sizes[size] > size.example for size in sizes)
        )
        if not lines:
            return None
        return (
            "the model takes another branch at larger sizes than could be tried, and the file "
            f"keeps the branch that the examples took{lines}"
        )

    def _probe(self, sizes: Sizes) -> str | None:
        self._tried.append(sizes)
        inputs = list(self._model.call.examples)
        for (index, axis), size in self._free.places.items():
            inputs[index] = resized(inputs[index], axis, sizes[size])
        try:
            other = self._trace.again(inputs)
        except ExportError:
            return None
        self._accepted.append((sizes, other.escapes))
        difference = first_difference(self._trace.module, other.module)
        if difference is None:
            return None
        changed = [a for a, b in _alike(self._trace.escapes, other.escapes) if a.result != b.result]
        # Another branch is often only another way to the same result.
        is_plain = difference.is_in_constant and not any(x.is_branch for x in changed)
        if not is_plain and _computes_the_same(self._trace, other, with_other_values(inputs)):
            return None
        return self._describe(sizes, difference, changed)

    def _describe(self, sizes: Sizes, difference: Difference, changed: list[Escape]) -> str:
        moved = [size for size in sizes if sizes[size] != size.example]
        traced = ", ".join(f"{size.name}={size.example}" for size in moved)
        tried = ", ".join(f"{size.name}={sizes[size]}" for size in moved)
        causes = [escape.line for escape in changed] or self._hidden
        lines = listed([*list(dict.fromkeys(causes))[: _MOST_LINES - 1], difference.line])
        return (
            f"tracing baked in a size: the file holds for {traced}, and the model computes "
            f"otherwise at {tried}; {_HOW_TO_FREE}{lines}"
        )


def _computes_the_same(trace: Trace, other: Trace, inputs: Tensors) -> bool:
    with other.running():
        expected = outcome_of(other.run, inputs)
    with trace.running():
        return expected is not None and agree(outcome_of(trace.run, inputs), expected)


def _baked_gradient(model: EagerModel, trace: Trace) -> str | None:
    """Autograd keeps some results, such as the indices of `max`, where the tracer loses them."""
    if not trace.recorder.gradients:
        return None
    inputs = [x.flip(list(range(x.dim()))) for x in with_other_values(model.call.examples)]
    try:
        if first_difference(trace.module, trace.again(inputs).module) is None:
            return None
    except ExportError:
        pass
    lines = listed(place.user for place in trace.recorder.gradients)
    return f"tracing baked in values of the examples that this gradient is made from{lines}"


def baking_warnings(model: EagerModel, trace: Trace, free: FreeSizes) -> list[str]:
    """The model is run again only if it took a free size out of the trace, or hid one from it."""
    found = []
    for is_branch, what in (
        (True, "a branch that depends on the inputs' values, and the file keeps the side"),
        (False, "values that Python code took out of a tensor, and the file keeps those"),
    ):
        escapes = (x for x in trace.escapes if x.depends & On.VALUES and x.is_branch == is_branch)
        if lines := listed(escape.line for escape in escapes):
            found.append(
                f"tracing baked in {what} of the examples; compute with tensors, or script that "
                f"part of the model{lines}"
            )
    with warnings.catch_warnings(), torch.random.fork_rng(devices=[]):
        warnings.simplefilter("ignore")
        probed = [_Prober(model, trace, free).warning(), _baked_gradient(model, trace)]
    return found + list(filter(None, probed))
