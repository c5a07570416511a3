"""Finds the user's line behind a node, a call or an exception, and reads what that line does."""

from __future__ import annotations

import ast
import contextlib
import functools
import linecache
import os
import re
import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping
from types import FrameType
from typing import Any, NamedTuple

import torch

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_PYTORCH = os.path.dirname(torch.__file__) + os.sep
# Calls that check or tell, and leave nothing that the model computes with.
_REPORTS = re.compile(
    r"(.*\.)?(print|warn\w*|debug|info|error|_assert|_check(_is_size|_value|_index|_with)?)"
)
# The methods in which PyTorch's recurrent layers work out what to check their state against.
_EXPECTS = re.compile(r"get_expected_\w+_size")


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        code = linecache.getline(self.file, self.number).strip()
        return f"{self.file}:{self.number}{': ' if code else ''}{code}"

    @property
    def is_pytorch(self) -> bool:
        return self.file.startswith(_PYTORCH)


class Place(NamedTuple):
    #: The line that was running, which may be PyTorch's.
    inner: Line
    #: The model's own line that led there.
    user: Line


def _place(lines: Iterable[Line]) -> Place:
    """From a stack, innermost line first."""
    inner = None
    for line in lines:
        if line.file.startswith(_OURS):
            if os.path.basename(line.file) == "flat_call.py":
                break  # What lies beyond called the export, not the model.
            continue
        inner = inner or line
        if not line.is_pytorch and not line.file.endswith("contextlib.py"):
            return Place(inner, line)
    return Place(inner, inner) if inner else Place(Line("", 0), Line("", 0))


def place_of_frame(frame: FrameType) -> Place:
    stack = traceback.walk_stack(frame)
    return _place(Line(outer.f_code.co_filename, number) for outer, number in stack)


def place_of_node(node: torch._C.Node) -> Place:
    """A traced node keeps the Python stack as text."""
    frames = re.finditer(r"^(.+)\((\d+)\): ", str(node.sourceRange()), re.MULTILINE)
    return _place(Line(frame[1], int(frame[2])) for frame in frames)


def place_of_error(error: BaseException) -> Place:
    stack = reversed(list(traceback.walk_tb(error.__traceback__)))
    return _place(Line(frame.f_code.co_filename, number) for frame, number in stack)


def at(line: Line) -> str:
    """The line as a message's last, if it is known."""
    return f"\n    at {line}" if line.file else ""


@functools.lru_cache(maxsize=64)
def _parsed(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _text_around(line: Line) -> str:
    """The file with all but the line's own top-level function or class blanked, to parse less."""
    lines = linecache.getlines(line.file)
    starts = [i for i, text in enumerate(lines) if text.startswith(("def ", "class ", "@"))]
    first = max((i for i in starts if i < line.number), default=0)
    last = min((i for i in starts if i >= line.number), default=len(lines))
    part = "\n" * first + "".join(lines[first:last])
    return part if _parsed(part).body else "".join(lines)


def _statements(line: Line) -> list[ast.stmt]:
    """Those that the line is in, outermost first."""
    found: list[ast.stmt] = []
    nodes: list[Any] = _parsed(_text_around(line)).body
    while holder := next((n for n in nodes if n.lineno <= line.number <= n.end_lineno), None):
        if isinstance(holder, ast.stmt):
            found.append(holder)
        inner = ast.iter_child_nodes(holder)
        nodes = [node for node in inner if isinstance(node, ast.stmt | ast.ExceptHandler)]
    return found


def _raises(block: list[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[-1], ast.Raise)


def _computes_nothing(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        sides = (statement.body, statement.orelse)
        return all(_raises(side) or all(map(_computes_nothing, side)) for side in sides)
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return _REPORTS.fullmatch(ast.unparse(statement.value.func)) is not None
    return isinstance(statement, ast.Assert | ast.Raise | ast.Pass)


def only_checks(line: Line) -> bool:
    """Whether the line asserts, logs, or chooses between going on and raising."""
    statements = _statements(line)
    if line.is_pytorch and any(_EXPECTS.fullmatch(getattr(x, "name", "")) for x in statements):
        return True
    for statement in statements[-2:]:
        if _computes_nothing(statement):
            return True
        if isinstance(statement, ast.If) and line.number < statement.body[0].lineno:
            return _raises(statement.body) or _raises(statement.orelse)
    return False


def unpacks(line: Line) -> bool:
    """Whether the line is like `q, k, v = x.unbind()`, which raises for any other count."""
    for statement in _statements(line)[-1:]:
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Tuple):
            is_open = any(isinstance(item, ast.Starred) for item in statement.targets[0].elts)
            calls = [node for node in ast.walk(statement.value) if isinstance(node, ast.Call)]
            splits = [
                call for call in calls if re.search("(unbind|split)$", ast.unparse(call.func))
            ]
            is_whole = splits == [statement.value] or not (splits or calls)
            return is_whole and not is_open
    return False


def _plain_value(node: ast.expr, variables: Mapping[str, Any]) -> Any:
    """Of a name, an attribute, a literal, `not` or `is`. Raises for anything else."""
    if isinstance(node, ast.Attribute):
        return getattr(_plain_value(node.value, variables), node.attr)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return {True: False, False: True, None: True}[_plain_value(node.operand, variables)]
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot):
        (other,) = node.comparators
        is_it = _plain_value(node.left, variables) is ast.literal_eval(other)
        return is_it == isinstance(node.ops[0], ast.Is)
    return variables[node.id] if isinstance(node, ast.Name) else ast.literal_eval(node)


def is_settled(line: Line, variables: Mapping[str, Any]) -> bool:
    """Whether the line is like `if len(x) > 1 and self.training`, where the flag decides alone."""
    for statement in _statements(line)[-1:]:
        test = getattr(statement, "test", None) or getattr(statement, "value", None)
        if not isinstance(test, ast.BoolOp) or ":=" in ast.unparse(test):
            return False
        if isinstance(statement, ast.If | ast.While) and line.number >= statement.body[0].lineno:
            return False
        for operand in test.values:
            with contextlib.suppress(Exception):
                if _plain_value(operand, variables) is isinstance(test.op, ast.Or):
                    # `size or True` may give the size.
                    return isinstance(test.op, ast.And) or isinstance(statement, ast.If)
    return False


def compared_with(line: Line, variables: Mapping[str, Any]) -> Iterator[int]:
    """The integers that the function compares with what the line works out, as far as it shows."""
    statements = _statements(line)
    if not statements:
        return
    targets = statements[-1].targets if isinstance(statements[-1], ast.Assign) else []
    names = {n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)}
    scope = next((s for s in reversed(statements) if isinstance(s, ast.FunctionDef)), statements[0])
    for node in ast.walk(scope):
        if not isinstance(node, ast.Compare):
            continue
        sides = [node.left, *node.comparators]
        others = [side for side in sides if getattr(side, "id", None) not in names]
        if node.lineno != line.number and others == sides:
            continue
        if only_checks(Line(line.file, node.lineno)):
            continue
        for side in others:
            with contextlib.suppress(Exception):  # It is no plain name, or not set yet.
                if type(value := _plain_value(side, variables)) is int:
                    yield value
