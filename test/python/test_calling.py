"""The file is what a call of the module computes: with its hooks and its own autocast, and with
nothing of the state in which it happens to be exported."""

import contextlib
import io
import subprocess

import jit2onnx
import numpy as np
import pytest
import torch
from torch import Tensor, nn
from torch._subclasses import FakeTensorMode
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

ROWS = {"input_names": ["x"], "dynamic_axes": {"x": [0]}}


def centre(module, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0] - inputs[0].mean()


def double(module, inputs: tuple[Tensor]) -> tuple[Tensor]:
    return (inputs[0] * 2,)


def watch(module, inputs: tuple[Tensor]) -> None:
    assert inputs[0].dim() == 2


def add_input(module, inputs: tuple[Tensor], output: Tensor) -> Tensor | None:
    return output + inputs[0].sum() if inputs[0].size(0) > 2 else None


def with_scores(module, inputs: tuple[Tensor], output: Tensor) -> tuple[Tensor, Tensor]:
    return output.softmax(1), inputs[0] + module.bias.sum()


def hooked(after=with_scores):
    model = nn.Linear(3, 4).eval()
    for hook in (centre, watch, double):
        model.register_forward_pre_hook(hook)
    model.register_forward_hook(after)
    return model


@pytest.mark.parametrize("after", [with_scores, add_input])
def test_hooks_of_the_outermost_module(convert, after):
    module = torch.jit.script(hooked(after))
    exported = convert(module, torch.randn(2, 3), verify=True, **ROWS)
    for rows in (2, 5):
        exported.assert_agrees(module, torch.randn(rows, 3))


def test_hooks_through_the_command(archive, load):
    module = torch.jit.script(hooked())
    path = archive(module)
    subprocess.run(["jit2onnx", path, "-i", "x:float[n,3]", "--verify"], check=True)
    load(path.with_suffix(".onnx")).assert_agrees(module, torch.randn(5, 3))


class Two(nn.Module):
    def forward(self, x: Tensor, y: Tensor):
        return x - y

    @torch.jit.export
    def other(self, x: Tensor, y: Tensor):
        return x / y


