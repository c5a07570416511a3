"""The command's --inspect, --json and --dump."""

import json
import subprocess

import pytest
import torch
from torch import Tensor, nn


def command(*args):
    return subprocess.run(["jit2onnx", *args], capture_output=True, text=True)


def inspected(*args):
    done = command(*args, "--inspect", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


class Plain(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 4), nn.ReLU())
        self.layers[2].weight = self.layers[0].weight
        self.register_buffer("counts", torch.ones(2, dtype=torch.int64))

    def forward(self, x, scale: float = 2.0):
        return self.layers(x).view(x.size(0), -1) * scale

    @torch.jit.export
    def spectrum(self, xs: list[Tensor], label: str = 'a "b"'):
        return torch.linalg.eigvals(xs[0]).abs() + torch.linalg.eigvals(xs[1]).abs()


class Dynamic(nn.Module):
    def forward(self, x):
        rows = []
        for i in range(x.size(0)):
            rows.append(x[i].nonzero())
        return rows


def test_scripted_archive_without_specs(archive):
    path = archive(torch.jit.script(Plain().eval()))
    found = inspected(path)
    arguments = {method["name"]: method["arguments"] for method in found["methods"]}
    assert arguments.pop("spectrum")[1]["default"] == 'a "b"'
    assert arguments.pop("forward") == [
        {"name": "x", "type": "Tensor", "default": None},
        {"name": "scale", "type": "float", "default": "2."},
    ]
    assert not arguments
    assert {weight["name"]: weight["shape"] for weight in found["weights"]} == {
        "counts": [2],
        "layers.0.weight": [4, 4],
        "layers.0.bias": [4],
        "layers.2.bias": [4],
    }
    assert found["weight_bytes"] == 16 + 4 * 24
    assert (found["operators"]["aten::linear"], found["operators"]["aten::relu"]) == (2, 2)
    assert (found["needs_specs"], found["unsupported"]) == (["x"], [])
    assert found["converts"] is found["lowest_opset"] is found["portability"] is None

    text = command(path, "--inspect", "--method", "spectrum").stdout
    assert "forward(x: Tensor, scale: float = 2.) -> Tensor" in text
    assert "layers.0.weight: float32[4, 4]" in text
    assert "aten::linalg_eigvals (2 places)" in text
    assert "for each of: xs" in text
    assert not path.with_suffix(".onnx").exists()


class WithoutRules(torch.nn.Module):
    def forward(self, x):
        (doubled,) = torch._foreach_mul([x], 2.0)
        return torch._add_relu(torch.sparse.mm(x.to_sparse(), doubled), x)


def test_operators_that_convert_with_no_rule_are_not_called_unsupported(archive):
    path = archive(torch.jit.script(WithoutRules().eval()))
    assert inspected(path)["unsupported"] == []
    assert inspected(path, "--input", "x:float32[3,3]")["converts"]


def test_unsupported_operators_come_with_their_lines(archive):
    specs = ["--input", "xs.0:float[3,3]", "--input", "xs.1:float[3,3]"]
    found = inspected(archive(torch.jit.script(Plain().eval())), "--method", "spectrum", *specs)
    assert (found["converts"], found["lowest_opset"]) == (False, None)
    [problem] = found["unsupported"]
    assert (problem["operator"], problem["count"]) == ("aten::linalg_eigvals", 2)
    assert "test_inspect.py:" in problem["source"]


def test_frozen_trace_needs_no_specs_and_free_sizes_are_not_data_dependent(archive):
    model = nn.Sequential(nn.Conv1d(2, 3, 1), nn.Flatten()).eval()
    assert inspected(archive(torch.jit.trace(model, torch.ones(1, 2, 5))))["inputs"] == [
        "input:float32[1,2,5]"
    ]
    frozen = archive(torch.jit.freeze(torch.jit.script(model)))
    found = inspected(frozen, "--input", "x:float[n,2,t]")
    assert (found["converts"], found["lowest_opset"], found["portability"]) == (True, 9, {})
    assert found["onnx_operators"]["Conv"] == 1
    assert sorted(weight["shape"] for weight in found["weights"]) == [[3], [3, 2, 1]]


def test_lowest_opset_and_constructs_that_runtimes_lack(archive):
    start = [archive(torch.jit.script(Dynamic().eval())), "--input", "x:float[n,4]"]
    found = inspected(*start, "--opset", "9")
    assert found["converts"] is False
    assert "opset" in found["unsupported"][0]["reason"]
    assert set(found["portability"]) == {"sequences", "loops", "data-dependent shapes"}
    assert found["portability"]["data-dependent shapes"] == {"NonZero": 1}
    lowest = found["lowest_opset"]
    assert command(*start, "--opset", str(lowest)).returncode == 0
    assert command(*start, "--opset", str(lowest - 1)).returncode == 1
    text = command(*start, "--inspect").stdout
    assert f"lowest opset: {lowest}\n" in text
    assert "  loops: 1 Loop\n" in text


def test_dump_writes_a_numbered_file_for_each_stage(archive, tmp_path):
    model = nn.Sequential(nn.Conv1d(2, 3, 1), nn.BatchNorm1d(3)).eval()
    path, folder = archive(torch.jit.trace(model, torch.ones(1, 2, 5))), tmp_path / "a" / "b"
    assert command(path, "--dump", folder).returncode == 0
    stages = {file.name: file.read_text() for file in folder.iterdir()}
    assert sorted(stages) == ["1-torchscript.txt", "2-lowered.txt", "3-cleaned.txt"]
    assert "aten::batch_norm" in stages["1-torchscript.txt"]
    assert "onnx::BatchNormalization" in stages["2-lowered.txt"]
    assert "onnx::BatchNormalization" not in stages["3-cleaned.txt"]
    done = command(path, "--dump", path / "inside")
    assert (done.returncode, "cannot make the folder" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    "flags", [["--json"], ["--inspect", "--verify"], ["--rtol", "1"], ["--custom-opset", "mine=x"]]
)
def test_flags_that_do_not_fit_are_bad_usage(flags):
    done = command("model.pt", *flags)
    assert (done.returncode, flags[0] in done.stderr) == (2, True)
