"""Parts of TorchScript that need Python's front end: classes, enums, modules, state and layers."""

import enum
from typing import NamedTuple

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import jit2onnx

ROWS = {"input_names": ["x"], "dynamic_axes": {"x": [0]}}


class Mode(enum.Enum):
    DOUBLE = 1
    NEGATE = 2


class Stats(NamedTuple):
    total: Tensor
    rows: int


@torch.jit.script
class Accumulator:
    def __init__(self, start: Tensor):
        self.total = start
        self.count = 0

    def add(self, row: Tensor) -> None:
        self.total = self.total + row
        self.count += 1


@torch.jit.interface
class Layer(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


def helper(x: Tensor) -> Tensor:
    return x.sin()


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        self.experts = nn.ModuleList([nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4)])
        self.heads = nn.ModuleDict({"a": nn.ReLU(), "b": nn.Linear(4, 4)})
        self.mode = Mode.NEGATE

    def forward(
        self, x: Tensor, k: int, extra: dict[str, Tensor], head: str = "b", gain: float = 2.0
    ):
        expert: Layer = self.experts[k]
        chosen: Layer = self.heads[head]
        mode = self.mode if k > 0 else Mode.DOUBLE
        y = chosen.forward(expert.forward(x)) + extra["bias"]
        y = -y if mode == Mode.NEGATE else y * gain
        sums = Accumulator(y[0] * 0)
        for row in y:
            if bool(row.sum() > 0):
                sums.add(row)
        with torch.no_grad():
            y = torch.jit.wait(torch.jit.fork(helper, y))
        return {"y": y}, Stats(sums.total, sums.count), mode.value


@pytest.mark.parametrize("reload", [False, True])
def test_classes_enums_interfaces_and_containers(convert, reload, tmp_path):
    module, extra = torch.jit.script(Everything().eval()), {"bias": torch.randn(4)}
    if reload:
        module.save(tmp_path / "model.pt")
        module = torch.jit.load(tmp_path / "model.pt")
    exported = convert(module, torch.randn(2, 4), 0, extra, **ROWS)
    assert exported.inputs == ["x", "k", "extra.bias"]
    for k in (0, 1, 2):
        exported.assert_agrees(module, torch.randn(5, 4), k, extra)


class Streaming(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("history", torch.zeros(0, 4))
        self.calls = 0

    def forward(self, x):
        self.history = torch.cat([self.history, x])
        self.calls += 1
        return self.history.sum(0) / self.calls


def test_state_is_refused_or_passed_in_and_out(convert):
    module = torch.jit.script(Streaming().eval())
    with pytest.raises(jit2onnx.ExportError, match="'history'"):
        convert(module, torch.ones(1, 4))
    exported = convert(module, torch.ones(1, 4), state_as_inputs=True, **ROWS)
    assert exported.inputs == ["x", "history", "calls"]
    assert exported.outputs == ["output", "history.next", "calls.next"]
    assert module.calls == 0
    state = [np.zeros((0, 4), np.float32), np.array(0)]
    for rows in (2, 1, 3):
        x = torch.randn(rows, 4)
        y, *state = exported(x, *state)
        np.testing.assert_allclose(y, module(x), rtol=1e-4, atol=1e-6)


class Lazy(nn.Module):
    kept: Tensor | None

    def __init__(self, keeps_data):
        super().__init__()
        self.kept, self.keeps_data = None, keeps_data

    def forward(self, x):
        kept = self.kept
        if kept is None:
            kept = x.clone() if self.keeps_data else torch.arange(x.size(0))
            self.kept = kept
        return x - kept


def test_cache_of_sizes_converts_but_remembered_data_does_not(convert):
    with pytest.warns(jit2onnx.ExportWarning, match="'kept'"):
        exported = convert(torch.jit.script(Lazy(False).eval()), torch.ones(2), **ROWS)
    exported.assert_agrees(Lazy(False), torch.randn(5))
    with pytest.raises(jit2onnx.ExportError, match="'kept'"):
        convert(torch.jit.script(Lazy(True).eval()), torch.ones(2))


def test_scripted_training_mode_is_exported_as_eval(convert):
    module = torch.jit.script(nn.Sequential(nn.BatchNorm1d(4), nn.Dropout()))
    with pytest.warns(jit2onnx.ExportWarning, match="training mode"):
        exported = convert(module, torch.randn(3, 4))
    assert module.training
    exported.assert_agrees(module.eval(), torch.randn(3, 4))


def test_trace_in_training_mode_says_how_to_trace_again(convert):
    norm = torch.jit.trace(nn.BatchNorm1d(4), torch.randn(3, 4), check_trace=False)
    with pytest.warns(jit2onnx.ExportWarning, match="trace it again"):
        convert(norm, torch.randn(3, 4)).assert_agrees(norm, torch.randn(3, 4))
    dropout = torch.jit.trace(nn.Dropout(0.25), torch.ones(4000), check_trace=False)
    with pytest.warns(jit2onnx.ExportWarning, match="trace it again"):
        (y,) = convert(dropout, torch.ones(4000))(torch.ones(4000))
    assert (y == 0).mean() == pytest.approx(0.25, abs=0.05)
    assert y.mean() == pytest.approx(1, abs=0.06)


class Plain(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, lengths):
        return self.layer(x)


class Packed(Plain):
    def forward(self, x, lengths):
        y, state = self.layer(nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False))
        return nn.utils.rnn.pad_packed_sequence(y, padding_value=-7.0), state


LAYERS = {
    "lstm": lambda: nn.LSTM(3, 5, 2, bidirectional=True),
    "projected": lambda: nn.LSTM(3, 5, 2, bidirectional=True, proj_size=2),
    "gru": lambda: nn.GRU(3, 5, 2, bidirectional=True, bias=False),
    "double": lambda: nn.GRU(3, 5, dtype=torch.float64),
    "tanh": lambda: nn.RNN(3, 5, 3, batch_first=True),
    "relu": lambda: nn.RNN(3, 5, nonlinearity="relu", bidirectional=True),
}


@pytest.mark.parametrize("how", ["script", "trace"])
@pytest.mark.parametrize("wrapper", [Plain, Packed])
@pytest.mark.parametrize("name", LAYERS)
def test_recurrent_layers(convert, name, wrapper, how):
    module = wrapper(LAYERS[name]()).eval()
    dtype = module.layer.weight_ih_l0.dtype
    example = torch.randn(4, 2, 3, dtype=dtype), torch.tensor([3, 4])
    compiled = torch.jit.script(module) if how == "script" else torch.jit.trace(module, example)
    axes = {"x": {0: "time", 1: "batch"}, "lengths": {0: "batch"}}
    exported = convert(compiled, *example, input_names=["x", "lengths"], dynamic_axes=axes)
    exported.assert_agrees(module, torch.randn(7, 3, 3, dtype=dtype), torch.tensor([2, 6, 5]))
