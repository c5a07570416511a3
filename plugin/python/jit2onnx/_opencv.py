"""Runs files in OpenCV for libjit2onnx, which has no other way to reach it."""

import contextlib
import contextvars
import importlib
from collections.abc import Iterator
from typing import Any

import torch

from ._library import implement

_nets: contextvars.ContextVar[list[Any]] = contextvars.ContextVar("nets")


@contextlib.contextmanager
def holding_nets() -> Iterator[None]:
    """Keeps what one verification loads until it ends."""
    token = _nets.set([])
    try:
        yield
    finally:
        _nets.reset(token)


@implement("_opencv_version")
def _version() -> tuple[str, str | None]:
    try:
        return importlib.import_module("cv2").__version__, None
    except ImportError as error:
        return "", str(error)


@implement("_opencv_open")
def _open(path: str) -> tuple[int, str | None]:
    cv2 = importlib.import_module("cv2")
    try:
        _nets.get().append(cv2.dnn.readNetFromONNX(path))
    except cv2.error as error:
        return 0, str(error).strip()
    return len(_nets.get()) - 1, None


@implement("_opencv_run")
def _run(
    number: int, names: list[str], inputs: list[torch.Tensor], outputs: list[str]
) -> tuple[list[torch.Tensor], str | None]:
    cv2, net = importlib.import_module("cv2"), _nets.get()[number]
    try:
        for name, tensor in zip(names, inputs, strict=True):
            # Otherwise it takes the last axis of a 3-d array for colour channels.
            net.setInput(cv2.Mat(tensor.contiguous().numpy(force=True), wrap_channels=False), name)
        return [torch.tensor(output) for output in net.forward(outputs)], None
    except cv2.error as error:
        return [], str(error).strip()
