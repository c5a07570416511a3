"""Archives that the user did not make: finding their inputs, their parts and their labels."""

import io
import shlex
import subprocess

import jit2onnx
import onnx
import pytest
import torch
from torch import Tensor, nn
from torch.utils import mkldnn


def command(*args):
    return subprocess.run(["jit2onnx", *args], capture_output=True, text=True)


def metadata(path):
    return {entry.key: entry.value for entry in onnx.load(path).metadata_props}


class Many(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv2d(6, 4, 3, groups=2), nn.ReLU())
        self.table, self.rnn = nn.Embedding(9, 4), nn.GRU(5, 4)
        self.head = nn.Linear(7, 2).double()

    def forward(self, image, pair: tuple[Tensor, Tensor], more: dict[str, Tensor], mode: str):
        ids, steps = pair
        y = self.encoder((image.permute(0, 3, 1, 2) / 255).contiguous()).mean()
        y = y + self.table(ids).sum() + self.rnn(steps.transpose(0, 1))[0].sum()
        return y + self.head(more["rows"]).sum() if mode == "all" else y


def test_scripted_archive_gets_a_command_that_works(archive):
    path = archive(torch.jit.script(Many().eval()))
    done = command(path, "--opset", "17")
    assert done.returncode == 2
    words = shlex.split(done.stderr.partition("start from: ")[2])
    assert words[:4] == ["jit2onnx", str(path), "--opset", "17"]
    assert words[5::2] == [
        "image:float32[batch,height,width,6]",
        "pair.0:int64[batch,length]",
        "pair.1:float32[batch,pair.1_length,5]",
        "more.rows:float64[batch,7]",
        "mode=all",
    ]
    assert command(*words[1:]).returncode == 0


class Counting(nn.Linear):
    def __init__(self):
        super().__init__(3, 2)
        self.calls = 0

    def forward(self, x, scale: float):
        self.calls += 1
        return nn.functional.linear(x, self.weight) * self.calls * scale


def test_that_command_passes_state_if_it_must(archive):
    done = command(archive(torch.jit.script(Counting().eval())))
    assert done.stderr.endswith("'x:float32[batch,3]' --input scale:float --state-as-inputs\n")


@pytest.mark.parametrize("traced", [False, True])
def test_spec_without_a_dtype_takes_the_models(archive, load, traced):
    module, ids = nn.Embedding(9, 4).eval(), torch.randint(9, (2, 5))
    path = archive(torch.jit.trace(module, ids) if traced else torch.jit.script(module))
    assert command(path, "-i", "ids:2x5").returncode == 0
    load(path.with_suffix(".onnx")).assert_agrees(module, ids)


@pytest.mark.parametrize("method", ["encoder.forward", "encoder", "encoder.0"])
def test_method_of_a_submodule(archive, load, convert, method):
    module, x = torch.jit.script(Many().eval()), torch.randn(2, 6, 5, 5)
    part = dict(module.named_modules())[method.removesuffix(".forward")]
    path = archive(module)
    done = command(path, "--method", method, "-i", "x:float32[n,6,5,5]", "--verify")
    assert done.returncode == 0, done.stdout + done.stderr
    load(path.with_suffix(".onnx")).assert_agrees(part, x)
    convert(module, x, method=method, verify=True).assert_agrees(part, x)


def test_unknown_method_lists_what_there_is(archive):
    done = command(archive(torch.jit.script(Many().eval())), "--method", "encoder.run")
    assert done.returncode == 2
    assert "'encoder' has no method 'run'; it has: " in done.stderr
    assert "encoder.0, encoder.1" in done.stderr


class Unfinished(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        raise NotImplementedError("call encode")


def test_specs_are_not_blamed_for_a_model_that_always_raises(archive):
    done = command(archive(torch.jit.script(Unfinished().eval())), "-i", "x:float32[2]")
    assert "whatever its inputs: call encode" in done.stderr
    assert "input specs" not in done.stderr


def test_file_records_its_options_and_the_users_entries(tmp_path):
    path, extra = tmp_path / "model.pt", {"labels.txt": "cat\nchien ü", "logo.png": b"\x89PNG\xff"}
    torch.jit.script(Counting().eval()).save(path, _extra_files=extra)
    flags = ["--opset=17", "--state-as-inputs", "--weights=unfolded", "--extra-files"]
    done = command(path, "-ix:1x3", "-iscale=0.5", *flags, "--metadata", "note=a=b c")
    assert done.returncode == 0
    assert "'logo.png' is not UTF-8" in done.stderr
    assert metadata(path.with_suffix(".onnx")) == {
        "jit2onnx.options": "--input scale=0.5 --opset 17 --state-as-inputs --weights unfolded",
        "jit2onnx.state": '{"calls":{"dtype":"int64","shape":[],"fill":0}}',
        "labels.txt": "cat\nchien ü",
        "note": "a=b c",
    }


def test_metadata_from_python(tmp_path):
    def export(entries):
        jit2onnx.export(nn.ReLU(), torch.ones(2), tmp_path / "model.onnx", metadata=entries)

    export({"a=b": "ü"})
    assert metadata(tmp_path / "model.onnx") == {"a=b": "ü"}
    for entries, words in [({"jit2onnx.state": ""}, "choose another"), ({"n": 1}, "strings")]:
        with pytest.raises(jit2onnx.ExportError, match=words):
            export(entries)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(2, 4, 3, 2, 1), nn.BatchNorm2d(4), nn.ReLU6())
        self.side = nn.Sequential(nn.Conv2d(4, 4, 1, groups=2), nn.Hardswish())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(4, 4, 1), nn.Hardsigmoid())

    def forward(self, x):
        y = self.stem(x)
        return (self.gate(y) * self.side(y) * 3.0 + y).relu().flatten(1), y


def test_optimized_for_inference(convert):
    module, x = Residual().eval(), torch.randn(2, 2, 7, 7) * 9
    optimized = torch.jit.optimize_for_inference(torch.jit.script(module))
    assert "prim::mkldnn_convolution" in str(optimized.graph)
    convert(optimized, x).assert_agrees(module, x)


def test_layers_that_were_moved_to_mkldnn(convert):
    module, x = nn.Sequential(nn.Conv2d(2, 4, 3, 2, 1)).eval(), torch.randn(2, 2, 7, 7)
    saved = io.BytesIO()
    torch.jit.save(torch.jit.trace(mkldnn.to_mkldnn(module), x), saved)
    convert(torch.jit.load(io.BytesIO(saved.getvalue())), x).assert_agrees(module, x)
