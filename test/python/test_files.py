"""Archives as users bring them, and files that are not archives at all."""

import io
import json
import os
import pathlib
import pickle
import re
import resource
import shutil
import struct
import subprocess
import zipfile

import numpy as np
import pytest
import torch
from torch import nn

OLD_ARCHIVES = sorted(pathlib.Path(__file__).with_name("archives").glob("*/*.pt"))
IMAGE = "x:float32[n,3,8,8]"
EARLIER_OUTPUT = b"an earlier model"


def command(*args, **options):
    return subprocess.run(["jit2onnx", *args], capture_output=True, text=True, **options)


class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3)
        self.norm = nn.BatchNorm2d(4)
        self.head = nn.Linear(4, 2)
        self.norm.running_mean.normal_()

    def forward(self, x):
        return self.head(self.norm(self.conv(x)).relu().mean([2, 3])) * torch.tensor([2.0, 3.0])


def images(count=2):
    return torch.randn(count, 3, 8, 8)


def compiled(how, module, *example):
    module.eval()
    return (
        torch.jit.script(module)
        if how == "script"
        else torch.jit.trace(module, example, check_trace=False)
    )


def saved(module):
    buffer = io.BytesIO()
    torch.jit.save(module, buffer)
    return buffer.getvalue()


def repacked(archive, change=lambda name, data: data, compression=zipfile.ZIP_STORED):
    """A sound zip file, whose records have been through `change`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)), compression)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def small():
    return saved(compiled("trace", Small(), images()))


@pytest.fixture
def converted(tmp_path, load):
    def run(archive, *specs, flags=()):
        (tmp_path / "model.pt").write_bytes(archive)
        done = command(tmp_path / "model.pt", *(f"--input={spec}" for spec in specs), *flags)
        assert done.returncode == 0, done.stderr
        return load(tmp_path / "model.onnx")

    return run


@pytest.fixture
def rejected(tmp_path):
    """Gives the one line that the command prints, having checked that it changed no file."""

    def run(archive, *flags, status=1, **options):
        files = {"model.pt": archive, "model.onnx": EARLIER_OUTPUT}
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        done = command("model.pt", *flags, cwd=tmp_path, **options)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files
        (line,) = done.stderr.splitlines()
        return line

    return run


# What converts


def as_if_from_gpu(name, data):
    def pickled(text):
        return pickle.BINUNICODE + struct.pack("<I", len(text)) + text

    if name.endswith(".pkl"):
        return data.replace(pickled(b"cpu"), pickled(b"cuda:0"))
    if name.endswith(".py"):
        return data.replace(b'"cpu"', b'"cuda:0"').replace(b"torch.cpu(", b"torch.cuda(")
    return data


class NamesDevices(Small):
    def __init__(self):
        super().__init__()
        self.device = torch.device("cpu")

    def forward(self, x):
        x = x.cpu().to(self.device, non_blocking=True)
        y = self.head(self.norm(self.conv(x)).mean([2, 3])).to("cpu", torch.float32)
        y = y + torch.arange(2, device="cpu") + torch.tensor([2.0, 3.0], device=self.device)
        y = y * torch.ones(x.size(0), 1, device=torch.device("cpu")) + y.new_ones(2, device="cpu")
        return y.to(self.head.weight.device) if x.is_cuda else y.to(x.device)


@pytest.mark.parametrize("how", ["trace", "script", "freeze"])
def test_saved_on_a_gpu(converted, how):
    model = NamesDevices()
    module = compiled("trace" if how == "trace" else "script", model, images())
    archive = repacked(
        saved(torch.jit.freeze(module) if how == "freeze" else module), as_if_from_gpu
    )
    with pytest.raises((RuntimeError, NotImplementedError), match=r"CUDA|NVIDIA"):
        torch.jit.load(io.BytesIO(archive))(images())
    specs = [] if how == "trace" else [IMAGE]
    converted(archive, *specs, flags=["--verify"]).assert_agrees(model, images())


@pytest.mark.parametrize("how", ["trace", "script"])
def test_frozen(converted, how):
    model = Small()
    archive = saved(torch.jit.freeze(compiled(how, model, images())))
    converted(archive, IMAGE).assert_agrees(model, images(5))


def test_optimized_for_inference(converted, rejected):
    dense = nn.Sequential(nn.Linear(8, 3), nn.ReLU(), nn.Linear(3, 2))
    archive = saved(torch.jit.optimize_for_inference(compiled("script", dense)))
    converted(archive, IMAGE).assert_agrees(dense, images())
    # PyTorch cannot load what it saves once a convolution has gone to MKLDNN.
    archive = saved(torch.jit.optimize_for_inference(compiled("script", Small())))
    assert "before torch.jit.optimize_for_inference" in rejected(archive)


def test_saved_for_the_lite_interpreter(converted):
    module = compiled("script", Small())
    converted(module._save_to_buffer_for_lite_interpreter(), IMAGE).assert_agrees(module, images())


def test_channels_last(converted):
    model = Small().to(memory_format=torch.channels_last)
    assert not model.conv.weight.is_contiguous()
    example = images().to(memory_format=torch.channels_last)
    converted(saved(compiled("trace", model, example))).assert_agrees(model, images())


class Mixed(nn.Module):
    """Common layers in a narrow dtype. It takes and gives float32, as NumPy has no bfloat16."""

    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(
            nn.Conv2d(3, 4, 3, padding=1),
            nn.BatchNorm2d(4),
            nn.SiLU(),
            nn.MaxPool2d(2),
            nn.Upsample(scale_factor=2.0),
            nn.GroupNorm(2, 4),
            nn.ConvTranspose2d(4, 4, 1),
            nn.ReLU6(),
            nn.AdaptiveAvgPool2d(2),
            nn.Flatten(2),
        )
        self.places = nn.Embedding(4, 4)
        self.encoder = nn.TransformerEncoderLayer(4, 2, 8, activation="gelu", batch_first=True)
        self.lstm = nn.LSTM(4, 4, batch_first=True)

    def forward(self, x):
        tokens = self.image(x.to(self.places.weight.dtype)) + self.places(torch.arange(4))
        steps = self.lstm(self.encoder(tokens))[0]
        return torch.cat([steps[:, -1].softmax(1), tokens.amax(1).tanh()], 1).float()


@pytest.mark.parametrize("how", ["trace", "script"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_weights(converted, how, dtype):
    model = Mixed().to(dtype)
    exported = converted(saved(compiled(how, model, images())), IMAGE)
    x = images(3)
    np.testing.assert_allclose(exported(x)[0], model(x).detach(), atol=8 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("path", OLD_ARCHIVES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_older_pytorch_keeps_its_meaning(converted, path):
    def array(record):
        return np.array(record["values"], record["dtype"].removeprefix("torch."))

    then = json.loads(path.with_suffix(".json").read_text())
    x = array(then["input"])
    exported = converted(path.read_bytes(), f"x:float32{['n', *x.shape[1:]]}".replace("'", ""))
    for got, want in zip(exported(x), then["outputs"], strict=True):
        np.testing.assert_allclose(got, array(want), rtol=1e-4, atol=1e-5, strict=True)


def test_repacked_by_a_zip_tool(converted, small):
    plain = converted(small, IMAGE).proto
    for compression in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        assert converted(repacked(small, compression=compression), IMAGE).proto == plain


def test_paths_with_spaces_and_accents(tmp_path, load):
    folder = tmp_path / "mes modèles, 模型 (v2)"
    folder.mkdir()
    module = compiled("script", nn.Sequential(nn.Linear(8, 200)))
    module.save(folder / "réseau 1.pt")
    assert command(folder / "réseau 1.pt", "-i", IMAGE, "--external-data").returncode == 0
    assert sorted(os.listdir(folder)) == ["réseau 1.onnx", "réseau 1.onnx.data", "réseau 1.pt"]
    load(folder / "réseau 1.onnx").assert_agrees(module, images())


def test_specs_as_people_type_them(converted):
    class Four(nn.Module):
        def forward(self, a, b, c, d):
            return a + b + c + d

    specs = [" a : float [ n , 3 ] ", "b: long[n, 3]", "c:fp16[3]", "d:torch.float32[n,3]"]
    converted(saved(torch.jit.script(Four())), *specs).assert_agrees(
        Four(), torch.randn(2, 3), torch.ones(2, 3).long(), torch.randn(3).half(), torch.randn(2, 3)
    )


def test_scripted_embedding_with_max_norm(converted):
    """Scripting drops the write to the weight, so the module has no state and the file is right."""
    module = compiled("script", nn.Embedding(5, 3, max_norm=0.1))
    exported = converted(saved(module), "ids:int64[n]")
    for ids in ([1, 2], [2, 3, 3], [1]):
        exported.assert_agrees(module, torch.tensor(ids))


# What does not


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(records):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, data in records.items():
                archive.writestr(name, data)

    return written(write)


def torch_saved(value, **options):
    return written(lambda buffer: torch.save(value, buffer, **options))


def safetensors(padding):
    header = b'{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}'.ljust(padding)
    return struct.pack("<Q", len(header)) + header + bytes(4)


def flatbuffer():
    return compiled("script", Small())._save_to_buffer_for_lite_interpreter(_use_flatbuffer=True)


SCRIPT_IT = "torch.jit.save(torch.jit.script(model), path)"
OTHER_FILES = {
    "state_dict": (lambda: torch_saved(Small().state_dict()), "state_dict", SCRIPT_IT),
    "eager": (lambda: torch_saved(nn.Linear(2, 2)), "pickled model", SCRIPT_IT),
    "old_state_dict": (
        lambda: torch_saved(Small().state_dict(), _use_new_zipfile_serialization=False),
        "state_dict",
        SCRIPT_IT,
    ),
    "safetensors": (lambda: safetensors(64), "safetensors", SCRIPT_IT),
    "safetensors_that_starts_like_a_zip": (lambda: safetensors(0x4B50), "safetensors", SCRIPT_IT),
    "lfs": (lambda: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS", "git lfs pull"),
    "empty": (lambda: b"", "empty", "again"),
    "web_page": (lambda: b"\n<!DOCTYPE html><html>", "web page", "download"),
    "gzip": (lambda: b"\x1f\x8b\x08\x00", "compressed", "unpack"),
    "zipped": (lambda: zipped({"model.pt": b"PK"}), "zip file", "unpack"),
    "flatbuffer": (flatbuffer, "flatbuffer", "torch.jit.save"),
    "before_1.3": (lambda: zipped({"m/version": "1\n", "m/model.json": "{}"}), "1.2", "save it"),
    "from_the_future": (lambda: zipped({"m/version": "99\n"}), "newer PyTorch", "build"),
    "text": (lambda: b"hello", "not a TorchScript archive", SCRIPT_IT),
}


@pytest.mark.parametrize("kind", OTHER_FILES)
def test_other_files_are_named_for_what_they_are(rejected, kind):
    make, cause, next_step = OTHER_FILES[kind]
    said_cause, said_step = rejected(make()).split("; ", 1)
    assert cause in said_cause
    assert next_step in said_step


def test_onnx_file(converted, rejected, small):
    assert "ONNX model already" in rejected(converted(small).proto.SerializeToString())


def test_missing_file_and_folder(tmp_path):
    for path, cause in [(tmp_path / "none.pt", "No such file"), (tmp_path, "Is a directory")]:
        done = command(path, "-o", tmp_path / "out.onnx")
        assert done.returncode == 1
        assert re.fullmatch(f"jit2onnx: cannot load .*{cause}.*; give .*\n", done.stderr)


@pytest.mark.parametrize(
    ("operator", "advice"),
    [(b"prepacked.linear_clamp_walk", "optimize_for_mobile"), (b"acme.relu", "acme::relu")],
)
def test_operator_that_is_not_registered(rejected, small, operator, advice):
    archive = repacked(small, lambda _, data: data.replace(b"torch.relu(", b"ops.%b(" % operator))
    assert advice in rejected(archive)


def test_truncated(rejected, small):
    assert "truncated" in rejected(small[: len(small) // 2])


@pytest.mark.parametrize("record", ["data/0", "constants/0"])
def test_one_flipped_bit(rejected, small, record):
    entry = next(
        e for e in zipfile.ZipFile(io.BytesIO(small)).filelist if e.filename.endswith(record)
    )
    start = (
        entry.header_offset + 30 + sum(struct.unpack_from("<HH", small, entry.header_offset + 26))
    )
    damaged = bytearray(small)
    damaged[start + entry.compress_size // 2] ^= 1
    assert "damaged" in rejected(damaged)


@pytest.mark.parametrize(("record", "kept"), [("data/0", 0), ("data/0", -4), ("constants/0", -4)])
def test_weight_record_shorter_than_its_tensor(rejected, small, record, kept):
    archive = repacked(small, lambda name, data: data[:kept] if name.endswith(record) else data)
    assert "damaged" in rejected(archive)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-i", IMAGE, "-i", "y:float32[2]"], "takes 1"),
        (["--opset", "26"], "choose one from 9 to 25"),
        (["--custom-opset", "team=0"], "with a version of 1 or more, not 'team=0'"),
        (["--target", "gpu"], "'opencv' or 'tensorrt', not 'gpu'"),
        (["--weights", "none"], "'overridable' or 'inputs', not 'none'"),
        (["-o", "./../{folder}/model.pt"], "give another path"),
    ],
)
def test_bad_usage(rejected, small, tmp_path, flags, words):
    flags = [flag.format(folder=tmp_path.name) for flag in flags]
    assert words in rejected(small, *flags, status=2)


def test_too_few_inputs(rejected):
    assert "x (Tensor)" in rejected(saved(compiled("script", Small())), status=2)


@pytest.mark.parametrize("how", ["trace", "script"])
def test_wrong_rank(rejected, how):
    line = rejected(saved(compiled(how, Small(), images())), "-i", "x:float32[n,8]")
    assert "input specs" in line


@pytest.mark.parametrize(
    ("output", "cause", "next_step"),
    [
        ("none/model.onnx", "No such file", "create its folder"),
        ("model.onnx/inner.onnx", "Not a directory", "create its folder"),
        (".", "Is a directory", "file's name"),
        ("/dev/full", "No space left", "free some space"),
    ],
)
def test_unwritable_output(rejected, small, output, cause, next_step):
    assert re.search(f"{cause}.*; .*{next_step}", rejected(small, "-o", output))


def test_read_only_folder_and_file(rejected, small, tmp_path):
    # Root may write anywhere, unless it gives that up.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and shutil.which("setpriv") is None:
        pytest.skip("running as root")
    (tmp_path / "model.pt").write_bytes(small)
    (tmp_path / "model.onnx").write_bytes(EARLIER_OUTPUT)
    for protected in (tmp_path, tmp_path / "model.onnx"):
        protected.chmod(0o555)
        done = subprocess.run([*as_user, "jit2onnx", tmp_path / "model.pt"], capture_output=True)
        protected.chmod(0o755)
        assert done.returncode == 1
        assert re.fullmatch(b".*Permission denied; .*\n", done.stderr)
        assert (tmp_path / "model.onnx").read_bytes() == EARLIER_OUTPUT


@pytest.mark.parametrize("flags", [[], ["--external-data"]])
def test_disk_that_fills_up(rejected, flags):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    archive = saved(compiled("trace", nn.Linear(8, 2000), images()))
    assert "File too large; " in rejected(archive, *flags, preexec_fn=limit)
