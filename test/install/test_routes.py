"""Every way to install that needs a build of its own, or PyPI. Run by ./dev test-install.

Each source tree lies directly in one scratch folder and builds in its own build/, so that ccache
sees the same relative paths, and compiles once for each PyTorch.
"""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from installing import (
    HERE,
    ROOT,
    SPEC,
    assert_consumer_works,
    assert_converted,
    environment,
    run,
    save_model,
    system_environment,
)

pytestmark = pytest.mark.slow

CCACHE = shutil.which("ccache")


@pytest.fixture(scope="module")
def scratch():
    # Not one of pytest's folders, which outlive the run: PyTorch's wheels take gigabytes.
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def checkout(scratch):
    """A repository with the working tree's files."""
    copy = scratch / "checkout"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--message=Copy")
    return copy


def cached(scratch, base=environment):
    return base(
        CMAKE_CXX_COMPILER_LAUNCHER=CCACHE,
        CMAKE_BUILD_PARALLEL_LEVEL=os.cpu_count(),
        CCACHE_BASEDIR=scratch,
        SKBUILD_BUILD_DIR="build",
        TMPDIR=scratch,
        PYTHONPATH=None,
    )


@pytest.fixture(scope="module", params=["official", "conda-forge"])
def venv(request, scratch):
    """Gives the folder of its programs, and the variables to run them with."""
    folder = scratch / request.param
    if request.param == "official":
        env = cached(scratch, system_environment)  # And at first no PyTorch.
        run("python3", "-m", "venv", folder, env=env)
        run(folder / "bin/pip", "install", "onnx", "onnxruntime", env=env)
    else:
        env = cached(scratch)
        run(sys.executable, "-m", "venv", "--system-site-packages", folder, env=env)
    yield folder / "bin", env
    shutil.rmtree(folder)


@pytest.mark.parametrize("route", ["checkout", "git", "wheel"])
def test_pip(venv, checkout, route, tmp_path):
    programs, env = venv

    def use(program, *arguments):
        return run(programs / program, *arguments, env=env, cwd=tmp_path)

    use("pip", "uninstall", "--yes", "jit2onnx")
    source = f"git+{checkout.as_uri()}" if route == "git" else checkout
    if route == "wheel":
        use("pip", "wheel", "--no-deps", checkout)
        (source,) = tmp_path.glob("*.whl")
    use("pip", "install", source)
    shutil.rmtree(checkout / "build", ignore_errors=True)

    model = save_model(tmp_path)
    use("python", HERE / "use_package.py")
    assert_converted(model, tmp_path / "python.onnx")
    use("jit2onnx", model, "--input", SPEC)
    assert_converted(model, tmp_path / "model.onnx")


def test_pip_package_serves_a_project(venv, checkout, tmp_path):
    programs, env = venv

    def use(program, *arguments):
        return run(programs / program, *arguments, env=env, cwd=tmp_path)

    if not (programs / "jit2onnx").exists():
        use("pip", "install", checkout)
        shutil.rmtree(checkout / "build")
    paths = use("python", "-c", "import jit2onnx; print(jit2onnx.cmake_prefix_path)").strip()
    assert_consumer_works(tmp_path, f"-DCMAKE_PREFIX_PATH={paths}", env=env)
    use("python", HERE / "use_package.py", "librules.so")
    assert_converted(tmp_path / "model.pt", tmp_path / "python.onnx", "Sigmoid")

    library = Path(paths.split(";")[0]) / "lib/libjit2onnx.so"
    if list(library.parent.glob("libprotobuf*")):
        exported = run("nm", "--dynamic", "--defined-only", "--demangle", library)
        assert not re.findall(r"^\w+ \w (?:onnx|google)::.*", exported, re.MULTILINE)


@pytest.mark.parametrize("route", ["add_subdirectory", "FetchContent"])
def test_subproject(scratch, checkout, route, tmp_path):
    source = checkout if route == "add_subdirectory" else scratch / "fetched"
    options = {
        "ROUTE": route,
        "REPOSITORY": checkout.as_uri(),
        "CHECKOUT": source,
        "CMAKE_PREFIX_PATH": sys.prefix,
        "CMAKE_CXX_FLAGS": "-O2 -DNDEBUG",
    }
    # Make, unlike Ninja, compiles in the subproject's own folder.
    flags = ["-GUnix Makefiles", *(f"-D{name}={value}" for name, value in options.items())]
    assert_consumer_works(tmp_path, *flags, env=cached(scratch))
    run("cmake", "--install", tmp_path, "--prefix", tmp_path / "installed")
    assert not (tmp_path / "installed").exists(), "a subproject installs nothing unless asked"
    shutil.rmtree(source / "build")
