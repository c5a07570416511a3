"""Sorts the example arguments of an export into a call of the model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ._library import ExportError

Keywords = dict[str, Any]


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # It is written in C++, as after `module.forward = torch.relu`.
        return inspect.signature(lambda *args, **kwargs: None)


def _misfit(signature: inspect.Signature, args: tuple[Any, ...], kwargs: Keywords) -> str | None:
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        return str(error)
    return None


def split_call(
    signature: inspect.Signature, args: object, kwargs: Mapping[str, Any] | None
) -> tuple[tuple[Any, ...], Keywords]:
    """The positional arguments, and the keyword arguments in the signature's order.

    The first reading that fits the signature is taken. That of torch.onnx.export comes first, so
    the others apply only where it would fail.
    """
    positional = args if type(args) is tuple else (args,)
    readings = [(positional, dict(kwargs or {}))]
    if kwargs is None and positional and isinstance(positional[-1], dict):
        readings.insert(0, (positional[:-1], dict(positional[-1])))
        optional = list(signature.parameters.values())[len(positional) - 1 :][:1]
        # A misspelt keyword must not put the whole dict in the place of an optional argument.
        if optional and optional[0].default is not inspect.Parameter.empty:
            annotation = str(optional[0].annotation).lower()
            if "dict" not in annotation and "mapping" not in annotation:
                readings.pop()
    elif isinstance(args, list | tuple) and positional is not args:
        readings.append((tuple(args), dict(kwargs or {})))

    misfits = []
    for positional, keywords in readings:
        misfits.append(_misfit(signature, positional, keywords))
        if misfits[-1] is None:
            declared = [name for name in signature.parameters if name in keywords]
            return positional, {name: keywords[name] for name in (*declared, *keywords)}
    raise ExportError(
        f"the example arguments do not fit the model's ({', '.join(signature.parameters)}): "
        f"{misfits[0]}"
    )


def positional_names(signature: inspect.Signature, count: int) -> list[str]:
    """Names for the first `count` arguments. Those that go to `*args` are `args.0` and so on."""
    names: list[str] = []
    for name, parameter in signature.parameters.items():
        if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
            names += [f"{name}.{index}" for index in range(count - len(names))]
        else:
            names.append(name)
    return names[:count]
