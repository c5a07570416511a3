"""Installs the existing build. test_routes.py has the ways that need a build of their own."""

import json
import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import jit2onnx
import onnxruntime
import pytest
import torch
from installing import (
    ROOT,
    SPEC,
    assert_consumer_works,
    assert_converted,
    configure_consumer,
    environment,
    run,
    save_model,
)

BUILD = Path(jit2onnx.__file__).parents[2]
RELEASE = torch.__version__.partition("+")[0]
RUN_COMMAND = "import _jit2onnx_host; _jit2onnx_host.run_command()"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved é")


@pytest.fixture
def other_torch(tmp_path):
    """As much of PyTorch 2.99.1 as tells its version."""
    files = {
        "torch/__init__.py": "",
        "torch/version.py": "__version__ = '2.99.1+cpu'",
        "torch/lib/libtorch_cpu.so": "",
        "torch/include/torch/headeronly/version.h": "#define TORCH_VERSION_MAJOR 2\n"
        "#define TORCH_VERSION_MINOR 99\n#define TORCH_VERSION_PATCH 1\n",
        "torch-2.99.1+cpu.dist-info/METADATA": "Name: torch\nVersion: 2.99.1+cpu\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path / "torch"


def test_moved_command_converts(prefix, tmp_path):
    model = save_model(tmp_path)
    run(prefix / "bin/jit2onnx", model, "--input", SPEC, env={})
    assert_converted(model, tmp_path / "model.onnx")


def test_moved_package_serves_a_project(prefix, tmp_path):
    assert_consumer_works(tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_installation_does_not_refer_to_the_checkout(prefix):
    for path in prefix.glob("lib*/cmake/jit2onnx/*"):
        assert str(ROOT) not in path.read_text(), path
    libraries = run("ldd", prefix / "bin/jit2onnx")
    assert re.search(rf"libjit2onnx\.so\.\d+\.\d+ => {re.escape(str(prefix))}", libraries)
    assert (prefix / "lib/libjit2onnx.so").exists()


def test_installed_headers_are_those_that_the_api_includes(prefix):
    folders = [prefix / "include", prefix / "include/jit2onnx"]
    included = {
        name
        for header in prefix.rglob("*.h")
        for name in re.findall(r'^#include "(.*?)"', header.read_text(), re.MULTILINE)
    }
    assert "symbolic/rule.h" in included
    assert [name for name in included if not any((f / name).exists() for f in folders)] == []
    inner = {str(path.relative_to(folders[1])) for path in folders[1].glob("symbolic/**/*.h")}
    former = {name for name in inner if name.startswith(("symbolic/build/", "symbolic/core/"))}
    assert inner - former <= included


def test_conda_recipe_has_this_release_and_the_pinned_pytorch():
    recipe = (ROOT / "packaging/conda/recipe.yaml").read_text()
    pinned = runpy.run_path(ROOT / "cmake/pip_build.py")["TESTED_TORCH"]
    assert f"version: {jit2onnx.__version__}\n" in recipe
    assert f"pytorch: {pinned}\n" in recipe
    assert f"pytorch={pinned}=" in (ROOT / "environment.yml").read_text()


def test_python_package_names_its_cmake_package(tmp_path):
    configure_consumer(tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={jit2onnx.cmake_prefix_path}")
    assert f"jit2onnx_DIR:PATH={BUILD}" in (tmp_path / "CMakeCache.txt").read_text()


def test_find_package_refuses_another_pytorch(prefix, other_torch, tmp_path):
    paths = f"-DCMAKE_PREFIX_PATH={prefix};{other_torch}"
    said = " ".join(configure_consumer(tmp_path / "build", "-GNinja", paths, fails=True).split())
    assert f"built for PyTorch {RELEASE}, but" in said
    assert "is PyTorch 2.99.1" in said


def test_import_refuses_another_pytorch_before_loading():
    program = (
        "import torch; torch.__version__ = '2.99.1+cpu'; torch.ops.load_library = None\n"
        "import jit2onnx"
    )
    said = run(sys.executable, "-c", program, fails=True)
    assert re.search(rf"ImportError: .*built for PyTorch {RELEASE}.* is PyTorch 2.99.1", said)


@pytest.mark.parametrize("release", ["2.99.1", RELEASE])
def test_python_command_refuses_another_release_or_build(other_torch, release):
    (other_torch / "version.py").write_text(f"__version__ = '{release}+cpu'")
    ours, theirs = "conda-forge or system", "official"
    if (Path(torch.__file__).parent / "include/torch").is_dir():
        ours, theirs = theirs, ours
        (other_torch / "lib/libprotobuf.so").touch()
    said = run(sys.executable, "-c", RUN_COMMAND, cwd=other_torch.parent, fails=True)
    assert said.startswith(
        f"jit2onnx: this jit2onnx was built for PyTorch {RELEASE} ({ours} build)"
    )
    assert f"is PyTorch {release} ({theirs} build)" in said


def test_library_refuses_another_pytorch(prefix, tmp_path):
    source, other = tmp_path / "other.c", tmp_path / "other.so"
    source.write_text("long aoti_torch_abi_version(void) { return 0x0263010000000000; }")
    run(os.environ.get("CC", "cc"), "-shared", "-o", other, source)
    load = f"import ctypes; ctypes.CDLL({str(BUILD / 'lib/libjit2onnx.so')!r})"
    for command in ([prefix / "bin/jit2onnx", "--version"], [sys.executable, "-c", load]):
        said = run(*command, env=environment(LD_PRELOAD=other), fails=True)
        assert f"built for PyTorch {RELEASE}, but was loaded into 2.99.1" in said


@pytest.mark.parametrize("given", [None, "mine.so"])
def test_python_command_offers_the_installed_runtime(tmp_path, given):
    # A copy of the package, whose program prints what it was started with.
    shutil.copytree(BUILD / "python", tmp_path / "site", ignore=lambda *_: ["bin", "lib"])
    program = tmp_path / "site/jit2onnx/bin/jit2onnx"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$JIT2ONNX_ONNXRUNTIME" "$@"')
    program.chmod(0o755)
    env = environment(PYTHONPATH=tmp_path / "site", JIT2ONNX_ONNXRUNTIME=given)
    runtime, *arguments = run(sys.executable, "-c", RUN_COMMAND, "a b", env=env).splitlines()
    (installed,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")
    assert runtime == (given or str(installed))
    assert arguments == ["a b"]


def test_pip_builds_for_the_installed_pytorch_despite_isolation(other_torch):
    script = ROOT / "cmake/pip_build.py"
    folders = run(sys.executable, script, env=environment(PYTHONPATH=other_torch.parent))
    assert json.loads(folders)["torch"] == str(Path(torch.__file__).parent)
    hooks = runpy.run_path(script)
    assert hooks["get_requires_for_dynamic_metadata"]({}) == []
    assert f"torch=={RELEASE}" in hooks["dynamic_metadata"]({}, {})["dependencies"]


def test_missing_library_is_named_with_its_packages(tmp_path):
    hidden = "-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON"
    paths = f"-DCMAKE_PREFIX_PATH={Path(torch.__file__).parent}"
    said = run("cmake", "-GNinja", "-S", ROOT, "-B", tmp_path, paths, hidden, fails=True)
    assert "apt-get install libcli11-dev" in said
