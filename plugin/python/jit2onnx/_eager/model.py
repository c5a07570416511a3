"""Calls an eager model in the modes of an export, and leaves it as it was."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from collections.abc import Iterator, Sequence

import torch

from .flat_call import FlatCall
from .inventory import restoring
from .modes import LOCK, autocasting, current_autocast, exporting


@dataclasses.dataclass
class EagerModel:
    module: torch.nn.Module
    call: FlatCall
    #: None keeps each part's own mode.
    training: bool | None
    opset: int
    inlines_functions: bool
    autocast: dict[str, torch.dtype] = dataclasses.field(default_factory=current_autocast)
    #: Whether `forward` differentiates, and so cannot run under `no_grad`.
    takes_gradients: bool = False

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[None]:
        """Puts the model in its mode. `train()` may do more than set flags, so all is undone."""
        with LOCK, restoring(self.module), torch.random.fork_rng(devices=[]):
            if self.training is not None:
                with torch.no_grad():
                    self.module.train(self.training)
            yield

    @contextlib.contextmanager
    def modes(self) -> Iterator[None]:
        """The thread's modes for a call."""
        with contextlib.ExitStack() as modes:
            if self.takes_gradients:
                modes.enter_context(torch.inference_mode(False))
            modes.enter_context(torch.set_grad_enabled(self.takes_gradients))
            modes.enter_context(autocasting(self.autocast))
            if "torch._dynamo" in sys.modules:
                modes.enter_context(torch.compiler.set_stance("force_eager"))
            yield

    def exporting(self) -> contextlib.AbstractContextManager[None]:
        return exporting(self.opset, bool(self.training))

    def copies(self, inputs: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        """The model may write to its inputs, and one tensor may be given twice."""
        pairs = zip(inputs, self.call.examples, strict=True)
        return tuple(
            x.detach().to(example.device, copy=True).requires_grad_(self._differentiates(example))
            for x, example in pairs
        )

    def _differentiates(self, example: torch.Tensor) -> bool:
        return self.takes_gradients and example.requires_grad

    def run(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """One untraced call of the borrowed model."""
        with self.modes():
            results = self.call(*self.copies(inputs), plain_numbers=True)
        return [result.to("cpu", copy=True) for result in results]
