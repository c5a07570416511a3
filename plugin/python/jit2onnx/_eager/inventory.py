"""Lists all that a model holds, by path, so that changes to it can be found and undone."""

from __future__ import annotations

import collections
import contextlib
import sys
import types
from collections.abc import Iterator
from typing import Any

import torch

Path = tuple[str, ...]

_REGISTRIES = ("_parameters", "_buffers", "_modules")
_HOOKS = frozenset(vars(torch.nn.Module())) - {*_REGISTRIES, "training"}
# A vocabulary, or a trainer with all that it leads to, is not the model's state.
_MOST_ITEMS = 4096
_DEEPEST_OBJECT = 3
_PLAIN = (type(None), bool, int, float, str)


def _is_users_object(value: object) -> bool:
    package = str(type(value).__module__).partition(".")[0]
    is_builtin = package in sys.stdlib_module_names or isinstance(value, type | types.ModuleType)
    has_fields = type(getattr(value, "__dict__", None)) is dict
    return has_fields and (not is_builtin or isinstance(value, types.SimpleNamespace))


class Inventory:
    """Parameters, buffers and submodules come first, in `state_dict` order."""

    def __init__(self, model: torch.nn.Module) -> None:
        #: Tensors, script modules and objects, numbers, and whatever is not looked into.
        self.leaves: dict[Path, Any] = {}
        #: "_parameters" or "_buffers", for the leaves that are in one.
        self.registries: dict[Path, str] = {}
        self.modules: dict[Path, torch.nn.Module] = {}
        self.containers: list[Any] = []
        self._places: dict[Path, tuple[Any, Any]] = {}
        self._seen: set[int] = set()
        self._waiting: collections.deque[tuple[Path, Any]] = collections.deque()
        if isinstance(model, torch.jit.ScriptModule):
            self.leaves["module",] = model
        else:
            self._visit((), model, 0)
        while self._waiting:
            path, fields = self._waiting.popleft()
            for name, value in fields.items():
                if name not in _HOOKS:
                    if name not in _REGISTRIES:
                        self._add(path, fields, name, 0)
                elif isinstance(value, dict | set):
                    self.containers.append(value)

    def assign(self, path: Path, value: object) -> None:
        holder, key = self._places[path]
        if isinstance(holder, tuple):
            holder = self._read(path[:-1])
            items = (*holder[:key], value, *holder[key + 1 :])
            self.assign(path[:-1], tuple.__new__(type(holder), items))
        else:
            holder[key] = value

    def _read(self, path: Path) -> Any:
        holder, key = self._places[path]
        return (self._read(path[:-1]) if isinstance(holder, tuple) else holder)[key]

    def _add(self, parent: Path, holder: Any, key: Any, depth: int) -> Path:
        # The tracer splits names at dots.
        path = (*parent, str(key).replace(".", "_") or "_")
        while path in self._places:
            path = (*parent, path[-1] + "_")
        self._places[path] = holder, key
        self._visit(path, holder[key], depth)
        return path

    def _visit(self, path: Path, value: Any, depth: int) -> None:
        if isinstance(value, types.MethodType) and isinstance(value.__self__, torch.nn.Module):
            value = value.__self__
        if isinstance(value, (*_PLAIN, torch.Tensor, torch.jit.ScriptModule, torch.ScriptObject)):
            self.leaves[path] = value
        elif isinstance(value, tuple) and len(value) <= _MOST_ITEMS:
            for index in range(len(value)):
                self._add(path, value, index, depth)
        elif id(value) in self._seen:
            return
        elif isinstance(value, torch.nn.Module):
            self._visit_module(path, value)
        elif isinstance(value, dict | list | collections.deque) and len(value) <= _MOST_ITEMS:
            self._visit_items(path, value, value, depth)
        elif isinstance(value, set):
            self.containers.append(value)
            self.leaves[path] = frozenset(value)
        elif depth < _DEEPEST_OBJECT and _is_users_object(value):
            self._visit_items(path, value, vars(value), depth + 1)
        else:
            self.leaves[path] = value

    def _visit_items(self, path: Path, owner: object, items: Any, depth: int) -> None:
        self._seen.add(id(owner))
        self.containers.append(items)
        for key in list(items) if isinstance(items, dict) else range(len(items)):
            self._add(path, items, key, depth)

    def _visit_module(self, path: Path, module: torch.nn.Module) -> None:
        self._seen.add(id(module))
        self.modules[path] = module
        fields = vars(module)
        self.containers.append(fields)
        self._waiting.append((path, fields))
        for registry in _REGISTRIES:
            self.containers.append(fields[registry])
            for name in fields[registry]:
                self.registries[self._add(path, fields[registry], name, 0)] = registry

    def changes_in(self, later: Inventory) -> list[Path]:
        """The leaves that were added, removed or replaced."""
        missing = object()
        changed = []
        for path in self.leaves | later.leaves:
            old, new = self.leaves.get(path, missing), later.leaves.get(path, missing)
            is_comparable = type(old) is type(new) and isinstance(old, (*_PLAIN, frozenset))
            if old is not new and not (is_comparable and old == new):
                changed.append(path)
        return changed


