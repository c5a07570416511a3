"""State that starts as a placeholder, and what the user can say and learn of state."""

import json
import subprocess

import numpy as np
import pytest
import torch
from torch import Tensor, nn

SPECS = ["x:float32[batch,8]", "rate=16000"]


class Detector(nn.Module):
    """As voice detectors are: it starts afresh whenever the batch size changes."""

    def __init__(self):
        super().__init__()
        self.conv, self.cell = nn.Conv1d(1, 3, 10), nn.LSTMCell(3, 4)
        self.state, self.context, self.last_batch = torch.zeros(0), torch.zeros(0), 0

    def reset(self):
        self.state, self.context, self.last_batch = torch.zeros(0), torch.zeros(0), 0

    def forward(self, x: Tensor, rate: int):
        if rate != 16000:
            raise ValueError("only one rate is supported")
        if x.dim() == 1:
            x = x.unsqueeze(0)
        if self.last_batch and self.last_batch != x.size(0):
            self.reset()
        if not len(self.context):
            self.context = torch.zeros(x.size(0), 2)
        x = torch.cat([self.context.to(x.device), x], 1)
        features = self.conv(x.unsqueeze(1))[..., 0]
        if len(self.state):
            h, c = self.cell(features, (self.state[0], self.state[1]))
        else:
            h, c = self.cell(features)
        self.state, self.context, self.last_batch = torch.stack([h, c]), x[:, -2:], x.size(0)
        return h


@pytest.fixture
def export(archive):
    def run(module, *specs, flags=("--verify",)):
        path = archive(torch.jit.script(module.eval()))
        arguments = ["jit2onnx", path, "--state-as-inputs", *flags, *(f"-i{s}" for s in specs)]
        done = subprocess.run(arguments, capture_output=True, text=True)
        return done, path.with_suffix(".onnx")

    return run


def starting_values(exported):
    (text,) = (p.value for p in exported.proto.metadata_props if p.key == "jit2onnx.state")
    return {
        name: np.full(entry["shape"], entry["fill"], entry["dtype"])
        if "fill" in entry
        else np.array(entry["values"], entry["dtype"]).reshape(entry["shape"])
        for name, entry in json.loads(text).items()
    }


def assert_streams(exported, module, inputs, *fixed):
    state = starting_values(exported)
    for x in inputs:
        results = exported.session.run(None, {"x": x.numpy(), **state})
        np.testing.assert_allclose(results[0], module(x, *fixed).detach(), atol=1e-5, strict=True)
        state = {name: results[exported.outputs.index(f"{name}.next")] for name in state}


def shapes(exported):
    return {value.name: value.shape for value in exported.session.get_inputs()}


def test_placeholder_takes_its_rank_and_is_reset_with_the_batch_size(export, load):
    module = Detector()
    done, path = export(module, *SPECS)
    assert done.returncode == 0, done.stdout + done.stderr
    exported = load(path)
    assert shapes(exported)["state"][::2] == [2, 4]
    assert shapes(exported)["context"][1] == 2
    assert_streams(exported, module, [torch.randn(n, 8) for n in (1, 1, 1, 3, 3, 2, 2)], 16000)


class Growing(nn.Module):
    def __init__(self):
        super().__init__()
        self.rows, self.gain = torch.zeros(0), torch.tensor([1.0, -2.0, float("inf")])

    def forward(self, x):
        self.rows = torch.cat([self.rows, x])
        self.gain = self.gain.roll(1)
        total = self.rows.sum(0) * self.gain.clamp(max=3)
        if self.rows.size(0) > 4:
            self.rows = torch.zeros(0)
        return total


def test_state_may_become_a_placeholder_again(export, load):
    module = Growing()
    done, path = export(module, "x:float32[n,3]")
    assert done.returncode == 0, done.stdout + done.stderr
    assert_streams(load(path), module, [torch.randn(n, 3) for n in (2, 2, 2, 1, 5, 1)])


class Summing(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.register_buffer("total", torch.randn(size))

    def forward(self, x):
        return self.total.add_(x) * 2


def test_buffer_has_its_starting_values_unless_they_are_too_many(export, load):
    module = Summing(3)
    _, path = export(module, "x:float32[1]", flags=["--weights=unfolded"])
    assert_streams(load(path), module, torch.randn(3, 1))
    done, path = export(Summing(300_000), "x:float32[1]", flags=())
    assert "does not list the starting values of 'total'" in done.stderr
    assert path.stat().st_size < 1000


def test_spec_gives_a_states_shape(export, load):
    module = Detector()
    done, path = export(module, *SPECS, "state:float32[2,batch,4]", "context:float32[rows,2]")
    assert done.returncode == 0, done.stdout + done.stderr
    exported = load(path)
    assert (shapes(exported)["state"], shapes(exported)["context"]) == (
        [2, "batch", 4],
        ["rows", 2],
    )
    assert_streams(exported, module, torch.randn(3, 2, 8), 16000)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("state:float32[2,batch,5]", "which can be float32[2,?,4]"),
        ("state:int64[2,batch,4]", "does not fit that state"),
        ("conv.bias:float32[3]", "neither an argument nor"),
    ],
)
def test_spec_that_does_not_fit_the_state(export, spec, words):
    done, _ = export(Detector(), *SPECS, spec, flags=())
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


class Broadcasting(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = torch.zeros(3)

    def forward(self, x):
        self.total = self.total + x
        return self.total


class Alternating(nn.Module):
    def __init__(self):
        super().__init__()
        self.used = False

    def forward(self, x):
        y = x.expand(2, 5) if self.used else x
        self.used = True
        return y


@pytest.mark.parametrize(
    ("module", "words"),
    [(Broadcasting(), "changes the rank of 'total'"), (Alternating(), "an earlier call may leave")],
)
def test_specs_are_not_blamed_for_state(export, module, words):
    done, _ = export(module, "x:float32[2,3]", flags=())
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
    assert "input specs" not in done.stderr
