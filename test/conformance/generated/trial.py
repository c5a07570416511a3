"""Tries a statement in Python, to see whether a program may keep it.

All values stay small multiples of 1/16, so that every comparison is exact in any runtime.
"""

import re

import torch

Variables = dict[str, object]  # At one point of the program, for one set of inputs.


class Unfit(Exception):
    pass


def check_value(value, exact: bool) -> None:
    if isinstance(value, torch.Tensor):
        longest = max(value.shape, default=0)
        if value.numel() > (600 if exact else 6000) or value.dim() > 4 or longest > 600:
            raise Unfit
        if value.numel() and value.dtype != torch.bool:
            wide = value.double()
            limit = 100 if value.dtype in (torch.float16, torch.int8, torch.uint8) else 1000
            if not wide.abs().max() <= limit or (exact and (wide * 16).frac().any()):
                raise Unfit
    elif isinstance(value, list):
        if len(value) > 40:
            raise Unfit
        for item in value:
            check_value(item, exact)
    elif value is not None and not (abs(value) <= 300 and value * 16 % 1 == 0):
        raise Unfit


def check_one_type(values: list) -> None:
    """A name with two dtypes is a documented refusal, and one with two ranks may be."""
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if len({(x.dtype, x.dim()) for x in items if isinstance(x, torch.Tensor)}) > 1:
        raise Unfit


def copied(variables: Variables) -> Variables:
    """A copy that keeps which tensors share memory, and which names share a list."""
    lists, storages = {}, {}

    def copy(value):
        if isinstance(value, list):
            return lists.setdefault(id(value), [copy(item) for item in value])
        if not isinstance(value, torch.Tensor):
            return value
        old = value.untyped_storage()
        new = storages.setdefault(old._cdata, old.clone())
        return value.new_empty(0).set_(new, value.storage_offset(), value.shape, value.stride())

    return {name: copy(value) for name, value in variables.items()}


def variables_in(scope: dict) -> Variables:
    return {name: value for name, value in scope.items() if re.fullmatch(r"[tuifcLIo]\d+|y", name)}


def after(lines: list[str], runs: list[Variables], scope: dict) -> list[Variables]:
    """The variables after `lines`, in the runs that do not return. Raises if they do not fit."""
    only_defines = len(lines) == 1 and re.match(r"\w+ = ", lines[0])
    text = "\n".join(re.sub(r"return .*", "raise StopIteration", line) for line in lines)
    code, results = compile(text, "<program>", "exec"), []
    for old in runs:
        local = {**scope, **(old if only_defines else copied(old))}
        try:
            exec(code, local)
        except StopIteration:
            continue
        new = {k: v for k, v in variables_in(local).items() if only_defines or k in old}
        for name, value in new.items():
            if not only_defines or value is not old.get(name):
                check_value(value, exact=name[0] != "u")
                if name in old:
                    check_one_type([value, old[name]])
        results.append(new)
    for name in results[0]:
        check_one_type([variables[name] for variables in results])
    return results
