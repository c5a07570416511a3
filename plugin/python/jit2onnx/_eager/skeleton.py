"""A script module with a model's tensors under their own names, and none of its code."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import torch

from .._library import ExportError
from .inventory import Inventory, Path, is_dense, storage_of

_C: Any = torch._C


def scope_of(path: Path) -> str:
    """The tracer's name for a module or an attribute."""
    return ".".join(("__module", *path))


class Skeleton:
    def __init__(self, inventory: Inventory) -> None:
        # PyTorch's own unit would keep each trace, with its constants, for good.
        self._unit = _C.CompilationUnit()
        self.root = _C.ScriptModule("__torch__.Traced", self._unit, False)
        self._parts: dict[Path, Any] = {(): self.root}
        #: Each tensor as it is now, under the first of its names.
        self.tensors: dict[Path, torch.Tensor] = {}
        self.scopes = {module: scope_of(path) for path, module in inventory.modules.items() if path}
        seen: set[int] = set()
        for path, value in inventory.leaves.items():
            if id(value) not in seen:
                seen.add(id(value))
                self._add(path, value, inventory.registries.get(path))
        for path in inventory.modules:
            self._part(path)

    def _part(self, path: Path) -> Any:
        if path not in self._parts:
            part = _C.ScriptModule(f"__torch__.Part{len(self._parts)}", self._unit, False)
            self._parts[path] = part
            self._part(path[:-1])._register_attribute(path[-1], part._type(), part)
        return self._parts[path]

    def _add(self, path: Path, value: Any, registry: str | None) -> None:
        if isinstance(value, torch.jit.ScriptModule | torch.ScriptObject):
            inner = getattr(value, "_c", value) if isinstance(value, torch.nn.Module) else value
            self._part(path[:-1])._register_attribute(path[-1], inner._type(), inner)
        elif torch.nn.parameter.is_lazy(value):
            raise ExportError(f"'{'.'.join(path)}' has no size yet; call the lazy model once first")
        elif is_dense(value) or (registry and isinstance(value, torch.Tensor)):
            self.tensors[path] = value.data
            owner = self._part(path[:-1])
            if registry:
                torch.ops.jit2onnx._add_weight(owner, path[-1], value, registry == "_parameters")
            else:
                owner._register_attribute(path[-1], _C.TensorType.get(), value)

    def trace(self, function: Callable[..., Any], inputs: tuple[torch.Tensor, ...]) -> None:
        """Gives the root its `forward`, and each part a method for each time that it is called."""
        tracer: Any = torch.jit._trace
        outer, tracer._trace_module_map = tracer._trace_module_map, self.scopes
        try:
            self.root._create_method_from_trace(
                "forward", function, inputs, lambda _: "", False, False, [], False
            )
        finally:
            tracer._trace_module_map, self.scopes = outer, {}
            self.reset()

    def reset(self) -> None:
        """Undoes assignments, and lets go of the model's own tensor objects."""
        for path, tensor in self.tensors.items():
            self._parts[path[:-1]].setattr(path[-1], tensor)

    def copy_tensors(self, storages: Collection[int]) -> None:
        """Keeps the present content of those that are about to change."""
        for path, tensor in self.tensors.items():
            if is_dense(tensor) and storage_of(tensor) in storages:
                self.tensors[path] = tensor.clone()
        self.reset()
