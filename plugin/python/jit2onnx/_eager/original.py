"""The eager model as the reference of a verification."""

from __future__ import annotations

import contextlib
import warnings

import torch

from .._library import ExportError
from .difference import first_difference
from .samples import agree, outcome_of
from .source import at
from .trace import Trace


class Original:
    """Runs the model as it runs outside an export, and undoes what each call changes."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._model = trace, trace.model
        self._last_inputs: list[torch.Tensor] = []
        #: Such as Ctrl-C. It cannot pass through libjit2onnx, which takes it for a rejected input.
        self.interruption: BaseException | None = None

    def __call__(self, inputs: list[torch.Tensor]) -> tuple[list[torch.Tensor], str | None]:
        """The results, or else why it raised."""
        if self.interruption is not None:
            return [], "interrupted"
        self._last_inputs = inputs
        try:
            with self._model.borrowed():
                return self._model.run(inputs), None
        except Exception as error:
            return [], f"{type(error).__name__}: {error}"
        except BaseException as error:
            self.interruption = error
            return [], "interrupted"

    def why_trace_differs(self) -> str:
        """Lines for the report of the last call, or ''."""
        model, inputs = self._model, self._last_inputs
        with warnings.catch_warnings(), contextlib.suppress(ExportError):
            warnings.simplefilter("ignore")
            with model.borrowed():
                found = first_difference(self._trace.module, self._trace.again(inputs).module)
            if found is not None:
                inside = f"\n    in {found.module_path}" if found.module_path else ""
                here = "a trace on those inputs first differs here"
                return f"\n  {found.kind}: {here}{inside}{at(found.line)}"
            with model.borrowed():
                usual = outcome_of(model.run, inputs)
            with model.borrowed(), model.exporting():
                if usual is not None and not agree(outcome_of(model.run, inputs), usual):
                    return "\n  the model computes otherwise while is_in_onnx_export() is true"
        return ""
