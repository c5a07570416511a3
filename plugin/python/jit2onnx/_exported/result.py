"""What `export` gives for a program."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch.export import ExportedProgram

from .serialized import run_time_arguments

if TYPE_CHECKING:
    import onnx


class ONNXProgram:
    """An exported model, which can be called, read and saved as torch.onnx.ONNXProgram can."""

    def __init__(self, exported_program: ExportedProgram, model: bytes | Path) -> None:
        self.exported_program = exported_program
        self._model = model

    @functools.cached_property
    def model_proto(self) -> onnx.ModelProto:
        """Needs the onnx package. Changes to it are part of what `save` writes."""
        import onnx

        model = self._model
        return onnx.load(model) if isinstance(model, Path) else onnx.load_from_string(model)

    @functools.cached_property
    def _session(self) -> Any:
        import onnxruntime

        return onnxruntime.InferenceSession(self._model, providers=["CPUExecutionProvider"])

    def __call__(self, *args: object, **kwargs: object) -> tuple[torch.Tensor, ...]:
        """Runs it in ONNX Runtime, on the model's own arguments. The results come flattened."""
        tensors = [
            torch.as_tensor(leaf, dtype=torch.float64 if isinstance(leaf, float) else None)
            for leaf in run_time_arguments(self.exported_program, args, kwargs)
        ]
        inputs = zip(self._session.get_inputs(), tensors, strict=False)
        feeds = {port.name: tensor.numpy(force=True) for port, tensor in inputs}
        return tuple(map(torch.from_numpy, self._session.run(None, feeds)))

    def save(
        self, destination: str | os.PathLike[str], *, external_data: bool | None = None
    ) -> None:
        """With `external_data`, and above 2 GiB, the weights go to "<destination>.data"."""
        path = Path(destination)
        if isinstance(self._model, bytes) and not external_data and "model_proto" not in vars(self):
            path.write_bytes(self._model)
            return
        import onnx

        copy = onnx.ModelProto()
        copy.CopyFrom(self.model_proto)  # Saving takes the weights out of it.
        weight_bytes = sum(len(weight.raw_data) for weight in copy.graph.initializer)
        is_apart = bool(external_data) or weight_bytes > onnx.checker.MAXIMUM_PROTOBUF - 2**26
        data = path.with_name(f"{path.name}.data")
        if is_apart:
            data.unlink(missing_ok=True)  # onnx would append to it.
        onnx.save(copy, path, "protobuf", save_as_external_data=is_apart, location=data.name)
