"""What the quick and the slow tests of installation share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SPEC = "x:float32[n,4]"


def run(*command, fails=False, **options):
    """Gives all that the command printed."""
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == (1 if fails else 0), done.stdout
    return done.stdout


def environment(**changes):
    """This process's, with the changes. None removes a variable."""
    changed = {**os.environ, **changes}
    return {name: str(value) for name, value in changed.items() if value is not None}


def system_environment(**changes):
    """The same with nothing of conda or this build: the system's Python and compiler."""
    path = [part for part in os.get_exec_path() if not part.startswith((sys.prefix, str(ROOT)))]
    ours = dict.fromkeys(["CC", "CXX", "CONDA_PREFIX", "PYTHONPATH"])
    return environment(**ours | {"PATH": os.pathsep.join(path)} | changes)


def save_model(folder):
    path = folder / "model.pt"
    torch.jit.script(torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Tanh()).eval()).save(path)
    return path


def assert_converted(model, path, activation="Tanh"):
    assert activation in {node.op_type for node in onnx.load(path).graph.node}
    x = torch.randn(5, 4)
    (got,) = onnxruntime.InferenceSession(path).run(None, {"x": x.numpy()})
    np.testing.assert_allclose(got, torch.jit.load(model)(x).detach(), atol=1e-5)


def configure_consumer(build, *options, **run_options):
    return run("cmake", "-S", HERE / "consumer", "-B", build, *options, **run_options)


def assert_consumer_works(build, *options, env=None):
    configure_consumer(build, *options, env=env)
    jobs = str(os.cpu_count())
    assert "jit2onnx 0." in run("cmake", "--build", build, "--parallel", jobs, env=env)
    model, result = save_model(build), build / "model.onnx"
    run(build / "convert", build / "librules.so", model, result, env={})
    assert_converted(model, result, "Sigmoid")
    run(build / "released", model, result, env={})
    assert_converted(model, result, "Exp")
