"""Runs `torch.export` on an eager model, with the arguments of torch.onnx.export."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.export import Dim, ExportedProgram
from torch.utils import _pytree as pytree

from .._axes import NamedAxis
from .._call import Keywords, positional_names, signature_of, split_call
from .._eager.modes import autocasting, exporting
from .._library import ExportError

#: For each tensor of the call, by its `id`, the names of those of its free axes that have one.
AxisNames = dict[int, dict[int, str | None]]


@contextlib.contextmanager
def _in_mode(model: torch.nn.Module, training: bool | None) -> Iterator[None]:
    modes = [(part, part.training) for part in model.modules()]
    try:
        for part, mode in modes:
            part.training = mode if training is None else training
        yield
    finally:
        for part, mode in modes:
            part.training = mode


def _apart(call: Any) -> Any:
    """A tensor that is given twice would become one input of the program."""
    seen: set[int] = set()

    def own(tensor: torch.Tensor) -> torch.Tensor:
        is_repeat = id(tensor) in seen
        seen.add(id(tensor))
        return tensor.detach().clone() if is_repeat else tensor

    tensors = [id(leaf) for leaf in pytree.tree_leaves(call) if isinstance(leaf, torch.Tensor)]
    return (
        call if len(set(tensors)) == len(tensors) else pytree.tree_map_only(torch.Tensor, own, call)
    )


def _find_free_axes(example: object, shapes: Any, found: AxisNames) -> None:
    """Goes through `dynamic_shapes` beside the arguments. What is amiss is for PyTorch to say."""
    if not isinstance(shapes, Mapping | list | tuple):
        return
    if isinstance(example, torch.Tensor):
        for axis, dim in shapes.items() if isinstance(shapes, Mapping) else enumerate(shapes):
            if isinstance(axis, int) and dim not in (None, Dim.STATIC) and not isinstance(dim, int):
                name = dim if isinstance(dim, str) else getattr(dim, "__name__", None)
                found.setdefault(id(example), {})[axis] = name
    elif isinstance(example, Mapping) and isinstance(shapes, Mapping):
        for key in example.keys() & shapes.keys():
            _find_free_axes(example[key], shapes[key], found)
    elif not pytree.tree_is_leaf(example):
        children = pytree.tree_leaves(example, is_leaf=lambda part: part is not example)
        for child, own in zip(children, shapes, strict=False):
            _find_free_axes(child, own, found)


def _tensors_by_name(named: Keywords, input_names: Sequence[str]) -> dict[str, torch.Tensor]:
    tensors = [
        (".".join(str(*dataclasses.astuple(key)) for key in path), leaf)  # type: ignore[call-overload]
        for path, leaf in pytree.tree_flatten_with_path(named)[0]
        if isinstance(leaf, torch.Tensor)
    ]
    return {
        input_names[index] if index < len(input_names) else name: tensor
        for index, (name, tensor) in enumerate(tensors)
    }


def capture(
    model: torch.nn.Module,
    args: object,
    kwargs: Mapping[str, Any] | None,
    *,
    dynamic_shapes: Any,
    axes: Sequence[NamedAxis],
    input_names: Sequence[str],
    opset: int,
    training: bool | None,
) -> tuple[ExportedProgram, list[dict[int, str]]]:
    """Also gives the names that `dynamic_shapes` has for the axes of each tensor of the call."""
    signature = signature_of(model.forward)
    positional, keywords = _apart(split_call(signature, args, kwargs))
    named = (
        dict(zip(positional_names(signature, len(positional)), positional, strict=True)) | keywords
    )
    tensors = _tensors_by_name(named, input_names)
    if dynamic_shapes is None and axes:
        dynamic_shapes = torch.export.ShapesCollection()
        for name, tensor in tensors.items():
            free = [axis for owner, axis, _ in axes if owner == name]
            rank = tensor.dim()
            dynamic_shapes[tensor] = {
                axis % rank: Dim.DYNAMIC for axis in free if -rank <= axis < rank
            }
    if isinstance(dynamic_shapes, torch.export.ShapesCollection | torch.export.AdditionalInputs):
        dynamic_shapes = dynamic_shapes.dynamic_shapes(model, positional, keywords)
    free_axes: AxisNames = {}
    _find_free_axes(signature.bind(*positional, **keywords).arguments, dynamic_shapes, free_axes)
    own_axes = [free_axes.get(id(tensor), {}) for tensor in tensors.values()]
    # PyTorch would fix a free axis whose example is 0 or 1 long.
    has_short_axis = any(
        size < 2 and axis in own
        for tensor, own in zip(tensors.values(), own_axes, strict=True)
        for axis, size in enumerate(tensor.shape)
    )
    from torch.fx.experimental import _config as shape_config

    try:
        with (
            exporting(opset, bool(training)),
            autocasting({}),
            _in_mode(model, training),
            shape_config.patch(backed_size_oblivious=has_short_axis),  # type: ignore[attr-defined]
        ):
            program = torch.export.export(
                model,
                positional,
                keywords,
                dynamic_shapes=pytree.tree_map_only(str, lambda _: Dim.DYNAMIC, dynamic_shapes),
            )
    except Exception as error:
        raise ExportError(
            "torch.export cannot capture the model; without dynamo=True and dynamic_shapes it is "
            f"traced instead. PyTorch said: {error}"
        ) from error
    return program, [{axis: name for axis, name in own.items() if name} for own in own_axes]
