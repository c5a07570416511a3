"""The steps from an eager model to the trace that is exported."""

from __future__ import annotations

from collections.abc import Sequence

from .._axes import FreeSizes, NamedAxis
from .baking import baking_warnings
from .graphs import flattened
from .inventory import written_storages
from .model import EagerModel
from .state import with_state
from .trace import NeedsGradients, Trace


def _free_sizes(model: EagerModel, axes: Sequence[NamedAxis]) -> FreeSizes:
    call = model.call
    examples = zip(call.input_names, call.examples, strict=False)
    return FreeSizes({name: example.shape for name, example in examples}, axes)


def _first_trace(model: EagerModel, axes: Sequence[NamedAxis]) -> Trace:
    try:
        return Trace(model, model.call.examples, _free_sizes(model, axes))
    except NeedsGradients:
        model.takes_gradients = True
    return Trace(model, model.call.examples, _free_sizes(model, axes))


def _build_in_idle_numbers(model: EagerModel, trace: Trace) -> list[str]:
    """Gives the names of the numbers that the trace does not compute with."""
    inputs = list(flattened(trace.module).inputs())[1:] if model.call.numbers else []
    idle = [index for index in model.call.numbers if not inputs[index].uses()]
    names = [model.call.input_names[index] for index in idle]
    for index in reversed(idle):
        model.call.build_in(index)
    return names


def trace_for_export(
    model: EagerModel, axes: Sequence[NamedAxis], state_as_inputs: bool
) -> tuple[Trace, list[str]]:
    """Also gives warnings. The trace's `forward` takes the call's examples."""
    with model.borrowed():
        trace = _first_trace(model, axes)
        notes = [
            f"the number '{name}' is built in and is no input: the trace does not compute with it"
            for name in _build_in_idle_numbers(model, trace)
        ]
        if notes:
            trace = _first_trace(model, axes)
        trace, state_notes = with_state(model, trace, state_as_inputs)
        notes += state_notes + baking_warnings(model, trace, _free_sizes(model, axes))
        # Such as the weights that `train(False)` merged an adapter into.
        trace.skeleton.copy_tensors(written_storages())
    return trace, notes
