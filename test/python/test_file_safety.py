"""What becomes of the files when an export is raced, interrupted or given an awkward path."""

import contextlib
import os
import pathlib
import shutil
import signal
import subprocess
import threading
import time

import jit2onnx
import onnx
import pytest
import torch
from torch import nn

EARLIER_OUTPUT = b"an earlier model"
X = torch.ones(1, 64)


def layer():
    return torch.jit.script(nn.Linear(64, 64).eval())


def export_pair(module, path):
    jit2onnx.export(module, (X,), path, external_data=True)


def mode(path):
    return path.stat().st_mode & 0o777


def test_exports_that_race_leave_one_whole_pair(tmp_path, load):
    # Their data is laid out differently, and the biases lie in the model itself.
    modules = [
        layer(),
        torch.jit.script(nn.Sequential(nn.Linear(64, 32), nn.Linear(32, 64)).eval()),
    ]
    path, start = tmp_path / "model.onnx", threading.Barrier(len(modules))

    def race(module):
        start.wait()
        export_pair(module, path)

    for _ in range(150):
        threads = [threading.Thread(target=race, args=(module,)) for module in modules]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        exported = load(path)
        exported.assert_agrees(modules[len(exported.proto.graph.node) - 1], X)
        assert sorted(os.listdir(tmp_path)) == ["model.onnx", "model.onnx.data"]


def test_data_is_no_more_open_than_its_model(tmp_path):
    path, data = tmp_path / "model.onnx", tmp_path / "model.onnx.data"
    path.touch(0o600)
    export_pair(layer(), path)
    assert (mode(path), mode(data)) == (0o600, 0o600)
    data.chmod(0o644)
    export_pair(layer(), path)
    assert (mode(path), mode(data)) == (0o600, 0o600)


@pytest.mark.parametrize(
    "names",
    [("a..b.onnx", "a.b.onnx", "a...b.onnx", "a."), ("m" * 255, "m" * 251, "m" * 250, "模" * 85)],
    ids=["dots", "long"],
)
def test_awkward_names_get_data_of_their_own(tmp_path, load, names):
    modules = {name: layer() for name in names}
    for name, module in modules.items():
        (tmp_path / name).write_bytes(EARLIER_OUTPUT)
        export_pair(module, tmp_path / name)
    for name, module in modules.items():
        load(tmp_path / name).assert_agrees(module, X)
    assert len(os.listdir(tmp_path)) == 2 * len(names)


def test_name_that_is_too_long_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(jit2onnx.ExportError, match="too long; give a shorter name"):
        export_pair(layer(), tmp_path / ("m" * 256))
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("external_data", [False, True])
def test_dangling_link_is_followed(tmp_path, load, external_data):
    (tmp_path / "store").mkdir()
    (tmp_path / "store/newest.onnx").symlink_to("v2.onnx")
    (tmp_path / "model.onnx").symlink_to("store/newest.onnx")
    module = layer()
    jit2onnx.export(module, (X,), tmp_path / "model.onnx", external_data=external_data)
    assert (tmp_path / "model.onnx").is_symlink()
    assert (tmp_path / "store/newest.onnx").is_symlink()
    load(tmp_path / "store/v2.onnx").assert_agrees(module, X)


def test_link_to_itself_is_left_alone(tmp_path):
    (tmp_path / "model.onnx").symlink_to("model.onnx")
    with pytest.raises(jit2onnx.ExportError, match="levels of symbolic links"):
        jit2onnx.export(layer(), (X,), tmp_path / "model.onnx")
    assert (tmp_path / "model.onnx").is_symlink()


