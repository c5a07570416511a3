"""Checks an ONNX file against the model that it was exported from."""

from __future__ import annotations

import contextlib
import contextvars
import copy
import dataclasses
import importlib.util
import io
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Literal

import torch
from torch.utils import _pytree as pytree

from ._library import ExportError, export_errors
from ._program import Model, Program, prepare
from ._tracing import compiling

Source = str | bytes | os.PathLike[str] | BinaryIO


@dataclasses.dataclass(frozen=True)
class Verification:
    outcome: Literal["agrees", "differs", "baked in", "inconclusive"]
    #: The largest absolute error of each output, or None if no value of it was compared.
    errors: dict[str, float | None]
    report: str

    def __str__(self) -> str:
        return self.report


class VerificationError(ExportError):
    """The file was not shown to agree with the model."""

    def __init__(self, verification: Verification) -> None:
        super().__init__(verification)
        self.verification = verification


class _Original:
    """The eager model, of which each call gets a copy, since a call may change it."""

    def __init__(self, model: torch.nn.Module) -> None:
        self._model = model
        self._last_inputs: list[torch.Tensor] = []
        #: Such as Ctrl-C. It cannot pass through libjit2onnx, which takes it for a rejected input.
        self.interruption: BaseException | None = None

    def _copy(self) -> torch.nn.Module:
        # deepcopy refuses a computed tensor, such as weight_norm keeps.
        stand_in: Any = self._model
        computed = {
            id(value): value.detach().clone()
            for module in stand_in._stands_in_for[0].modules()
            for value in vars(module).values()
            if isinstance(value, torch.Tensor) and not value.is_leaf
        }
        try:
            with warnings.catch_warnings():
                # Copying PyTorch's own description of the arguments trips a deprecation in it.
                warnings.filterwarnings("ignore", ".*LeafSpec", FutureWarning)
                return copy.deepcopy(self._model, computed)
        except Exception as error:
            self.interruption = ExportError(
                f"verifying runs copies of the model, and copy.deepcopy fails on it: {error}"
            )
            raise

    def _on_its_device(self, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
        weight = next(self._model.parameters(), None)
        return [x.to("cpu" if weight is None else weight.device, copy=True) for x in inputs]

    def __call__(self, inputs: list[torch.Tensor]) -> tuple[list[torch.Tensor], str | None]:
        """The results, or else why it raised."""
        if self.interruption is not None:
            return [], "interrupted"
        self._last_inputs = inputs
        try:
            with torch.no_grad():
                return [x.cpu() for x in self._copy()(*self._on_its_device(inputs))], None
        except Exception as error:
            return [], f"{type(error).__name__}: {error}"
        except BaseException as error:
            self.interruption = error
            return [], "interrupted"

    def where_trace_differs(self, traced: torch.nn.Module) -> str:
        """Traces again on the last inputs, and gives the first place that changes, or ''."""
        inputs = tuple(self._on_its_device(self._last_inputs))
        with compiling(), torch.no_grad(), contextlib.suppress(RuntimeError):
            warnings.simplefilter("ignore")
            again = torch.jit.trace_module(self._copy(), {"forward": inputs}, check_trace=False)
            return str(torch.ops.jit2onnx._trace_difference(traced, again))
        return ""


_original: contextvars.ContextVar[_Original] = contextvars.ContextVar("original")
_operators = torch.library.Library("jit2onnx", "IMPL")
_operators.impl("_call_original", lambda x: _original.get()(x), "CompositeImplicitAutograd")


def _installed_runtime() -> str:
    """The library in the onnxruntime package, unless the environment names one."""
    package = importlib.util.find_spec("onnxruntime")
    if os.environ.get("JIT2ONNX_ONNXRUNTIME") or package is None or package.origin is None:
        return ""
    return str(next(Path(package.origin).parent.glob("capi/libonnxruntime.so*"), ""))


@contextlib.contextmanager
def _as_path(f: Source) -> Iterator[bytes]:
    if isinstance(f, str | bytes | os.PathLike):
        yield os.fsencode(f)
        return
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        file.write(f.getbuffer() if isinstance(f, io.BytesIO) else f.read())
        file.flush()
        yield os.fsencode(file.name)


def _tensors(call: object, path: bytes) -> list[torch.Tensor]:
    """One for each input of the file, which takes shared offsets only once."""
    tensors: list[torch.Tensor] = []
    for leaf in pytree.tree_leaves(call):
        if isinstance(leaf, torch.Tensor) and leaf.layout == torch.jagged:
            jagged: Any = leaf
            tensors.append(jagged.values())
            following = torch.ops.jit2onnx._input_names(path)[len(tensors) :]
            if following and following[0].endswith(".offsets"):
                tensors.append(jagged.offsets())
        elif leaf is not None and not isinstance(leaf, str):
            dtype = torch.float64 if isinstance(leaf, float) else None
            tensors.append(torch.as_tensor(leaf, dtype=dtype))
    return tensors


def verify_program(
    program: Program,
    f: Source,
    *,
    inputs: Sequence[object] = (),
    target: str,
    nan_guards: bool,
    rtol: float | None = None,
    atol: float | None = None,
    runtime: str | os.PathLike[str] | None = None,
) -> Verification:
    original = None if program.eager is None else _Original(program.eager)
    leaves = pytree.tree_leaves(program.examples)
    sequences = [x.size(0) for x in leaves if isinstance(x, torch.Tensor) and x.is_nested]
    if sequences and not inputs:
        inputs = [program.examples]  # libjit2onnx cannot see into a jagged example.
    with contextlib.ExitStack() as scope:
        scope.enter_context(export_errors())
        scope.enter_context(torch.random.fork_rng(devices=[]))
        if original is not None:
            scope.callback(_original.reset, _original.set(original))
        path = scope.enter_context(_as_path(f))
        outcome, report, names, errors = torch.ops.jit2onnx._verify(
            program.module,
            program.examples,
            path,
            defaults=program.defaults,
            inputs=[_tensors(call, path) for call in inputs],
            sequences=sequences[0] if sequences else 0,
            has_original=original is not None,
            method=program.method,
            target=target,
            nan_guards=nan_guards,
            rtol=rtol,
            atol=atol,
            runtime=_installed_runtime() if runtime is None else os.fsencode(runtime),
        )
        if original is not None and original.interruption is not None:
            raise original.interruption
        if original is not None and outcome == "baked in":
            report += original.where_trace_differs(program.module)
    verification = Verification(outcome, dict(zip(names, errors, strict=True)), report)
    if outcome != "agrees":
        raise VerificationError(verification)
    return verification


def verify(
    model: Model,
    args: object,
    f: Source,
    *,
    kwargs: Mapping[str, Any] | None = None,
    inputs: Sequence[object] = (),
    input_names: Sequence[str] | None = None,
    method: str = "forward",
    target: Literal["onnxruntime", "onnx"] = "onnxruntime",
    nan_guards: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    runtime: str | os.PathLike[str] | None = None,
) -> Verification:
    """Runs `model` in PyTorch and the file `f` in ONNX Runtime, or raises VerificationError.

    `model`, `args` and `kwargs` are as they were for `export`. The inputs are `args`, and generated
    ones at several sizes of each axis that the file leaves free. An eager model is itself the
    reference, so whatever tracing baked in is found.

    `inputs` are calls to check in place of those, each a tuple with a tensor, array or number for
    each ONNX input. An element agrees within `atol + rtol * abs(expected)`; the defaults follow
    from the model's precision. `runtime` is the path of ONNX Runtime's shared library.
    """
    if isinstance(inputs, torch.Tensor | Mapping):
        raise ExportError("inputs must be a list of calls, such as [(x,), (y,)]")
    return verify_program(
        prepare(model, args, kwargs, method, input_names or ()),
        f,
        inputs=inputs,
        target=target,
        nan_guards=nan_guards,
        rtol=rtol,
        atol=atol,
        runtime=runtime,
    )
