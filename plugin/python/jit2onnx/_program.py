"""Brings each kind of model, with its example arguments, to the form that libjit2onnx takes."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import inspect
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.utils import _pytree as pytree

from ._axes import NamedAxis
from ._call import Keywords, positional_names, signature_of, split_call
from ._eager.flat_call import NUMBER_DTYPES, FlatCall
from ._eager.inventory import restoring
from ._eager.model import EagerModel
from ._eager.modes import autocasting, exporting
from ._eager.trace import Trace
from ._eager.tracing import trace_for_export
from ._exported.capture import capture
from ._exported.decompositions import decomposed
from ._exported.serialized import input_names_of, run_time_arguments, serialized
from ._library import DEFAULT_OPSET, ExportError
from ._symbolics import python_symbolics

Model = torch.nn.Module | ExportedProgram | torch.jit.ScriptFunction  # type: ignore[type-arg]


@dataclasses.dataclass(frozen=True)
class Settings:
    """The arguments of an export that bear on the program."""

    method: str = "forward"
    input_names: Sequence[str] = ()
    output_names: Sequence[str] = ()
    axes: Sequence[NamedAxis] = ()
    opset: int = DEFAULT_OPSET
    #: None keeps the mode that each part of an eager model is in.
    training: bool | None = False
    inline_autograd: bool = True
    state_as_inputs: bool = False
    #: Whether an eager model goes through torch.export, and is not traced.
    dynamo: bool = False
    dynamic_shapes: object = None


@dataclasses.dataclass
class Program:
    #: The object inside a script module. An operator that is given the module keeps it for good.
    #: For a torch.export program, its serialized form.
    module: Any
    method: str
    #: One for each of the method's first arguments, with None for one that was left out.
    examples: tuple[object, ...]
    #: The default value of each argument that was left out.
    defaults: dict[str, object]
    input_names: list[str]
    output_names: list[str]
    warnings: list[str] = dataclasses.field(default_factory=list)
    #: If an eager model was traced.
    trace: Trace | None = None
    exported: ExportedProgram | None = None
    #: Names for axes that come from `dynamic_shapes`.
    axes: list[NamedAxis] = dataclasses.field(default_factory=list)

    def without_refused_operators(self, refusal: ExportError) -> Program | None:
        """None unless Python can decompose a custom operator that was refused."""
        found = self.exported and decomposed(self.exported, str(refusal))
        if self.exported is None or not found:
            return None
        simpler, added = found
        simpler._guards_code = [*self.exported._guards_code, *added]
        return dataclasses.replace(self, module=serialized(simpler), exported=simpler)

    @contextlib.contextmanager
    def converting(self, opset: int) -> Iterator[None]:
        """For as long as libjit2onnx works on it."""
        method = None if self.exported else self.module._get_method(self.method)
        # A trace has the casts of the caller's autocast in it already.
        casts = contextlib.nullcontext() if self.trace is None else autocasting({})
        with python_symbolics(method, opset), casts:
            yield


def _as_tuples(value: object) -> object:
    """TorchScript cannot infer the type of an empty or mixed list or dict, but of any tuple."""
    if isinstance(value, Mapping):
        return tuple((key, _as_tuples(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(_as_tuples(item) for item in value)
    return value.name if isinstance(value, enum.Enum) else value


def _signature(arguments: Sequence[torch._C.Argument]) -> inspect.Signature:
    Parameter = inspect.Parameter
    names = torch.ops.jit2onnx._distinct_names([argument.name for argument in arguments])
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


def _check_hooks_are_compiled(model: torch.nn.Module) -> None:
    hooks = [*model._forward_pre_hooks.values(), *model._forward_hooks.values()]
    if not all(isinstance(hook, torch.jit.ScriptFunction) for hook in hooks):
        raise ExportError(
            "the module has a forward hook that is not TorchScript, which the file would lack; "
            "register it before scripting or tracing, or remove it"
        )


def _scripted(
    model: Any, args: object, kwargs: Mapping[str, Any] | None, settings: Settings
) -> Program:
    is_function, method = isinstance(model, torch.jit.ScriptFunction), settings.method
    parts_by_path = {} if is_function else dict(model.named_modules(remove_duplicate=False))
    path, _, last = method.rpartition(".")
    if method and method in parts_by_path:
        model, method = parts_by_path[method], "forward"
    elif path in parts_by_path:
        model, method = parts_by_path[path], last
    # After `scripted.forward = scripted.other`, a call runs that.
    chosen: Any = None if is_function else vars(model).get(method)
    if chosen is not None:
        owner = next((part for part in model.modules() if part._c == chosen.owner), None)
        model = torch.jit._recursive.wrap_cpp_module(chosen.owner) if owner is None else owner
        method = chosen.name
    _check_method(model, method, ["forward"] if is_function else model._c._method_names())
    if method == "forward" and not is_function:
        _check_hooks_are_compiled(model)
    parts = () if is_function or settings.training is False else model.modules()
    if any(settings.training or getattr(part, "training", False) for part in parts):
        raise ExportError(
            "this value of training cannot be honoured: a script module is exported in eval mode "
            "only; export the eager module instead"
        )
    signature = _signature(
        model.schema.arguments if is_function else model._c._get_method(method).schema.arguments[1:]
    )
    positional, keywords = split_call(signature, args, kwargs)
    given = signature.bind(*positional, **keywords).arguments
    parameters = list(signature.parameters.values())
    if is_function:
        # A saved function loads as a module, though without its defaults.
        try:
            with exporting(settings.opset):
                model = torch.jit.load(io.BytesIO(model.save_to_buffer())).eval()
        except RuntimeError as error:
            raise ExportError(f"the function is not all TorchScript: {error}") from None
    else:
        while parameters and parameters[-1].name not in given:
            parameters.pop()
    examples = tuple(_as_tuples(given.get(parameter.name)) for parameter in parameters)
    defaults = {p.name: _as_tuples(p.default) for p in parameters if p.name not in given}
    names = list(settings.input_names), list(settings.output_names)
    return Program(model._c, method, examples, defaults, *names)


def _script_for_jagged(model: torch.nn.Module, opset: int) -> torch.nn.Module:
    try:
        with exporting(opset), restoring(model):
            model.eval()
            scripted: torch.nn.Module = torch.jit.script(model)
        return scripted
    except Exception as error:
        raise ExportError(
            "a jagged example cannot be traced, and the module cannot be scripted; trace it on a "
            f"dense batch with torch.jit.trace, and export that. Scripting said: {error}"
        ) from error


def _is_script(model: object, method: str) -> bool:
    if not isinstance(model, torch.jit.ScriptModule):
        return isinstance(model, torch.jit.ScriptFunction)
    # Python code that was put in a method's place is traced.
    return isinstance(vars(model).get(method), torch._C.ScriptMethod | None)


def _exported(
    model: ExportedProgram, args: object, kwargs: Mapping[str, Any] | None, settings: Settings
) -> Program:
    if settings.training:
        raise ExportError(
            "this value of training cannot be honoured: a program stays in the mode that it was "
            "exported in"
        )
    if settings.dynamic_shapes is not None:
        raise ExportError(
            "this value of dynamic_shapes cannot be honoured: a program has its own free axes; "
            "give it to torch.export.export"
        )
    positional = args if type(args) is tuple else (args,)
    call = (positional, dict(kwargs or {})) if positional or kwargs else model.example_inputs
    examples = () if call is None or args is None else run_time_arguments(model, *call)
    names = list(settings.input_names), list(settings.output_names)
    return Program(serialized(model), settings.method, examples, {}, *names, exported=model)


def _captured(
    model: Model, args: object, kwargs: Mapping[str, Any] | None, settings: Settings
) -> Program:
    if not isinstance(model, torch.nn.Module) or isinstance(model, torch.jit.ScriptModule):
        raise ExportError(
            "dynamo=True and dynamic_shapes are for eager modules; for TorchScript, leave them out "
            "and use dynamic_axes"
        )
    if settings.method != "forward":
        raise ExportError(
            "this value of method cannot be honoured: torch.export takes only forward"
        )
    exported, axis_names = capture(
        model,
        args,
        kwargs,
        dynamic_shapes=settings.dynamic_shapes,
        axes=settings.axes,
        input_names=settings.input_names,
        opset=settings.opset,
        training=settings.training,
    )
    program = _exported(
        exported, (), None, dataclasses.replace(settings, training=None, dynamic_shapes=None)
    )
    own_names = input_names_of(exported)
    names = [*settings.input_names, *own_names[len(settings.input_names) :]]
    tensors = [n for n, x in zip(names, program.examples, strict=False) if torch.is_tensor(x)]
    for owner, own in zip(tensors, axis_names, strict=False):
        program.axes += [NamedAxis(owner, axis, name) for axis, name in own.items()]
    return program


def prepare(
    model: Model, args: object, kwargs: Mapping[str, Any] | None, settings: Settings
) -> Program:
    """Traces an eager module. A script module or function is not run."""
    if not isinstance(model, Model):
        raise TypeError(
            "the model must be a torch.nn.Module, an ExportedProgram or a script function, not "
            f"{type(model).__name__}"
        )
    if isinstance(model, ExportedProgram):
        return _exported(model, args, kwargs, settings)
    if settings.dynamo:
        return _captured(model, args, kwargs, settings)
    if isinstance(model, torch.nn.Module) and not _is_script(model, settings.method):
        leaves = pytree.tree_leaves((args, kwargs))
        if not any(isinstance(leaf, torch.Tensor) and leaf.is_nested for leaf in leaves):
            return _traced(model, args, kwargs, settings)
        model = _script_for_jagged(model, settings.opset)
    return _scripted(model, args, kwargs, settings)


def _with_named_defaults(
    signature: inspect.Signature, count: int, keywords: Keywords, names: Sequence[str]
) -> Keywords:
    """A number that is left at its default is an input too, if `input_names` asks for it."""
    declared = {
        name: keywords.get(name, parameter.default)
        for name, parameter in list(signature.parameters.items())[count:]
        if name in keywords or (name in names and type(parameter.default) in NUMBER_DTYPES)
    }
    return declared | keywords


def _traced(
    model: torch.nn.Module, args: object, kwargs: Mapping[str, Any] | None, settings: Settings
) -> Program:
    function = getattr(model, settings.method, None)
    if not callable(function):
        raise ExportError(f"the {type(model).__name__} has no method '{settings.method}'")
    signature = signature_of(function)
    positional, keywords = split_call(signature, args, kwargs)
    call = FlatCall(
        # Calling the module itself runs its hooks.
        model if settings.method == "forward" else function,
        dict(zip(positional_names(signature, len(positional)), positional, strict=True)),
        _with_named_defaults(signature, len(positional), keywords, settings.input_names),
        settings.input_names,
    )
    eager = EagerModel(model, call, settings.training, settings.opset, settings.inline_autograd)
    trace, warnings = trace_for_export(eager, settings.axes, settings.state_as_inputs)
    outputs = [*settings.output_names, *call.output_names[len(settings.output_names) :]]
    examples = tuple(example.detach() for example in call.examples)
    return Program(
        trace.module, "forward", examples, {}, call.input_names, outputs, warnings, trace
    )
