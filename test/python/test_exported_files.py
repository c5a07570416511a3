"""`.pt2` archives through the command."""

import io
import json
import pathlib
import re
import zipfile

import numpy as np
import pytest
import torch
from conftest import Exported
from test_files import command, repacked
from torch import nn
from torch.export import Dim

ARCHIVES = pathlib.Path(__file__).with_name("archives")
CALLS = sorted(ARCHIVES.glob("*/program.json"))
SAVED = (ARCHIVES / "2.9/program.pt2").read_bytes()


@pytest.fixture
def run(tmp_path):
    def run(archive, *flags, status=0):
        (tmp_path / "model.pt2").write_bytes(archive)
        done = command("model.pt2", *flags, cwd=tmp_path)
        assert done.returncode == status, done.stdout + done.stderr
        assert (tmp_path / "model.onnx").exists() == (status == 0 and "--inspect" not in flags)
        return done

    return run


@pytest.mark.parametrize("call", CALLS, ids=[call.parent.name for call in CALLS])
def test_program_of_another_release(run, tmp_path, call):
    done = run(call.with_suffix(".pt2").read_bytes(), "--verify")
    assert "holds only where x.size(0) % 2 == 0" in done.stderr
    exported, recorded = Exported(tmp_path / "model.onnx"), json.loads(call.read_text())
    assert exported.inputs == ["x", "more.rows"]
    assert exported.outputs == ["output.y.0", "output.y.1", "output.z", "output.n"]
    results = exported(*(np.float32(x) for x in recorded["inputs"]))
    for got, want in zip(results, recorded["outputs"], strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-6)


class Shifted(nn.Module):
    def forward(self, x, y, z, k):
        return (x + y[1:] + z) * k


@pytest.fixture(scope="module")
def shifted():
    n, buffer = Dim("n"), io.BytesIO()
    example = torch.ones(4, 2), torch.ones(5, 2), torch.ones(4, 2), 3
    free = {0: n}, {0: n + 1}, {0: n}, None
    torch.export.save(torch.export.export(Shifted(), example, dynamic_shapes=free), buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("specs", "ports"),
    [
        (["rows:float32[n,2]"], {"rows": ["n", 2], "y": ["n + 1", 2], "z": ["n", 2]}),
        (["z:float32[7,2]"], {"x": [7, 2], "y": [8, 2], "z": [7, 2]}),
    ],
)
def test_specs_rename_inputs_and_fix_axes(run, tmp_path, shifted, specs, ports):
    assert run(shifted, "--verify", *(f"--input={spec}" for spec in specs)).stderr == ""
    session = Exported(tmp_path / "model.onnx").session
    assert {port.name: port.shape for port in session.get_inputs()} == ports


@pytest.mark.parametrize(
    ("specs", "cause"),
    [
        (["x:float32[n,m]"], "export it again with dynamic_shapes"),
        (["x:int64[n,2]"], "can only rename"),
        (["x:float32[3,2]", "z:float32[4,2]"], "have one size"),
        (["k=4"], "built into the program"),
        ([f"{name}:float32[?,2]" for name in "xyzw"], "one too many"),
    ],
)
def test_specs_that_do_not_fit(run, shifted, specs, cause):
    assert cause in run(shifted, *(f"--input={spec}" for spec in specs), status=2).stderr


def test_size_outside_the_guards_is_refused(run):
    done = run(SAVED, "--input=x:float32[5,4]", status=1)
    assert "the program requires x.size(0) % 2 == 0" in done.stderr


def test_inspect_and_dump(run, tmp_path):
    found = json.loads(run(SAVED, "--inspect", "--json", "--dump=stages").stdout)
    assert found["converts"]
    assert "% 2 == 0" in found["warnings"][0]
    assert "aten::linear" in next((tmp_path / "stages").glob("1-*")).read_text()


def edited(record, old, new):
    def change(name, data):
        assert not name.endswith(record) or re.search(old, data, re.S)
        return re.sub(old, new, data, flags=re.S) if name.endswith(record) else data

    return repacked(SAVED, change)


def renamed(old, new):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(SAVED)) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(name.replace(old, new), source.read(name))
    return buffer.getvalue()


def with_flipped_weight():
    with zipfile.ZipFile(io.BytesIO(SAVED)) as archive:
        (weight,) = (archive.read(n) for n in archive.namelist() if n.endswith("/weight_0"))
    return SAVED.replace(weight, weight[::-1])


MODEL, WEIGHTS = "models/model.json", "weights_config.json"
UNREADABLE = {
    "2.7": (lambda: (ARCHIVES / "2.7/program.pt2").read_bytes(), "2.8 or earlier", "2.9 or later"),
    "2.8": (lambda: (ARCHIVES / "2.8/program.pt2").read_bytes(), "2.8 or earlier", "2.9 or later"),
    "schema": (lambda: edited(MODEL, b'"major": 8', b'"major": 9'), "newer PyTorch", "update"),
    "layout": (lambda: edited("archive_version", b"0", b"1"), "newer PyTorch", "update"),
    "dtype": (lambda: edited(MODEL, b'"dtype": 7', b'"dtype": 99'), "newer PyTorch", "update"),
    "compiled": (lambda: renamed("/models/", "/data/aotinductor/"), "AOTInductor", "export.save"),
    "truncated": (lambda: SAVED[:-99], "truncated", "again"),
    "flipped": (with_flipped_weight, "checksum", "again"),
    "no_weight": (lambda: renamed("weight_0", "other"), "no record", "again"),
    "short_weight": (lambda: edited("/weight_0", b"^....", b""), "larger than its record", "again"),
    "no_content": (lambda: edited("/weight_0", b".+", b""), "without content", "real tensors"),
    "pickled": (lambda: edited(WEIGHTS, b'pickle": false', b'pickle": true'), "pickled", "plain"),
    "not_json": (lambda: edited(MODEL, b"}$", b""), "does not parse", "again"),
    "no_nodes": (lambda: edited(MODEL, b'"nodes"', b'"other"'), "'nodes' not found", "again"),
    "deep": (lambda: edited(MODEL, b"^", b"[" * 300), "nested more than 256", "flatter"),
}


@pytest.mark.parametrize("kind", UNREADABLE)
def test_unreadable_program_gets_one_line(run, kind):
    make, cause, next_step = UNREADABLE[kind]
    (line,) = run(make(), status=1).stderr.splitlines()
    said_cause, said_step = line.rsplit("; ", 1)
    assert cause in said_cause
    assert next_step in said_step


def test_operator_that_is_not_registered(run):
    done = run(edited(MODEL, b"aten.relu", b"acme.relu"), status=1)
    assert "acme::relu: it is not registered; give its library with --load" in done.stderr


def test_nothing_in_the_archive_is_unpickled(run):
    run(edited("sample_inputs/model.pt", b"^.+$", b"no pickle"), "--verify")