def _script_attributes(part: Any) -> Iterator[tuple[Any, str, Any]]:
    for module in part.modules():
        described: Any = torch._C.ConcreteModuleType.from_jit_type(module._c._type())
        for name in described.get_attributes():
            yield module._c, name, module._c.getattr(name)


def _geometry(tensor: torch.Tensor) -> object:
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def is_dense(value: object) -> bool:
    return (
        isinstance(value, torch.Tensor)
        and value.layout == torch.strided
        and not value.is_nested
        and not torch.nn.parameter.is_lazy(value)
        and torch._C._has_storage(value)
    )


def _refill(container: Any, content: Any) -> None:
    if isinstance(container, dict):
        is_same = list(container) == list(content) and all(
            container[key] is item for key, item in content.items()
        )
    else:
        is_same = list(map(id, container)) == list(map(id, content))
    if is_same:
        return
    if isinstance(container, dict):
        # Never empty, as another thread may be using the module.
        for key in container.keys() - content.keys():
            del container[key]
        for key, item in content.items():
            container[key] = item
    else:
        container.clear()
        (container.update if isinstance(container, set) else container.extend)(content)


@contextlib.contextmanager
def restoring(model: torch.nn.Module) -> Iterator[Inventory]:
    """Undoes whatever this thread does to the model: assignments, and writes to its tensors."""
    inventory = Inventory(model)
    contents = [dict(c) if isinstance(c, dict) else list(c) for c in inventory.containers]
    held = list(inventory.leaves.values())
    scripted = [
        attribute
        for part in held
        if isinstance(part, torch.jit.ScriptModule)
        for attribute in _script_attributes(part)
    ]
    held += torch.utils._pytree.tree_leaves([value for _, _, value in scripted])
    tensors = [(x, x.data, x.requires_grad) for x in held if is_dense(x)]
    gradients = [(x, x.grad) for x, _, _ in tensors if x.is_leaf and x.requires_grad]
    for tensor, _ in gradients:
        tensor.grad = None
    torch.ops.jit2onnx._watch([data for _, data, _ in tensors])
    try:
        yield inventory
    finally:
        torch.ops.jit2onnx._undo()
        for container, content in zip(inventory.containers, contents, strict=True):
            if container or content:
                _refill(container, content)
        for module, name, value in scripted:
            if module.getattr(name) is not value:
                module.setattr(name, value)
        for tensor, data, requires_grad in tensors:
            if _geometry(tensor) != _geometry(data):
                tensor.data = data
            if tensor.is_leaf and tensor.requires_grad != requires_grad:
                tensor.requires_grad_(requires_grad)
        for tensor, gradient in gradients:
            tensor.grad = gradient


def storage_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def written_storages() -> set[int]:
    """Of the innermost `restoring`: the model's that were written, and a trace's constants."""
    return {storage_of(tensor) for tensor in torch.ops.jit2onnx._written()}
