"""A program in the form in which libjit2onnx reads it: the JSON of an archive, and the weights.

`torch.export.save` would copy every weight, and it fails on arguments and results whose classes
have no registered name.
"""

from __future__ import annotations

import contextlib
import json
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind
from torch.utils import _pytree as pytree

from .._library import ExportError

Serialized = tuple[str, tuple[str, ...], tuple[torch.Tensor, ...]]


def _labels(tree: Any) -> list[str]:
    """The keys or field names of a pytree's node, or else indices."""
    with contextlib.suppress(TypeError):  # Not every context can be iterated over.
        context = getattr(tree.context, "_fields", tree.context)
        # A dataclass lists the fields that it has first, and a defaultdict its keys last.
        for keys in (*(part for part in context if isinstance(part, list)), context):
            if len(keys) == tree.num_children:
                return [str(key) for key in keys]
    return [str(index) for index in range(tree.num_children)]


def _tree(tree: Any) -> dict[str, object]:
    if tree.is_leaf():
        return {"type": None}
    children = [_tree(tree.child(index)) for index in range(tree.num_children)]
    return {"type": "builtins.dict", "context": _labels(tree), "children_spec": children}


@contextlib.contextmanager
def _quietly(logger: logging.Logger) -> Iterator[None]:
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _json(program: ExportedProgram) -> str:
    # It takes a second to import.
    from torch._export.serde import schema
    from torch._export.serde import serialize as serde

    try:
        with _quietly(serde.log):  # It warns of each empty list.
            serializer = serde.GraphModuleSerializer(program.graph_signature, [])
            module = serde._dataclass_to_dict(serializer.serialize(program.graph_module))
    except serde.SerializeError as error:
        raise ExportError(f"PyTorch cannot serialize the program: {error}") from error
    call = program.module_call_graph[0].signature
    assert call is not None
    signature = {
        "in_spec": json.dumps([1, _tree(call.in_spec)]),
        "out_spec": json.dumps([1, _tree(call.out_spec)]),
        "forward_arg_names": call.forward_arg_names,
    }
    ranges = serde.serialize_range_constraints(program.range_constraints)
    return json.dumps(
        {
            "graph_module": module | {"module_call_graph": [{"signature": signature}]},
            "range_constraints": serde._dataclass_to_dict(ranges),
            "guards_code": program._guards_code,
            "schema_version": {"major": schema.SCHEMA_VERSION[0]},
            "opset_version": {"aten": torch._C._get_max_operator_version()},
        }
    )


def serialized(program: ExportedProgram) -> Serialized:
    weights: dict[str, torch.Tensor] = {}
    for name, weight in (program.state_dict | program.constants).items():
        if not isinstance(weight, torch.Tensor):
            continue
        if type(weight.data) is not torch.Tensor or weight.is_meta:
            raise ExportError(
                f"the weight '{name}' is a tensor subclass, or has no content; "
                "export a model whose weights are plain tensors"
            )
        weights[name] = weight
    return _json(program), tuple(weights), tuple(weights.values())


def _paths(tree: Any, path: str) -> list[str]:
    if tree.is_leaf():
        return [path]
    children = enumerate(_labels(tree))
    return [leaf for i, label in children for leaf in _paths(tree.child(i), f"{path}.{label}")]


def _arguments(program: ExportedProgram) -> list[tuple[str, object]]:
    """The name of each leaf of the program's arguments, and its spec."""
    call: Any = program.module_call_graph[0].signature
    trees = [
        part.child(i) for part in map(call.in_spec.child, (0, 1)) for i in range(part.num_children)
    ]
    count = call.in_spec.child(0).num_children
    declared = call.forward_arg_names or [f"args.{index}" for index in range(count)]
    names = [*declared[:count], *call.in_spec.child(1).context]
    paths = [path for tree, name in zip(trees, names, strict=True) for path in _paths(tree, name)]
    specs = [s.arg for s in program.graph_signature.input_specs if s.kind == InputKind.USER_INPUT]
    return list(zip(paths, specs, strict=True))


def input_names_of(program: ExportedProgram) -> list[str]:
    return [name for name, spec in _arguments(program) if not isinstance(spec, ConstantArgument)]


def run_time_arguments(
    program: ExportedProgram, args: Sequence[object], kwargs: dict[str, object]
) -> tuple[object, ...]:
    """The leaves of a call that are inputs of the file. The others must be the program's own."""
    keywords = program.call_spec.in_spec.child(1).context
    ordered = {name: kwargs[name] for name in keywords if name in kwargs} | kwargs
    leaves, arguments = pytree.tree_leaves((args, ordered)), _arguments(program)
    if len(leaves) != len(arguments):
        raise ExportError(
            f"the arguments hold {len(leaves)} values, and the program takes these: "
            f"{', '.join(name for name, _ in arguments)}"
        )
    inputs = []
    for leaf, (name, spec) in zip(leaves, arguments, strict=True):
        if not isinstance(spec, ConstantArgument):
            inputs.append(leaf)
        elif torch.is_tensor(leaf) or (leaf != spec.value and repr(leaf) != repr(spec.value)):
            raise ExportError(
                f"'{name}' is built into the program as {spec.value!r}; export it again for "
                "another value"
            )
    return tuple(inputs)
