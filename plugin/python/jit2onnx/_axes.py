"""Reads `dynamic_axes`, and finds the axes whose sizes are sums of others."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ._library import ExportError

DynamicAxes = Mapping[str, Mapping[int, str] | Sequence[int]]


class NamedAxis(NamedTuple):
    #: The input or output.
    owner: str
    axis: int
    name: str


class FreeSize(NamedTuple):
    """Axes of one name may differ in size, so those that do in the examples are kept apart."""

    name: str
    example: int


def named_axes(dynamic_axes: DynamicAxes | None) -> list[NamedAxis]:
    named = []
    for owner, axes in (dynamic_axes or {}).items():
        if not isinstance(axes, Collection) or not all(isinstance(axis, int) for axis in axes):
            raise ExportError(
                f"dynamic_axes[{owner!r}] must be like [0] or {{0: 'batch'}}, not {axes!r}"
            )
        for count, axis in enumerate(axes, start=1):
            name = axes[axis] if isinstance(axes, Mapping) else f"{owner}_dynamic_axes_{count}"
            if not isinstance(name, str) or not name:
                raise ExportError(f"axis {axis} of {owner!r} needs a name, not {name!r}")
            named.append(NamedAxis(owner, axis, name))
    return named


class FreeSizes:
    """The free axes of a call's inputs."""

    def __init__(self, shapes: Mapping[str, Sequence[int]], named: Iterable[NamedAxis]) -> None:
        """`shapes` are the examples', by input name and in order."""
        inputs = list(shapes)
        #: By input and axis.
        self.places: dict[tuple[int, int], FreeSize] = {}
        for owner, axis, name in named:
            shape = shapes.get(owner, ())
            if -len(shape) <= axis < len(shape):
                self.places[inputs.index(owner), axis % len(shape)] = FreeSize(name, shape[axis])
        sizes = list(dict.fromkeys(self.places.values()))
        self._leading = {size for (_, axis), size in self.places.items() if axis == 0}
        #: The terms of each size that is a sum, such as that of a mask over old and new tokens.
        self.sums: dict[FreeSize, list[FreeSize | int]] = {}
        for size in sorted(sizes, key=lambda size: size.example):
            others = [other for other in sizes if other != size and other not in self.sums]
            if terms := self._stated_terms(size, others) or self._found_terms(size, others):
                self.sums[size] = terms
        self.independent = [size for size in sizes if size not in self.sums]

    @staticmethod
    def _stated_terms(size: FreeSize, others: list[FreeSize]) -> list[FreeSize | int]:
        by_name = {other.name: other for other in others if "+" not in other.name}
        words = [word.strip() for word in size.name.split("+")]
        if len(words) < 2 or not all(word in by_name or word.isdecimal() for word in words):
            return []
        terms = [by_name.get(word) or int(word) for word in words]
        total = sum(term if isinstance(term, int) else term.example for term in terms)
        return terms if total == size.example else []

    def _found_terms(self, size: FreeSize, others: list[FreeSize]) -> list[FreeSize | int]:
        # A batch and a length add up only by chance.
        alike = [x for x in others if (x in self._leading) == (size in self._leading)]
        for first, second in itertools.combinations(alike, 2):
            is_sum = first.example + second.example == size.example
            if is_sum and max(first.example, second.example) < size.example:
                return [first, second]
        return []

    def is_batch(self, size: FreeSize) -> bool:
        return size in self._leading and not self._leading.issuperset(self.independent)

    def completed(self, sizes: Mapping[FreeSize, int]) -> dict[FreeSize, int]:
        """With the examples' sizes for those that are left out, and with the sums."""
        full = {size: sizes.get(size, size.example) for size in self.independent}
        for size, terms in self.sums.items():
            full[size] = sum(term if isinstance(term, int) else full[term] for term in terms)
        return full

    def spelling(self, size: FreeSize) -> str:
        """As an axis of an input spec."""
        if size in self.sums:
            terms = self.sums[size]
            return "+".join(str(x) if isinstance(x, int) else self.spelling(x) for x in terms)
        namesakes = [other for other in self.independent if other.name == size.name]
        # A name that only looks like a sum must not be taken for one.
        return size.name.replace("+", "_plus_") + "'" * namesakes.index(size)
