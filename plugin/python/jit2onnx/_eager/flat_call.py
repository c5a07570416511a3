"""A call with any arguments and results, as one that takes and returns tensors alone."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .._call import Keywords
from .._library import ExportError
from .objects import Leaf, flatten

NUMBER_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}
# Any other object may hide tensors, which a trace would silently turn into constants.
_CONSTANT_TYPES = (
    type(None),
    numbers.Number,
    str,
    enum.Enum,
    torch.dtype,
    torch.device,
    torch.Size,
)
_CONTAINERS = (
    "in tuples, lists, dicts, dataclasses, or classes registered with "
    "torch.utils._pytree.register_pytree_node"
)


def as_tensor(number: bool | int | float) -> torch.Tensor:
    return torch.full((), number, dtype=NUMBER_DTYPES[type(number)])


def _outputs(result: object) -> Iterator[tuple[str, torch.Tensor]]:
    for name, value in flatten(result, "output")[0]:
        if isinstance(value, torch.Size):
            for index, size in enumerate(value):
                yield f"{name}.{index}", next(_outputs(size))[1]
        elif type(value) in NUMBER_DTYPES:
            yield name, as_tensor(value)
        elif isinstance(value, torch.Tensor):
            # The tracer takes only the results of operators, which a constant is not.
            yield name, value.detach()
        elif not isinstance(value, str | None):
            raise ExportError(
                f"the result '{name}' is a {type(value).__name__}; return tensors and numbers, "
                f"{_CONTAINERS}"
            )


class FlatCall:
    def __init__(
        self, function: Callable[..., Any], args: Keywords, kwargs: Keywords, names: Sequence[str]
    ) -> None:
        """`args` are the positional arguments, by name. Numbers are built in, except as many as
        it takes to have an input for each of `names`."""
        self._function = function
        positional, self._build_args = flatten(args)
        keywords, self._build_kwargs = flatten(kwargs)
        self._leaves: list[Leaf] = positional + keywords
        #: The leaf that each input stands for.
        self._positions: list[int] = []
        self.examples: list[torch.Tensor] = []
        #: Those that are left over from `names` follow the inputs' own.
        self.input_names = list(names)
        #: Known once it has been called.
        self.output_names: list[str] = []

        wanted = len(names) - sum(isinstance(value, torch.Tensor) for _, value in self._leaves)
        for position, (name, value) in enumerate(self._leaves):
            if type(value) in NUMBER_DTYPES and wanted > 0:
                value, wanted = as_tensor(value), wanted - 1
            if isinstance(value, torch.Tensor):
                self._positions.append(position)
                self.examples.append(value)
                if len(self.input_names) < len(self.examples):
                    self.input_names.append(name)
            elif not isinstance(value, _CONSTANT_TYPES):
                raise ExportError(
                    f"the argument '{name}' is a {type(value).__name__}; give tensors, numbers, "
                    f"strings and None, {_CONTAINERS}"
                )

    @property
    def numbers(self) -> list[int]:
        """The inputs that stand for numbers."""
        given = (self._leaves[position].value for position in self._positions)
        return [index for index, value in enumerate(given) if type(value) in NUMBER_DTYPES]

    def build_in(self, index: int) -> None:
        """Makes that input a constant, and drops its name."""
        del self._positions[index], self.examples[index], self.input_names[index]

    def __call__(self, *inputs: torch.Tensor, plain_numbers: bool) -> tuple[torch.Tensor, ...]:
        leaves = [value for _, value in self._leaves]
        for position, tensor in zip(self._positions, inputs, strict=True):
            is_number = plain_numbers and type(leaves[position]) in NUMBER_DTYPES
            leaves[position] = tensor.item() if is_number else tensor
        supply = iter(leaves)
        args, kwargs = self._build_args(supply), self._build_kwargs(supply)
        outputs = list(_outputs(self._function(*args.values(), **kwargs)))
        if not outputs:
            raise ExportError("the model returns no tensor or number")
        self.output_names = self.output_names or [name for name, _ in outputs]
        return tuple(tensor for _, tensor in outputs)