def test_data_beside_a_link_target_spares_the_archive(tmp_path):
    layer().save(tmp_path / "real.data")
    (tmp_path / "link").symlink_to("real")
    flags = ["-o", tmp_path / "link", "--external-data", "-i", "x:float[1,64]"]
    done = subprocess.run(["jit2onnx", tmp_path / "real.data", *flags], capture_output=True)
    assert (done.returncode, b"replace the model itself" in done.stderr) == (2, True)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Two archives of one layout, that take long enough to write to be caught at it."""
    paths = [tmp_path_factory.mktemp("large") / "model.pt" for _ in range(2)]
    for path in paths:
        layers = nn.Sequential(*(nn.Linear(1024, 1024) for _ in range(12)))
        torch.jit.trace(layers.eval(), torch.ones(1, 2, 1024)).save(path)
    return paths


@pytest.fixture
def folder(tmp_path, large):
    shutil.copy(large[0], tmp_path / "model.pt")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/model.onnx").write_bytes(EARLIER_OUTPUT)
    return tmp_path


def has_output_open(process, folder):
    for entry in pathlib.Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if entry.readlink().parent == folder / "out":
                return True
    return False


def interfered_with(folder, action, *flags):
    """Runs the command, and the action while that is stopped with its output open."""
    line = ["jit2onnx", "model.pt", "-o", "out/model.onnx", *flags]
    with subprocess.Popen(
        line,
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # It runs a millisecond at a time, so that it cannot finish unseen.
        while True:
            process.send_signal(signal.SIGSTOP)
            state = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            assert state.si_code == os.CLD_STOPPED
            if has_output_open(process, folder):
                break
            process.send_signal(signal.SIGCONT)
            time.sleep(0.001)
        action(process)
        process.send_signal(signal.SIGCONT)
        errors = process.communicate()[1]
    return process.returncode, errors


def outputs(folder):
    return {path.name: path.read_bytes()[:100] for path in (folder / "out").iterdir()}


@pytest.mark.parametrize("flags", [[], ["--external-data"]])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signal_leaves_nothing_behind(folder, number, flags):
    status, _ = interfered_with(folder, lambda process: process.send_signal(number), *flags)
    assert status == -number
    assert outputs(folder) == {"model.onnx": EARLIER_OUTPUT}


def overwrite(path, other):
    with path.open("r+b") as file:
        file.write(other.read_bytes())


def overwrite_keeping_times(path, other):
    before = path.stat()
    overwrite(path, other)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def truncate(path, _):
    os.truncate(path, 0)


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        (overwrite, []),
        (overwrite_keeping_times, ["--external-data"]),
        (truncate, []),
        (truncate, ["--weights=unfolded"]),
    ],
)
def test_archive_that_changes_is_named_as_the_cause(folder, large, change, flags):
    status, errors = interfered_with(
        folder, lambda _: change(folder / "model.pt", large[1]), *flags
    )
    assert status == 1
    assert errors.startswith("jit2onnx: 'model.pt' changed while it was being read; ")
    assert outputs(folder) == {"model.onnx": EARLIER_OUTPUT}


def test_archive_that_is_replaced_by_renaming_converts_as_it_was(folder, large, load):
    shutil.copy(large[1], folder / "new.pt")
    status, errors = interfered_with(
        folder, lambda _: (folder / "new.pt").replace(folder / "model.pt")
    )
    assert status == 0, errors
    load(folder / "out/model.onnx").assert_agrees(torch.jit.load(large[0]), torch.ones(1, 2, 1024))


RECORDER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#define NEXT(name) ((int (*)(const char*, ...))dlsym(RTLD_NEXT, name))
int fdatasync(int file) {
  dprintf(1, "sync ");
  return getenv("TERMINATE") ? raise(SIGTERM) : 0;
}
int rename(const char* from, const char* to) {
  dprintf(1, "rename ");
  return NEXT("rename")(from, to);
}
int open(const char* path, int flags, ...) {
  if ((flags & O_TMPFILE) == O_TMPFILE && getenv("NAMES_ONLY")) return errno = EOPNOTSUPP, -1;
  va_list rest;
  va_start(rest, flags);
  return NEXT("open")(path, flags, va_arg(rest, int));
}
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Runs the command with its syncs and renames printed, maybe as on a lesser file system."""
    library = tmp_path_factory.mktemp("recorder") / "recorder.so"
    compiler = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-xc", "-", "-ldl", "-o", library]
    subprocess.run(compiler, input=RECORDER, text=True, check=True)

    def run(path, *flags, **variables):
        return subprocess.run(
            ["jit2onnx", path, "-i", "x:float[1,64]", *flags],
            env={**os.environ, "LD_PRELOAD": str(library), **variables},
            capture_output=True,
            text=True,
        )

    return run


def test_file_is_on_the_disk_before_it_replaces_another(archive, recorded):
    path = archive(layer())
    assert recorded(path).stdout.split() == ["rename"]
    assert recorded(path).stdout.split() == ["sync", "rename"]
    assert recorded(path, "--external-data").stdout.split() == ["sync"] * 3 + ["rename"] * 3


def test_file_system_where_every_file_has_a_name(archive, recorded, tmp_path, load):
    module, output = layer(), tmp_path / "model.onnx"
    path = archive(module)
    output.write_bytes(EARLIER_OUTPUT)
    done = recorded(path, "--external-data", NAMES_ONLY="1", TERMINATE="1")
    assert done.returncode == -signal.SIGTERM
    assert sorted(os.listdir(tmp_path)) == ["model.onnx", "model.pt"]
    assert output.read_bytes() == EARLIER_OUTPUT

    assert recorded(path, "--external-data", NAMES_ONLY="1").returncode == 0
    assert sorted(os.listdir(tmp_path)) == ["model.onnx", "model.onnx.data", "model.pt"]
    onnx.checker.check_model(output)
    load(output).assert_agrees(module, X)
