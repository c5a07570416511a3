"""PyTorch's global and per-thread modes, as an export sets them."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch.onnx._internal.torchscript_exporter._globals import GLOBALS

from .patching import patched

#: Tracing and scripting keep their state in globals, as does torch.onnx.is_in_onnx_export.
LOCK = threading.RLock()
_DEVICES = ("cpu", "cuda")


@contextlib.contextmanager
def exporting(opset: int, training: bool = False) -> Iterator[None]:
    """Sets what models and symbolics read to learn that they are being exported, and how."""
    modes = torch.onnx.TrainingMode
    with (
        LOCK,
        warnings.catch_warnings(),
        patched(
            GLOBALS,
            _in_onnx_export=True,
            _autograd_inlining=False,
            _export_onnx_opset_version=opset,
            _training_mode=modes.TRAINING if training else modes.EVAL,
            export_training=training,
        ),
    ):
        warnings.filterwarnings("ignore", r"`torch\.jit\.\w+` is deprecated")
        yield


@contextlib.contextmanager
def autocasting(dtypes: dict[str, torch.dtype]) -> Iterator[None]:
    """Autocast is on for just these devices, and has no casts from earlier calls."""
    with contextlib.ExitStack() as blocks:
        for device in _DEVICES:
            if device in dtypes or torch.is_autocast_enabled(device):
                blocks.enter_context(torch.autocast(device, dtypes.get(device), device in dtypes))
        blocks.callback(torch.clear_autocast_cache)
        torch.clear_autocast_cache()
        yield


def without_dispatch_modes() -> contextlib.AbstractContextManager[object]:
    dispatch: Any = torch.utils._python_dispatch
    disabled: contextlib.AbstractContextManager[object] = dispatch._disable_current_modes()
    return disabled


def current_autocast() -> dict[str, torch.dtype]:
    return {d: torch.get_autocast_dtype(d) for d in _DEVICES if torch.is_autocast_enabled(d)}
