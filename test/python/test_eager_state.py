"""An export leaves an eager model as it was, and loses none of its state silently."""

import copy
import types

import jit2onnx
import numpy as np
import pytest
import torch
from conftest import BATCH, Function, Holding, line_of
from torch import nn

pytestmark = pytest.mark.filterwarnings("error::jit2onnx.ExportWarning")
X = torch.arange(6.0).view(2, 3) - 2


class Adapted(nn.Linear):
    """Merges its adapter into its weight while it is in eval mode."""

    def __init__(self):
        super().__init__(3, 3)
        self.change, self.merged = nn.Parameter(torch.randn(3, 3)), False

    def train(self, mode=True):
        if self.merged == mode:
            self.weight.data += -self.change if mode else self.change
            self.merged = not mode
        return super().train(mode)

    def forward(self, x):
        return super().forward(x) + (0 if self.merged else x @ self.change.t())


def test_what_eval_does_is_exported_and_then_undone(convert):
    model = nn.Sequential(Adapted())
    before, address = copy.deepcopy(model.state_dict()), model[0].weight.data_ptr()
    exported = convert(model, X, verify=True)
    assert model.training and not model[0].merged
    assert model[0].weight.data_ptr() == address
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    exported.assert_agrees(model, X + 1)


def scribbles(self, x):
    self.total = self.total + x.sum(0)
    self.layer.bias.add_(1)
    self.layer.weight.data = self.layer.weight.data * 2
    self.log.append(x)
    self.notes.last, self.added = x, x
    self.calls += 1
    if x.size(0) == 1:
        raise ValueError("too few rows")
    return x * 2


@pytest.mark.parametrize("rows", [2, 1], ids=["exported", "failed"])
def test_what_forward_changes_is_undone(convert, rows):
    total, notes = torch.zeros(3), types.SimpleNamespace()
    model = Holding(scribbles, layer=nn.Linear(3, 3), log=[], notes=notes, calls=0)
    model.register_buffer("total", total)
    before, random = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    if rows == 1:
        with pytest.raises(jit2onnx.ExportError, match="too few rows"):
            convert(model, X[:1])
    else:
        convert(model, X, verify=True, state_as_inputs=True)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert model.total is total
    assert (model.log, vars(notes), model.calls, hasattr(model, "added")) == ([], {}, 0, False)
    assert torch.equal(torch.get_rng_state(), random)


def decays(self, x):
    self.state = 0.5 * self.state + x.mean(0)
    return x + self.state


def grows(self, x):
    self.state = torch.cat([self.state, x])
    return self.state.sum(0)


def accumulates(self, x):
    self.state += x.mean(0)
    return x * self.state


def assigns_data(self, x):
    self.state.data = self.state + x.mean(0)
    return x * self.state


def counts(self, x):
    before = self.state
    self.state += x.size(0)
    return x * before + self.state


def recurs(self, x):
    self.state = self.cell(x, self.state)
    return self.state[0]


def stateful():
    shared = torch.zeros(2, 3)
    return [
        (Holding(decays, state=torch.ones(3)), ["state"]),
        (Holding(grows, state=torch.zeros(0, 3)), ["state"]),
        (Holding(accumulates, state=torch.ones(3)), ["state"]),
        (Holding(assigns_data, state=torch.ones(3)), ["state"]),
        (Holding(counts, state=1), ["state"]),
        (Holding(recurs, state=(shared, shared), cell=nn.LSTMCell(3, 3)), ["state.0", "state.1"]),
    ]


@pytest.mark.parametrize(("model", "names"), stateful(), ids=lambda x: getattr(x, "name", ""))
def test_state_is_refused_or_passed_in_and_out(convert, model, names):
    with pytest.raises(jit2onnx.ExportError, match=rf"changes '{names[0]}'.*state_as_inputs"):
        convert(model, X)
    exported = convert(model, X, state_as_inputs=True, verify=True)
    assert sorted(exported.inputs[1:]) == names
    assert exported.outputs[1:] == [f"{name}.next" for name in exported.inputs[1:]]
    state = copy.deepcopy(model.state if isinstance(model.state, tuple) else [model.state])
    for x in torch.randn(3, 2, 3):
        got, *state = exported(x, *state)
        np.testing.assert_allclose(got, model(x).detach(), atol=1e-5)


def starts_empty(self, x):
    self.state = x if self.state is None else self.state + x
    return self.state


def remembers_all(self, x):
    self.state.append(x)
    return sum(self.state)


def takes_turns(self, x):
    self.state = not self.state
    return x if self.state else -x


def learns_from_first_batch(self, x):
    if not self.state:
        self.mean.copy_(x.mean(0))
        self.state.fill_(True)
    return x - self.mean


@pytest.mark.parametrize(
    ("forward", "state"),
    [
        (starts_empty, None),
        (remembers_all, []),
        (takes_turns, False),
        (learns_from_first_batch, torch.tensor(False)),
    ],
)
def test_state_that_no_trace_can_hold_is_refused(convert, forward, state):
    model = Holding(forward, state=state, mean=torch.zeros(3))
    with pytest.raises(jit2onnx.ExportError, match="the next call depends on it"):
        convert(model, torch.zeros(2, 3))


def test_branch_on_a_counter_is_told(convert):
    def warms_up(self, x):
        self.calls += 1
        return x if self.calls > 100 else x / 2

    with pytest.warns(jit2onnx.ExportWarning, match=line_of(warms_up, "100")):
        convert(Holding(warms_up, calls=0), X)


def test_write_to_a_global_is_state(convert):
    total = torch.zeros(3)
    with pytest.raises(jit2onnx.ExportError, match="changes a constant of the trace"):
        convert(Function(lambda x: total.add_(x.sum(0)) * 2), X)
    assert not total.any()


def test_caches_and_records_are_not_state(convert):
    def forward(self, x):
        if self.table is None:
            self.table = torch.arange(3.0).exp()
        self.calls += 1
        self.last = x * self.table
        return self.normed(self.last)

    with pytest.warns(FutureWarning):
        normed = nn.utils.weight_norm(nn.Linear(3, 3))
    model = Holding(forward, table=None, calls=0, last=torch.zeros(1), normed=normed)
    exported = convert(model, X, state_as_inputs=True, **BATCH)
    assert (exported.inputs, exported.outputs) == (["x"], ["output"])
    exported.assert_agrees(model, torch.randn(5, 3))
