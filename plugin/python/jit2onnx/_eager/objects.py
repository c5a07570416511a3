"""Takes arguments and results apart into named leaves, and puts them together again."""

from __future__ import annotations

import copy
import dataclasses
import types
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

import torch
from torch.utils import _pytree as pytree

from .patching import tracing_paused

#: Makes a value like the one that was taken apart, from the next few leaves.
Builder = Callable[[Iterator[Any]], Any]

# Where the caches of transformers count their tokens in a plain number.
_TOKEN_COUNTS = ("cumulative_length", "_seen_tokens")
_CACHE_LABELS = {"layers": "", "keys": "key", "values": "value"}


class Leaf(NamedTuple):
    #: Such as "past.0.key".
    name: str
    value: Any


class _Parts(NamedTuple):
    labelled: list[tuple[Any, Any]]
    join: Callable[[list[Any]], Any]


def _attributes(value: object, names: list[str]) -> _Parts:
    def join(items: list[Any]) -> Any:
        twin = copy.copy(value)
        for name, item in zip(names, items, strict=True):
            object.__setattr__(twin, name, item)  # A dataclass may be frozen.
        return twin

    return _Parts([(name, getattr(value, name)) for name in names], join)


def _is_cache(value: object) -> bool:
    return any(base.__module__ == "transformers.cache_utils" for base in type(value).__mro__)


def _holds_tensors(value: object) -> bool:
    return any(isinstance(x, torch.Tensor) or _is_cache(x) for x in pytree.tree_leaves(value))


def _cached_length(cache: object) -> Any:
    fields = vars(cache)
    keys = fields["key_cache"][0] if fields.get("key_cache") else fields.get("keys")
    return keys.size(-2) if isinstance(keys, torch.Tensor) and keys.dim() > 2 else None


def _cache_parts(cache: object) -> _Parts:
    """A cache or one of its layers. Only its tensors are parts; the rest is bookkeeping."""
    fields = vars(cache)
    names = [name for name in fields if name[0] != "_" and _holds_tensors(fields[name])]
    # A count that was added to while tracing is a tensor too. That of a static cache always is.
    counts = [] if "max_cache_len" in fields else [x for x in _TOKEN_COUNTS if x in fields]
    names = [name for name in names if name not in counts]
    parts = _attributes(cache, names)
    with tracing_paused():
        example_length = _cached_length(cache)

    def join(items: list[Any]) -> Any:
        twin = parts.join(items)
        for name, field in fields.items():
            if name not in names and isinstance(field, list | dict | set):
                setattr(twin, name, copy.copy(field))
        for name in counts:
            # Tokens that have left a sliding window still count.
            if (length := _cached_length(twin)) is not None:
                setattr(twin, name, length + (fields[name] - example_length))
        return twin

    return _Parts([(_CACHE_LABELS.get(name, name), item) for name, item in parts.labelled], join)


def _pytree_parts(value: object) -> _Parts | None:
    def is_inner(item: object) -> bool:
        return item is not value

    items, structure = pytree.tree_flatten(value, is_inner)
    if structure.is_leaf():
        return None
    try:
        steps: list[Any] = [
            path[0] for path, _ in pytree.tree_flatten_with_path(value, is_inner)[0]
        ]
        # A step has one field: its index, key or attribute.
        labels = [getattr(step, dataclasses.fields(step)[0].name) for step in steps]
    except (ValueError, TypeError):  # It was registered without keys, or with keys of its own.
        has_keys = isinstance(value, Mapping) and len(value) == len(items)
        labels = list(value if isinstance(value, Mapping) and has_keys else range(len(items)))
    return _Parts(list(zip(labels, items, strict=True)), structure.unflatten)


def _items(value: Any, keys: list[Any]) -> _Parts:
    def join(items: list[Any]) -> Any:
        twin = copy.copy(value)
        for key, item in zip(keys, items, strict=True):
            twin[key] = item
        return twin

    return _Parts([(key, value[key]) for key in keys], join)


def _parts(value: Any) -> _Parts | None:
    if isinstance(value, torch.Tensor | torch.nn.Module | type):
        return None
    if _is_cache(value):
        return _cache_parts(value)
    if (registered := _pytree_parts(value)) is not None:
        return registered
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if hasattr(value, field.name)]
        return _attributes(value, list(dict.fromkeys([*fields, *getattr(value, "__dict__", ())])))
    if isinstance(value, types.SimpleNamespace):
        return _attributes(value, list(vars(value)))
    if isinstance(value, MutableMapping):
        return _items(value, list(value))
    if isinstance(value, list):
        return _items(value, list(range(len(value))))
    if isinstance(value, tuple) and not isinstance(value, torch.Size):
        return _Parts(list(enumerate(value)), lambda items: tuple.__new__(type(value), items))
    return None


def flatten(value: object, name: str = "") -> tuple[list[Leaf], Builder]:
    """Anything that is not a container, a dataclass, a pytree or a cache is a leaf."""
    parts = _parts(value)
    if parts is None:
        return [Leaf(name, value)], next
    flat = [
        flatten(item, ".".join(filter(None, (name, str(label))))) for label, item in parts.labelled
    ]
    join, builders = parts.join, [build for _, build in flat]
    return (
        [leaf for leaves, _ in flat for leaf in leaves],
        lambda leaves: join([build(leaves) for build in builders]),
    )