def swap(module, inputs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    return inputs[1], inputs[0]


def test_hooks_belong_to_forward_alone(convert):
    model, args = Two().eval(), (torch.randn(3), torch.randn(3))
    model.register_forward_pre_hook(swap)
    module = torch.jit.script(model)
    convert(module, *args).assert_agrees(module, *args)
    convert(module, *args, method="other").assert_agrees(module.other, *args)


def test_file_without_the_hooks_does_not_verify():
    plain, model, file = nn.Linear(3, 4).eval(), nn.Linear(3, 4).eval(), io.BytesIO()
    model.load_state_dict(plain.state_dict())
    model.register_forward_pre_hook(centre)
    jit2onnx.export(torch.jit.script(plain), torch.randn(2, 3), file)
    with pytest.raises(jit2onnx.VerificationError, match="mismatch"):
        jit2onnx.verify(torch.jit.script(model), torch.randn(2, 3), file)


def test_python_hook_on_a_trace_is_refused(convert):
    module = torch.jit.trace(nn.Linear(3, 4), torch.randn(2, 3))
    module.register_forward_pre_hook(centre)
    with pytest.raises(jit2onnx.ExportError, match="hook that is not TorchScript"):
        convert(module, torch.randn(2, 3))


class Island(nn.Module):
    def forward(self, x):
        with torch.autocast("cpu", enabled=False):
            return x.float() @ x.float().t()


class Autocasts(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.island, self.norm = nn.Linear(3, 4), Island(), nn.LayerNorm(4)

    def forward(self, x):
        with torch.autocast("cuda", torch.float16):
            on_gpu = self.layer(x)
        with torch.autocast("cpu", torch.float16):
            y = self.layer(x)
            results = y, y.relu(), y + y, self.island(y), self.norm(y)
        return results, on_gpu, self.layer(x)


@pytest.mark.parametrize("nested", [False, True])
def test_autocast_blocks_give_the_dtypes_of_a_call(convert, nested):
    module = torch.jit.script((nn.Sequential(Autocasts()) if nested else Autocasts()).eval())
    x = torch.randn(5, 3)
    got = convert(module, torch.randn(2, 3), verify=True, **ROWS)(x)
    with torch.no_grad():
        results, *others = module(x)
    assert results[0].dtype == torch.float16
    for array, wanted in zip(got, [*results, *others], strict=True):
        np.testing.assert_allclose(array, wanted.numpy(), atol=1e-2, strict=True)


def test_file_without_the_autocast_does_not_verify():
    def plain(x):
        return x @ x

    def reduced(x):
        with torch.autocast("cpu", torch.float16):
            return x @ x

    file = io.BytesIO()
    jit2onnx.export(torch.jit.script(plain), torch.randn(3, 3), file)
    with pytest.raises(jit2onnx.VerificationError, match="PyTorch gives float16"):
        jit2onnx.verify(torch.jit.script(reduced), torch.randn(3, 3), file)


def switches(x):
    with torch.autocast("cpu", torch.float16, x.size(0) > 1):
        return x @ x


def asks(x):
    with torch.autocast("cpu", torch.float16):
        return x @ x if torch.is_autocast_cpu_enabled() else x


@pytest.mark.parametrize("function", [switches, asks])
def test_autocast_that_pytorch_cannot_run_is_refused(convert, function):
    with pytest.raises(jit2onnx.ExportError, match="PyTorch cannot run"):
        convert(torch.jit.script(function), torch.randn(3, 3))


class Folds(nn.Module):
    """Much of this is computed while it is exported, some of it only as it is written."""

    def __init__(self):
        super().__init__()
        self.small, self.large = nn.Parameter(torch.randn(4, 4)), nn.Linear(4, 4000)
        self.tiny = nn.Parameter(torch.full([4], 1e-30))

    def forward(self, x):
        table = torch.arange(4) / 3 + torch.hann_window(4) + torch.kaiser_window(4)
        y = x @ (self.small @ self.small) + table + self.tiny * 1e-10 * 1e38
        return self.large(y.unsqueeze(0))


class Spoils(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        return result + 1 if function is torch.ops.aten.mm.default else result


class Passes(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        return function(*args, **(kwargs or {}))


@contextlib.contextmanager
def setting(setter, value, usual):
    setter(value)
    try:
        yield
    finally:
        setter(usual)


def content(module, x, **options):
    file = io.BytesIO()
    jit2onnx.export(module, x, file, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "state",
    [
        lambda: torch.autocast("cpu", torch.bfloat16),
        torch.inference_mode,
        torch.enable_grad,
        Spoils,
        Passes,
        lambda: FakeTensorMode(allow_non_fake_inputs=True),
        lambda: torch.device("meta"),
        lambda: torch.jit.optimized_execution(False),
        lambda: setting(torch.set_flush_denormal, True, False),
    ],
)
def test_state_of_the_caller_changes_nothing(state):
    module, x = torch.jit.script(Folds().eval()), torch.randn(2, 4)
    wanted = content(module, x)
    with state():
        assert content(module, x, verify=True) == wanted


def test_state_of_the_caller_comes_back():
    module, x = torch.jit.script(Folds().eval()), torch.randn(2, 4)
    wanted = content(module, x)
    with setting(torch.set_default_dtype, torch.float64, torch.float32):
        with pytest.warns(jit2onnx.ExportWarning, match="default dtype"):
            assert content(module, x) == wanted
        assert torch.ones(1).dtype == torch.float64
    with torch.autocast("cpu", torch.bfloat16):
        content(module, x)
        assert (x @ x.t()).dtype == torch.bfloat16


def test_export_while_something_else_is_traced():
    module, x, files = torch.jit.script(Folds().eval()), torch.randn(2, 4), []

    def exports(y):
        files.append(torch.ops.jit2onnx.export(module, ["x:float[2,4]"])[0])
        return y.sin()

    traced = torch.jit.trace(exports, x, check_trace=False)
    assert files[0].numpy().tobytes() == content(module, x)
    assert "aten::sin" in str(traced.graph)
    assert "aten::matmul" not in str(traced.graph)
