"""The jit2onnx program."""

import os
import pty
import subprocess

import pytest
import torch
import torchvision
from torch import nn


def command(*args, **options):
    return subprocess.run(["jit2onnx", *args], capture_output=True, text=True, **options)


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 2)

    def forward(self, x):
        return self.layer(x) * torch.tensor([2.0, 3.0])


@pytest.fixture
def traced(tmp_path):
    path = tmp_path / "mon modèle.pt"
    torch.jit.trace(Scaled().eval(), torch.randn(3, 4)).save(path)
    return path


def test_traced_archive_needs_no_specs(traced, load):
    done = command(traced, "--output", "scores")
    assert (done.returncode, done.stdout) == (0, "")
    assert "--input 'x:float32[3,4]'" in done.stderr
    exported = load(traced.with_suffix(".onnx"))
    assert exported.outputs == ["scores"]
    exported.assert_agrees(torch.jit.load(traced), torch.randn(3, 4))


@pytest.mark.parametrize("how", ["trace", "script"])
def test_refusal_gives_the_source_line_and_no_stack(tmp_path, how):
    class Factor(nn.Module):
        def forward(self, x):
            return torch.geqrf(x)[0]

    compiled = (
        torch.jit.script(Factor()) if how == "script" else torch.jit.trace(Factor(), torch.eye(2))
    )
    compiled.save(tmp_path / "model.pt")
    done = command(tmp_path / "model.pt", "--input", "x:float32[2,2]")
    assert done.returncode == 1
    assert f"test_command.py:{Factor.forward.__code__.co_firstlineno + 1}" in done.stderr
    assert len(done.stderr.splitlines()) == 3
    assert os.listdir(tmp_path) == ["model.pt"]


def test_bad_usage(traced):
    for flags in (["--bogus"], ["--input", "x:float32"]):
        assert command(traced, *flags).returncode == 2


def test_help_version_and_operator_list():
    assert "--opset" in command("--help").stdout
    assert command("--version").stdout.startswith("jit2onnx 0.")
    listed = command("--list-ops").stdout.splitlines()
    assert {"aten::add\t9-25", "torchvision::nms\t10-25"} <= set(listed)
    assert not [line for line in listed if "9-8" in line], "an operator is registered twice"


def test_progress_shows_on_a_terminal_once_work_is_slow(traced, tmp_path):
    pipe = tmp_path / "pipe.onnx"
    os.mkfifo(pipe)  # The program waits for a reader, for as long as the test needs.
    terminal, theirs = pty.openpty()
    with subprocess.Popen(["jit2onnx", traced, "-o", pipe], stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b" s)" not in shown:
            shown += os.read(terminal, 100)
        assert pipe.read_bytes()
    os.close(terminal)
    assert process.returncode == 0
    assert b"jit2onnx: " in shown


class Detect(nn.Module):
    def forward(self, image, boxes, scores):
        kept = boxes[torchvision.ops.nms(boxes, scores, 0.3)]
        align = torchvision.ops.roi_align
        return (
            kept,
            align(image, [kept], [2, 3], 0.5, 2),
            align(image, [kept], [2, 2], aligned=True),
        )


class Deforms(nn.Module):
    def __init__(self, masked):
        super().__init__()
        window = {"kernel_size": (3, 2), "stride": (2, 1), "padding": (1, 2), "dilation": (1, 2)}
        self.masked = masked
        self.moves = nn.Conv2d(6, 3 * 6 * 3, **window)
        self.conv = torchvision.ops.DeformConv2d(6, 4, groups=2, **window)

    def forward(self, x):
        offset, mask = self.moves(x).split([36, 18], 1)
        return self.conv(x, offset * 4, mask if self.masked else None)


@pytest.mark.parametrize(("masked", "opset"), [(False, "11"), (True, "18")])
def test_deformable_convolution(tmp_path, load, masked, opset):
    model = Deforms(masked).eval()
    torch.jit.script(model).save(tmp_path / "model.pt")
    done = command(tmp_path / "model.pt", "--input=x:float32[n,6,h,w]", "--opset", opset)
    assert done.returncode == 0, done.stderr
    for shape in [(2, 6, 7, 5), (1, 6, 1, 1)]:
        load(tmp_path / "model.onnx").assert_agrees(model, torch.randn(shape))


def test_torchvision_operators_without_their_library(tmp_path, load):
    torch.jit.script(Detect().eval()).save(tmp_path / "model.pt")
    specs = ["image:float32[1,2,h,w]", "boxes:float32[n,4]", "scores:float32[n]"]
    assert command(tmp_path / "model.pt", *(f"--input={spec}" for spec in specs)).returncode == 0
    corners = torch.rand(30, 2) * 12
    boxes = torch.cat([corners, corners + torch.rand(30, 2) * 9], 1)
    load(tmp_path / "model.onnx").assert_agrees(
        Detect(), torch.randn(1, 2, 16, 20), boxes, torch.randn(30)
    )
