"""The wheel of ./dev wheel, in a fresh venv. Run by ./dev test-install."""

import re
import tempfile
from pathlib import Path

import pytest
from installing import (
    HERE,
    ROOT,
    SPEC,
    assert_consumer_works,
    assert_converted,
    run,
    save_model,
    system_environment,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def programs():
    """The bin folder of a venv that has the wheel."""
    run(ROOT / "dev", "wheel", env=system_environment())
    wheel = max(
        (ROOT / "dist").glob("*-manylinux_2_28_x86_64.whl"), key=lambda p: p.stat().st_mtime
    )
    # Not one of pytest's folders, which outlive the run: PyTorch's wheels take gigabytes.
    with tempfile.TemporaryDirectory() as folder:
        run("python3", "-m", "venv", folder, env=system_environment())
        programs = Path(folder, "bin")
        no_compiler = system_environment(PATH=programs)
        run("pip", "install", "--only-binary=:all:", f"{wheel}[verify]", "onnx", env=no_compiler)
        yield programs


def test_command_and_python_need_nothing_outside_the_venv(programs, tmp_path):
    model, bare = save_model(tmp_path), {"env": {"PATH": str(programs)}, "cwd": tmp_path}
    assert "verified" in run("jit2onnx", model, "--input", SPEC, "--verify", **bare)
    assert_converted(model, tmp_path / "model.onnx")
    run("python", HERE / "use_package.py", **bare)
    assert_converted(model, tmp_path / "python.onnx")
    # An exception and a stream each cross between the wheel's code and the system's C++ runtime.
    said = run("jit2onnx", model, "--input", "x:float32[n,5]", fails=True, **bare)
    assert "aten::linear" in said


def test_cmake_package_serves_a_project(programs, tmp_path):
    env = system_environment()
    paths = run(
        programs / "python", "-c", "import jit2onnx; print(jit2onnx.cmake_prefix_path)", env=env
    )
    assert_consumer_works(tmp_path, f"-DCMAKE_PREFIX_PATH={paths.strip()}", env=env)
    run(programs / "python", HERE / "use_package.py", "librules.so", env=env, cwd=tmp_path)
    assert_converted(tmp_path / "model.pt", tmp_path / "python.onnx", "Sigmoid")


@pytest.mark.parametrize("name", ["bin/jit2onnx", "lib/libjit2onnx.so"])
def test_binaries_share_the_runtime_and_name_no_folder_of_their_builder(programs, name):
    (binary,) = programs.parent.glob(f"lib/*/site-packages/jit2onnx/{name}")
    (paths,) = re.findall(r"Library r\w*path: \[(.*)\]", run("readelf", "--dynamic", binary))
    assert all(path.startswith("$ORIGIN") for path in paths.split(":"))
    # A copy of these would have a state apart from the one that LibTorch uses.
    needed = run("nm", "--dynamic", "--undefined-only", "--demangle", binary)
    assert "__cxa_throw@" in needed and "std::locale::locale()@" in needed
