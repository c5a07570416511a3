"""Asks the conversion what the values that Python code took out of a trace depend on."""

from __future__ import annotations

import enum
from typing import Any

import torch

from .._axes import FreeSizes
from .._library import ExportError, export_errors
from .._symbolics import python_symbolics
from .model import EagerModel


class On(enum.IntFlag):
    """As libjit2onnx numbers them."""

    NOTHING = 0
    FREE_SIZES = 1
    #: The inputs' elements, or random numbers.
    VALUES = 2
    #: What a call changes in the model.
    STATE = 4
    SIZES_OF_STATE = 8


def _specs(model: EagerModel, free: FreeSizes) -> list[str]:
    symbols = {size: f"n{number}" for number, size in enumerate(free.completed({}))}
    specs = []
    for index, example in enumerate(model.call.examples):
        places = (free.places.get((index, axis)) for axis in range(example.dim()))
        axes = (symbols[x] if x else str(n) for x, n in zip(places, example.shape, strict=True))
        dtype = str(example.dtype).removeprefix("torch.")
        specs.append(f"input{index}:{dtype}[{','.join(axes)}]")
    return specs


def dependence_of(module: Any, count: int, model: EagerModel, free: FreeSizes) -> list[On] | None:
    """For the first `count` results of the trace. None if they cannot be converted."""
    try:
        with export_errors(), python_symbolics(module._get_method("forward"), model.opset):
            found = torch.ops.jit2onnx._dependence(module, _specs(model, free), count, model.opset)
    except ExportError:
        return None
    return list(map(On, found))
