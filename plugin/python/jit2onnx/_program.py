"""Brings each kind of model, with its example arguments, to the form that libjit2onnx takes."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import io
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from ._call import positional_names, split_call
from ._library import ExportError
from ._tracing import FlatCall, StandIn, compiling, trace

Model = torch.nn.Module | torch.jit.ScriptFunction  # type: ignore[type-arg]


@dataclasses.dataclass
class Program:
    module: torch.nn.Module
    method: str
    #: One for each of the method's first arguments, with None for one that was left out.
    examples: tuple[object, ...]
    #: The default value of each argument that was left out.
    defaults: dict[str, object]
    input_names: list[str]
    output_names: list[str]
    #: What was traced, if anything. It takes `examples`, and gives a tuple of the outputs.
    eager: torch.nn.Module | None = None


def _as_tuples(value: object) -> object:
    """TorchScript cannot infer the type of an empty or mixed list or dict, but of any tuple."""
    if isinstance(value, Mapping):
        return tuple((key, _as_tuples(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(_as_tuples(item) for item in value)
    return value.name if isinstance(value, enum.Enum) else value


def _signature(arguments: Sequence[torch._C.Argument]) -> inspect.Signature:
    Parameter = inspect.Parameter
    # A trace may give several parameters one name, which a Signature cannot.
    names: list[str] = []
    for argument in arguments:
        names.append(argument.name)
        while names[-1] in names[:-1]:
            names[-1] += "_"
    parameters = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY if argument.kwarg_only else Parameter.POSITIONAL_OR_KEYWORD,
            default=argument.default_value if argument.has_default_value() else Parameter.empty,
            annotation=argument.type,
        )
        for name, argument in zip(names, arguments, strict=True)
    ]
    return inspect.Signature(parameters)


def _check_method(model: object, method: str, names: Sequence[str]) -> None:
    if method not in names:
        raise ExportError(
            f"the {type(model).__name__} has no method '{method}'; it has: "
            f"{', '.join(names) or 'none'}"
        )


def _scripted(model: Any, args: object, kwargs: Mapping[str, Any] | None, method: str) -> Program:
    is_function = isinstance(model, torch.jit.ScriptFunction)
    _check_method(model, method, ["forward"] if is_function else model._c._method_names())
    signature = _signature(
        model.schema.arguments if is_function else model._c._get_method(method).schema.arguments[1:]
    )
    positional, keywords = split_call(signature, args, kwargs)
    given = signature.bind(*positional, **keywords).arguments
    parameters = list(signature.parameters.values())
    if is_function:
        # A saved function loads as a module, though without its defaults.
        try:
            with compiling():
                model = torch.jit.load(io.BytesIO(model.save_to_buffer())).eval()
        except RuntimeError as error:
            raise ExportError(f"the function is not all TorchScript: {error}") from None
    else:
        while parameters and parameters[-1].name not in given:
            parameters.pop()
    examples = tuple(_as_tuples(given.get(parameter.name)) for parameter in parameters)
    defaults = {p.name: _as_tuples(p.default) for p in parameters if p.name not in given}
    return Program(model, method, examples, defaults, [], [])


def _script_for_jagged(model: torch.nn.Module) -> torch.nn.Module:
    try:
        with compiling(model):
            scripted: torch.nn.Module = torch.jit.script(model)
        return scripted
    except Exception as error:
        raise ExportError(
            "a jagged example cannot be traced, and the module cannot be scripted; trace it on a "
            f"dense batch with torch.jit.trace, and export that. Scripting said: {error}"
        ) from error


def prepare(
    model: Model,
    args: object,
    kwargs: Mapping[str, Any] | None = None,
    method: str = "forward",
    input_names: Sequence[str] = (),
    output_names: Sequence[str] = (),
    inline_autograd: bool = True,
) -> Program:
    """Traces an eager module. A script module or function is not run."""
    if not isinstance(model, torch.nn.Module | torch.jit.ScriptFunction):
        raise TypeError(
            f"the model must be a torch.nn.Module or a script function, not {type(model).__name__}"
        )
    if isinstance(model, torch.nn.Module) and not isinstance(model, torch.jit.ScriptModule):
        leaves = pytree.tree_leaves((args, kwargs))
        if not any(isinstance(leaf, torch.Tensor) and leaf.is_nested for leaf in leaves):
            return _traced(model, args, kwargs, method, input_names, output_names, inline_autograd)
        model = _script_for_jagged(model)
    return dataclasses.replace(
        _scripted(model, args, kwargs, method),
        input_names=list(input_names),
        output_names=list(output_names),
    )


def _traced(
    model: torch.nn.Module,
    args: object,
    kwargs: Mapping[str, Any] | None,
    method: str,
    input_names: Sequence[str],
    output_names: Sequence[str],
    inline_autograd: bool,
) -> Program:
    function = getattr(model, method, None)
    if not callable(function):
        raise ExportError(f"the {type(model).__name__} has no method '{method}'")
    signature = inspect.signature(function)
    positional, keywords = split_call(signature, args, kwargs)
    call = FlatCall(
        # Calling the module itself runs its hooks.
        model if method == "forward" else function,
        dict(zip(positional_names(signature, len(positional)), positional, strict=True)),
        keywords,
        len(input_names),
    )
    stand_in = StandIn(model, call)
    return Program(
        trace(stand_in, inline_autograd),
        "forward",
        tuple(call.examples),
        {},
        [*input_names, *call.input_names[len(input_names) :]],
        [*output_names, *call.output_names[len(output_names) :]],
        stand_in,
    )
