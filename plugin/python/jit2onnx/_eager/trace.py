"""One trace of one call."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch.jit._fuser import optimized_execution

from .._axes import FreeSizes
from .._library import ExportError
from . import source
from .casts import add_hidden_casts
from .dependence import dependence_of
from .escapes import Escape, escapes_of
from .flat_call import NUMBER_DTYPES, as_tensor
from .functions import Functions
from .graphs import Graph, Value, insert, is_tensor
from .inventory import Inventory, Path, is_dense, restoring, storage_of, written_storages
from .model import EagerModel
from .modes import autocasting
from .patching import tracing_paused
from .reads import collect_reads, marking_reads
from .recorder import Recorder
from .repairs import first_without_operator, mend_dtype_views, mend_truth_values
from .skeleton import Skeleton, scope_of

_C: Any = torch._C


def _failure(error: Exception, graph: Graph | None) -> ExportError:
    reason = f"{type(error).__name__}: {error}"
    if "Cannot insert a Tensor that requires grad" in reason:
        reason = (
            "it uses a tensor that requires grad and is neither the model's nor traced, such as "
            "another module's weight or a result that autograd saved; register that module in the "
            "model, or detach the tensor"
        )
    line = source.place_of_error(error).user
    if "We don't have an op" in reason and (node := graph and first_without_operator(graph)):
        reason = f"TorchScript has no form of {node.kind()} for these arguments"
        line = source.place_of_node(node).user
    return ExportError(f"the model cannot be traced: {reason.strip()}{source.at(line)}")


class Trace:
    """Runs a borrowed model once, and undoes what that changes in it."""

    def __init__(
        self,
        model: EagerModel,
        inputs: Sequence[torch.Tensor],
        free: FreeSizes | None,
        apart: Collection[Path] = (),
        earlier: Trace | None = None,
    ) -> None:
        """Without `free`, what the escapes depend on stays a guess. Each attribute in `apart` is
        first given a tensor of its own, since the tracer tells values apart by their objects."""
        self.model, self._free, self._apart = model, free, apart
        self.recorder = Recorder()
        self.functions = Functions(model.inlines_functions, model.opset)
        self.escapes: list[Escape] = []
        #: Attributes that the call changed in a way that the trace does not hold.
        self.untraced: list[Path] = []
        #: Attributes that it changed, and that should have been in `apart`.
        self.entangled: list[Path] = []
        #: The trace's tensor constants that it wrote to.
        self.written_constants: list[torch.Tensor] = []
        self._earlier = earlier
        self._graph: Graph | None = None
        with restoring(model.module) as self._start:
            self._set_apart()
            self.skeleton = Skeleton(self._start)
            with model.exporting(), model.modes():
                self._record(model.copies(inputs))
        del self._start, self._earlier
        self._settle_escapes(free)

    @property
    def module(self) -> Any:
        return self.skeleton.root

    def again(self, inputs: Sequence[torch.Tensor]) -> Trace:
        """One to compare this with."""
        return Trace(self.model, inputs, None, self._apart, self)

    def redone(self, apart: Collection[Path]) -> Trace:
        """One to take the place of this."""
        return Trace(self.model, self.model.call.examples, self._free, {*self._apart, *apart}, self)

    def _set_apart(self) -> None:
        self._counters = []
        for path in self._apart:
            value = self._start.leaves[path]
            if type(value) in NUMBER_DTYPES:
                self._counters.append(path)
            self._start.assign(path, value.data if torch.is_tensor(value) else as_tensor(value))
        if self._apart:
            self._start = Inventory(self.model.module)

    def _record(self, inputs: tuple[torch.Tensor, ...]) -> None:
        try:
            self.skeleton.trace(self._call, inputs)
        except ExportError:
            raise
        except Exception as error:
            if not self.recorder.gradients or self.model.takes_gradients:
                raise _failure(error, self._graph) from error
        if self.recorder.gradients and not self.model.takes_gradients:
            raise NeedsGradients

    def _call(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        graph = self._graph = _C._get_tracing_state().graph()
        # The root, and then each part and tensor under it.
        self._values = {scope_of(()): next(graph.inputs())}
        for node in graph.findAllNodes("prim::TracedAttr", False):
            self._values[node.s("scope")] = node.output()
        numbers = [self._values[scope_of(path)] for path in self._counters]
        numbers += [_C._get_value_trace(inputs[index]) for index in self.model.call.numbers]
        self.recorder.numbers |= {value.unique() for value in numbers}

        with self.functions.watching(), self.recorder.recording(), marking_reads():
            results = self.model.call(*inputs, plain_numbers=False)
        assignments = self._assignments()
        with tracing_paused(), autocasting({}):
            collect_reads(graph, self.recorder)
            held = [c.values for c in self.recorder.conversions] + list(assignments.values())
            self.functions.replace(graph, held)
            mend_truth_values(graph)
            if self.recorder.has_autocast or self.model.autocast:
                add_hidden_casts(graph)
            for escape, value in escapes_of(graph, self.recorder):
                self.escapes.append(escape)
                graph.registerOutput(value)
            self._assign(graph, assignments)
            if written := written_storages():
                self._copy_literals(graph, written)
            # Last, as it removes values that the steps above may hold.
            mend_dtype_views(graph)
        del self._values
        self.recorder.conversions.clear()
        self.recorder.reassigned.clear()
        return results

    def _copy_literals(self, graph: Graph, written: set[int]) -> None:
        """A trace shares what `torch.tensor(...)` made between calls; the model makes it anew.

        Only a second trace can tell that from a global, which is the same tensor in both.
        """
        targets = [(value, x) for value, x in _constants(graph) if storage_of(x) in written]
        self.written_constants = [tensor for _, tensor in targets]
        if self._earlier is None:
            return
        lasting = set(map(storage_of, self._earlier.written_constants))
        storages = [storage_of(tensor) for tensor in self.written_constants]
        for (value, _), storage in zip(targets, storages, strict=True):
            # Copies of two views would no longer share their writes.
            if storage not in lasting and storages.count(storage) == 1:
                layout = graph.insertConstant(None)
                copy = insert(graph, "aten::clone", [value, layout], value.type())
                copy.node().moveAfter(value.node())
                layout.node().moveBefore(copy.node())
                value.replaceAllUsesAfterNodeWith(copy.node(), copy)

    def _assignments(self) -> dict[Path, list[Value]]:
        """The new value of each attribute that had a tensor, and was given another."""
        old, end = self._start.leaves, Inventory(self.model.module)
        reassigned = set(map(id, self.recorder.reassigned))
        changed = self._start.changes_in(end)
        changed += [path for path in self.skeleton.tensors if id(old[path]) in reassigned]
        assignments = {}
        for path in changed:
            new = end.leaves.get(path)
            if path in self._counters and isinstance(new, int | float):
                new = as_tensor(new)
            if not is_dense(old.get(path)) or not isinstance(new, torch.Tensor):
                self.untraced.append(path)
            elif new is not old[path] and sum(x is old[path] for x in old.values()) > 1:
                self.entangled.append(path)
            else:
                assignments[path] = [_C._get_value_trace(new.detach())]
        return assignments

    def _assign(self, graph: Graph, assignments: dict[Path, list[Value]]) -> None:
        """As a scripted module does, so that the conversion sees the state."""
        for path, (value,) in assignments.items():
            if self._values[scope_of(path)].uses():
                node = graph.create("prim::SetAttr", [self._values[scope_of(path[:-1])], value], 0)
                graph.insertNode(node.s_("name", path[-1]))
                node.copyMetadata(_maker_of(value))

    def _settle_escapes(self, free: FreeSizes | None) -> None:
        """They are the trace's first results up to here, so that it has kept what they need."""
        count = len(self.escapes)
        if count and free is not None:
            found = dependence_of(self.module, count, self.model, free) or []
            for index, depends in enumerate(found):
                self.escapes[index] = dataclasses.replace(self.escapes[index], depends=depends)
        for _ in range(count):
            self.module._get_method("forward").graph.eraseOutput(0)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Undoes what calls of the trace change, in itself and in the model that it shares with."""
        with restoring(self.model.module), torch.no_grad(), autocasting({}):
            # Neither a counter nor a constant is the model's.
            own = [*self.skeleton.tensors.values(), *self.written_constants]
            torch.ops.jit2onnx._watch(own)
            try:
                with optimized_execution(False):
                    yield
            finally:
                torch.ops.jit2onnx._undo()
                self.skeleton.reset()

    def run(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        results = self.module._get_method("forward")(*(x.detach().clone() for x in inputs))
        return [result.to("cpu", copy=True) for result in results]


class NeedsGradients(Exception):
    """The model differentiates, and was traced without gradients."""


def _maker_of(value: Value) -> Any:
    """The node that has the line of an assignment, which is the one before our own `detach`."""
    return value.node().inputsAt(0).node() if value.node().inputsSize() else value.node()


def _constants(graph: Graph) -> Iterator[tuple[Value, torch.Tensor]]:
    for node in graph.findAllNodes("prim::Constant"):
        if is_tensor(node.output()) and is_dense(tensor := node.output().toIValue()):
            yield node.output(), tensor
