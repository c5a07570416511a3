"""Deals with what one call of an eager model leaves for the next."""

from __future__ import annotations

import contextlib
import warnings

from .._library import ExportError
from .baking import listed
from .dependence import On
from .inventory import Inventory, Path, restoring
from .model import EagerModel
from .samples import agree, outcome_of, with_other_values
from .trace import Trace

_MOST_NAMES = 3


class _SecondCall:
    """What the model gives, and what it changes, when it has been called once already."""

    def __init__(self, model: EagerModel) -> None:
        examples = model.call.examples
        varied = with_other_values(examples, seed=1), with_other_values(examples, seed=2)
        for inputs in (varied, (examples, examples)):
            self._first, self._second = inputs
            with restoring(model.module) as start, model.exporting():
                outcome_of(model.run, self._first)
                between = Inventory(model.module)
                self._results = outcome_of(model.run, self._second)
                #: What each call changes, and not only the first.
                self.changing = between.changes_in(Inventory(model.module))
            if self._results is not None:
                break
        self.counters = [
            path for path in self.changing if type(start.leaves.get(path)) in (int, float)
        ]

    def is_that_of(self, trace: Trace) -> bool:
        if self._results is None:
            return True
        with trace.running():
            outcome_of(trace.run, self._first)
            return agree(outcome_of(trace.run, self._second), self._results)


def _named(paths: list[Path]) -> str:
    names = [f"'{'.'.join(path)}'" for path in paths]
    return ", ".join(names[:_MOST_NAMES]) + (" and more" if len(names) > _MOST_NAMES else "")


def _state_lines(trace: Trace, on: On) -> str:
    return listed(escape.line for escape in trace.escapes if escape.depends & on)


def with_state(model: EagerModel, trace: Trace, as_inputs: bool) -> tuple[Trace, list[str]]:
    """A trace that changes its module as the model changes itself, and warnings.

    The conversion then treats that state as it does a scripted module's. Raises ExportError if
    the next call depends on a change that no trace can hold.
    """
    if trace.entangled or trace.written_constants:
        trace = trace.redone(trace.entangled)
    if not trace.untraced and not _state_lines(trace, On.STATE | On.SIZES_OF_STATE):
        return trace, []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        second = _SecondCall(model)
        if second.counters:
            # A number is followed as a tensor, unless the model cannot work with one there.
            with contextlib.suppress(ExportError):
                trace = trace.redone(second.counters)
        is_followed = second.is_that_of(trace)
    if not is_followed:
        changed = [path for path in trace.untraced if path in second.changing] or trace.untraced
        raise ExportError(
            f"the model changes {_named(changed) or 'its state'} in a way that a trace cannot "
            "hold, and the next call depends on it. An ONNX model keeps no state: call the model "
            "once before the export if it only sets itself up, or start that state as a tensor and "
            f"use state_as_inputs=True{_state_lines(trace, On.STATE | On.SIZES_OF_STATE)}"
        )
    lines = _state_lines(trace, On.STATE | On.SIZES_OF_STATE if as_inputs else On.STATE)
    note = "Python code reads state that each call changes, and the file acts as on the first call"
    return trace, [note + lines] if lines else []
