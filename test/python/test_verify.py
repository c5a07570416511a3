"""jit2onnx.verify, and the command's --verify."""

import copy
import functools
import io
import os
import subprocess
import threading

import jit2onnx
import numpy as np
import pytest
import torch
from _jit2onnx_host import runtime_library
from conftest import BATCH, Function, line_of
from torch import Tensor, nn
from torch.ao import quantization

NOT_VERIFIED = 3


def command(*args, **options):
    return subprocess.run(["jit2onnx", *args], capture_output=True, text=True, **options)


def verified(model, args, **options):
    file = io.BytesIO()
    jit2onnx.export(model, args, file, **options)
    return jit2onnx.verify(model, args, file)


def failure(model, args, **options):
    with pytest.raises(jit2onnx.VerificationError) as caught:
        verified(model, args, **options)
    assert str(caught.value) == caught.value.verification.report
    return caught.value.verification


class Gate(nn.Module):
    def forward(self, x):
        return torch.tanh(x) * 2


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 40)
        self.inner = nn.Sequential(nn.BatchNorm1d(40), Gate(), nn.Dropout())
        self.last = nn.Linear(40, 30)

    def forward(self, x):
        return self.last(self.inner(self.first(x)))


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(20, 8)
        self.places = nn.Embedding(6, 8)
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)

    def forward(self, ids, mask):
        x = self.words(ids) + self.places(torch.arange(ids.size(1)))
        return self.attention(x, x, x, key_padding_mask=mask == 0)[0]


def wrong_tanh(x: Tensor) -> Tensor:
    return x.sin()


def test_eager_model_is_checked_at_several_sizes_and_left_alone(capsys):
    model = Net()
    before, random = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    result = verified(model, (torch.ones(3, 4),), output_names=["y"], **BATCH)
    assert result.outcome == "agrees"
    assert list(result.errors) == ["y"]
    assert 0 <= result.errors["y"] < 1e-5
    assert "batch at 1, 3, 4, 6" in result.report
    assert model.training
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert torch.equal(random, torch.get_rng_state())
    assert capsys.readouterr() == ("", "")


def test_ids_and_masks_follow_the_example_and_rejected_sizes_are_said(tmp_path):
    model, path = Encoder(), tmp_path / "encoder.onnx"
    kwargs = {"ids": torch.randint(20, (2, 6)), "mask": torch.ones(2, 6, dtype=torch.int64)}
    axes = {name: {0: "batch", 1: "seq"} for name in kwargs}
    jit2onnx.export(model, (), path, kwargs=kwargs, dynamic_axes=axes)
    report = jit2onnx.verify(model, (), path, kwargs=kwargs).report
    assert "seq at 1, 5, 6" in report
    assert "skipped seq=7, seq=12, where PyTorch raises: IndexError" in report


@pytest.mark.parametrize(
    "prepare", [lambda model: model, torch.jit.script], ids=["eager", "script"]
)
def test_divergence_is_named_with_its_module_and_line(prepare):
    with jit2onnx.register_decomposition("aten::tanh", wrong_tanh):
        result = failure(prepare(Net().eval()), (torch.randn(3, 4),))
    assert result.outcome == "differs"
    assert "the first node that diverges:\n  aten::tanh: " in result.report
    assert "\n    in inner.1\n" in result.report
    assert line_of(Gate, "tanh") in result.report


def divides(x):
    return x.sum(0) / len(x)


def views(x):
    return x.view(len(x), 2, 2)


@pytest.mark.filterwarnings("ignore::jit2onnx.ExportWarning")
@pytest.mark.parametrize("function", [divides, views])
def test_size_baked_into_an_eager_model_is_reported_as_that(function, tmp_path):
    path = tmp_path / "model.onnx"
    with pytest.raises(jit2onnx.VerificationError, match="tracing baked in the size batch=3") as e:
        jit2onnx.export(Function(function), torch.randn(3, 4), path, verify=True, **BATCH)
    assert e.value.verification.outcome == "baked in"
    assert line_of(function, "len(x)") in str(e.value)
    # At a fixed size the trace is right.
    jit2onnx.export(Function(function), torch.randn(3, 4), io.BytesIO(), verify=True)


@pytest.mark.filterwarnings("ignore::jit2onnx.ExportWarning")
def test_branch_baked_into_an_eager_model_is_not_taken_for_a_size():
    model = Function(lambda x: x * 2 if x[0] > x[1] + 0.999 else x)
    assert "a value or a branch" in failure(model, torch.tensor([1.0, 0.0])).report


@pytest.mark.parametrize("prepare", [Function, torch.jit.script], ids=["eager", "script"])
@pytest.mark.parametrize("meant", ["faint", "clipped", "cut"])
def test_file_that_is_right_on_usual_inputs_only_is_rejected(prepare, meant):
    def faint(x):
        return x * 1e-6

    def clipped(x):
        return x.clamp(0, 6)

    def cut(x):
        return x[:16].relu()

    x, file = torch.randn(3, 4), io.BytesIO()
    jit2onnx.export(Function(lambda x: x * 0 if meant == "faint" else x.relu()), x, file, **BATCH)
    with pytest.raises(jit2onnx.VerificationError, match="mismatch"):
        jit2onnx.verify(prepare(locals()[meant]), x, file)


def test_branch_that_no_input_reached_is_warned_of():
    def rare(x):
        if x.sum() == 12345:
            return x * 2
        return nn.functional.interpolate(nn.functional.pad(x, [1, 1]), scale_factor=2.0)

    with pytest.warns(jit2onnx.ExportWarning, match="no input reached") as caught:
        jit2onnx.export(torch.jit.script(rare), torch.randn(3, 2, 4), io.BytesIO(), verify=True)
    (message,) = [str(x.message) for x in caught if x.category is jit2onnx.ExportWarning]
    assert line_of(rare, "12345") in message


def test_tie_is_not_called_a_mismatch():
    result = failure(Function(lambda x: x.sign().topk(20).indices), torch.randn(3, 50), **BATCH)
    assert result.outcome == "inconclusive"
    assert "a tie" in result.report
    assert "mismatch" not in result.report


def test_inputs_that_an_operator_does_not_define_are_not_called_a_mismatch(request):
    table, file = torch.randn(7, 3), io.BytesIO()
    model = Function(lambda starts: nn.functional.embedding_bag(torch.arange(7), table, starts))
    jit2onnx.export(model, torch.tensor([0, 2, 5]), file)
    # On more threads, PyTorch raises on such offsets.
    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)
    with pytest.raises(jit2onnx.VerificationError, match="outside the promise: the offsets"):
        jit2onnx.verify(model, torch.tensor([0, 2, 5]), file, inputs=[(torch.tensor([0, 5, 2]),)])


class Remembers(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 4, batch_first=True)

    def forward(self, x):
        state = torch.zeros(1, len(x), 4)
        return self.lstm(x.unsqueeze(1), (state, state))[0]


@pytest.mark.parametrize(
    "model",
    [
        Function(views),
        Function(lambda x: x.view(len(x), -1)),
        Function(lambda x: x.reshape(len(x) * 2, 2)),
        Function(lambda x: x + torch.arange(len(x)).unsqueeze(1)),
        Function(lambda x: torch.stack([row * 2 for row in x])),
        Function(lambda x: sum(x[i] for i in range(len(x)))),
        Remembers(),
    ],
)
def test_size_baked_into_a_trace_is_found_without_the_original(model):
    x = torch.randn(3, 4)
    result = failure(torch.jit.trace(model, x), x, **BATCH)
    assert result.outcome == "baked in"
    assert "tracing baked in the size batch=3" in result.report
    assert "test_verify.py:" in result.report


def test_fixed_width_of_a_layer_is_not_blamed_on_tracing():
    x = torch.randn(3, 4)
    model = torch.jit.trace(nn.Linear(4, 2), x)
    report = verified(model, x, input_names=["x"], dynamic_axes={"x": {1: "width"}}).report
    assert "width only at 4" in report


def test_axes_that_must_be_equal_are_varied_together_and_not_blamed_on_tracing():
    def heads(x, y):
        return x.view(x.size(0), 2, 3) + y.view(y.size(0), 2, 3)

    # The length that is traced is also the constant size of a head.
    args = torch.randn(3, 6), torch.randn(3, 6)
    axes = {"x": {0: "n"}, "y": {0: "m"}}
    report = verified(torch.jit.trace(heads, args), args, dynamic_axes=axes).report
    assert "n at 1, 3, 4, 6\n  m at 1, 3, 4, 6\n  skipped n=4, n=6, n=2, m=4" in report


class Cache(nn.Module):
    last: Tensor | None
    rows: list[Tensor]

    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.zeros(0, 2))
        self.last, self.rows, self.calls = None, [], 0

    def forward(self, x):
        last = self.last
        self.keys = torch.cat([self.keys, x])
        self.calls += 1
        self.rows.append(x * 2)
        self.last = x
        total = self.keys.sum(0) * self.calls + torch.cat(self.rows).sum(0)
        return total if last is None else total - last.sum(0)


def test_state_of_every_kind_is_followed_over_several_calls():
    model = torch.jit.script(Cache().eval())
    errors = verified(model, torch.randn(3, 2), state_as_inputs=True, **BATCH).errors
    assert {"keys.next", "calls.next", "rows.next", "last.present.next"} < set(errors)
    assert None not in errors.values()
    assert (model.calls, model.last, model.keys.numel()) == (0, None, 0)


def test_script_function_with_defaults_and_inputs_of_ones_own():
    @torch.jit.script
    def blend(xs: dict[str, Tensor], scale: float, shift: int = 2):
        return xs["a"] * scale + xs["b"] + shift

    args, file = ({"a": torch.ones(2), "b": torch.ones(2)}, 0.1), io.BytesIO()
    jit2onnx.export(blend, args, file)
    calls = [
        (np.float32([1, 2]), torch.ones(2), 0.3),
        ({"a": torch.ones(2), "b": args[0]["b"]}, 2.0),
    ]
    assert "on 2 calls" in jit2onnx.verify(blend, args, file, inputs=calls).report
    with pytest.raises(jit2onnx.ExportError, match=r"the model takes these: xs\.a, xs\.b, scale"):
        jit2onnx.verify(blend, args, file, inputs=[(torch.ones(2),)])


def test_model_that_cannot_be_copied_or_is_interrupted():
    with pytest.warns(FutureWarning):
        normed = nn.utils.weight_norm(nn.Linear(4, 2))
    file = io.BytesIO()
    normed.lock = threading.Lock()
    jit2onnx.export(normed, torch.randn(3, 4), file)
    assert jit2onnx.verify(normed, torch.randn(3, 4), file).outcome == "agrees"

    def interrupted(x):
        if not torch.jit.is_tracing():
            raise KeyboardInterrupt
        return x + 1

    with pytest.raises(KeyboardInterrupt):
        verified(Function(interrupted), torch.ones(2))


def test_library_does_not_link_onnx_runtime():
    library = next(path for path in torch.ops.loaded_libraries if "libjit2onnx" in path)
    linked = subprocess.run(["ldd", library], capture_output=True, text=True, check=True).stdout
    assert "libtorch" in linked
    assert "onnxruntime" not in linked


def test_command_verifies_a_scripted_archive_with_external_data(archive):
    path = archive(torch.jit.script(Net().eval()))
    done = command(path, "--input", "x:float[n,4]", "--output", "y", "--external-data", "--verify")
    assert (done.returncode, done.stderr) == (0, "")
    assert path.with_suffix(".onnx.data").stat().st_size > 0
    assert "n at 1, 3, 4, 6\n  y: largest error " in done.stdout


def test_command_makes_up_ids_and_masks(archive):
    specs = ["--input", "ids:int64[batch,seq]", "--input", "mask:int64[batch,seq]"]
    done = command(archive(torch.jit.script(Encoder().eval())), *specs, "--verify")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "batch at 1, 3, 4, 6\n  seq at 1, 5, 6\n  skipped seq=10" in done.stdout


def test_command_names_the_node_that_diverges(archive, tmp_path):
    wrong = tmp_path / "wrong.py"
    wrong.write_text("def f(x):\n    return x.sin()\n")
    path = archive(torch.jit.trace(Net().eval(), torch.randn(3, 4)))
    done = command(path, "--verify", "--decomposition", f"aten::tanh={wrong}")
    assert done.returncode == NOT_VERIFIED
    assert "beyond the tolerance" in done.stdout
    assert "aten::tanh" in done.stdout
    assert line_of(Gate, "tanh") in done.stdout
    tolerant = command(path, "--verify", "--atol", "9", "--decomposition", f"aten::tanh={wrong}")
    assert tolerant.returncode == 0


def test_command_reports_a_baked_in_size_also_on_given_inputs(archive, tmp_path):
    path = archive(torch.jit.trace(Function(views), torch.randn(3, 4)))
    np.save(tmp_path / "x.npy", np.ones((5, 4), np.float32))
    for extra in ([], ["--verify-input", tmp_path / "x.npy"]):
        done = command(path, "--input", "x:float[n,4]", "--verify", *extra)
        assert done.returncode == NOT_VERIFIED
        assert "tracing baked in the size n=3" in done.stdout
        assert line_of(views, "len(x)") in done.stdout


class Picky(nn.Module):
    def forward(self, x, count: int):
        assert torch.equal(x[0], torch.arange(3.0)) and count == x.size(0)
        return x * count


def test_command_reads_inputs_that_libtorch_saved(archive, tmp_path):
    # torch::save writes a module whose parameters are numbered.
    holder = nn.Module()
    for number, tensor in enumerate([torch.arange(6.0).view(2, 3), torch.tensor(2)]):
        holder.register_parameter(str(number), nn.Parameter(tensor, requires_grad=False))
    torch.jit.script(holder).save(tmp_path / "call.pt")
    flags = ["-i", "x:float[2,3]", "-i", "count:int", "--verify-input", tmp_path / "call.pt"]
    done = command(archive(torch.jit.script(Picky())), "--verify", *flags)
    assert done.returncode == 0, done.stdout + done.stderr


def test_command_reads_inputs_from_numpy_and_torch_files(archive, tmp_path):
    def rows(count):
        return np.arange(3.0 * count).reshape(count, 3)

    np.save(tmp_path / "x.npy", np.asfortranarray(rows(2)).astype(">f4"))
    np.save(tmp_path / "count.npy", np.int32(2))
    torch.save((torch.tensor(rows(4)), 4), tmp_path / "tuple.pt")
    torch.save({"count": 5, "x": torch.tensor(rows(5))}, tmp_path / "dict.pt")
    torch.save(torch.tensor(rows(7)), tmp_path / "x.pt")
    np.save(tmp_path / "seven.npy", 7)
    start = [
        archive(torch.jit.script(Picky())),
        "-i",
        "x:float[n,3]",
        "-i",
        "count:int",
        "--verify",
    ]

    def run(*files):
        return command(*start, *(f"--verify-input={file}" for file in files), cwd=tmp_path)

    (tmp_path / "short.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    for files, status, cause in [
        (["short.npy"], 1, "truncated"),
        (["x.npy"], 2, "lacks the input 'count'"),
        (["count.npy", "x.npy"], 2, "does not fit 'x:float32[n,3]': it is int32[]"),
    ]:
        done = run(*files)
        assert (done.returncode, cause in done.stderr) == (status, True), done.stderr
    assert not (tmp_path / "model.onnx").exists()

    done = run("count=count.npy", "x=x.npy", "tuple.pt", "dict.pt", "x.pt", "seven.npy")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "on 4 calls\n  n at 2, 4, 5, 7\n" in done.stdout
    generated = run()
    assert generated.returncode == NOT_VERIFIED
    assert "give inputs of your own" in generated.stdout


def test_command_needs_onnx_runtime_only_to_verify(archive, tmp_path):
    path = archive(torch.jit.trace(Gate(), torch.ones(2)))
    missing = {**os.environ, "JIT2ONNX_ONNXRUNTIME": str(tmp_path / "missing.so")}
    done = command(path, "--verify", env=missing)
    assert done.returncode == 1
    assert "verifying needs ONNX Runtime" in done.stderr
    assert "missing.so" in done.stderr
    assert not path.with_suffix(".onnx").exists()
    assert command(path, env=missing).returncode == 0
    # The option comes before the variable.
    installed = runtime_library("onnxruntime")
    assert command(path, "--verify", "--onnxruntime", installed, env=missing).returncode == 0


class Pooled(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(10, 4)

    def forward(self, ids, weights, shift):
        tokens = torch.tanh(self.words(ids) * weights + shift.unsqueeze(1)).softmax(1)
        return tokens, (tokens * weights).sum(1)


def test_jagged_inputs_are_checked_one_sequence_at_a_time(archive, tmp_path):
    specs = ["ids:int64[batch,*seq]", "weights:float[batch,*seq,4]", "shift:float[batch,4]"]
    start = [
        archive(torch.jit.script(Pooled().eval())),
        *(f"--input={s}" for s in specs),
        "--verify",
    ]
    done = command(*start)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "batch at 1, 3, 4, 6\n  *seq at 1, 5, 6, 10\n" in done.stdout
    assert done.stdout.count("largest error") == 3

    call = torch.arange(5), torch.tensor([0, 2, 2, 5]), torch.randn(5, 4), torch.randn(3, 4)
    torch.save(call, tmp_path / "call.pt")
    done = command(*start, "--verify-input", tmp_path / "call.pt")
    assert done.returncode == 0, done.stdout + done.stderr


def test_jagged_examples_and_their_divergence():
    ids = torch.nested.nested_tensor_from_jagged(torch.arange(5), torch.tensor([0, 2, 2, 5]))
    weights = torch.nested.nested_tensor_from_jagged(torch.randn(5, 4), ids.offsets())
    model, args = torch.jit.script(Pooled().eval()), (ids, weights, torch.randn(3, 4))
    axes = {"dynamic_axes": {name: {0: "batch"} for name in ("ids", "weights", "shift")}}
    assert "batch at 1, 3, 4, 6" in verified(model, args, **axes).report
    with jit2onnx.register_decomposition("aten::tanh", wrong_tanh):
        assert line_of(Pooled, "tanh") in failure(model, args, **axes).report


def quantized(model, x):
    model = nn.Sequential(quantization.QuantStub(), model, quantization.DeQuantStub()).eval()
    model.qconfig = quantization.get_default_qconfig()
    observed = quantization.prepare(model)
    observed(x)
    return torch.jit.trace(quantization.convert(observed), x)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_rounding_that_a_quantized_model_amplifies_is_no_mismatch():
    def amplifier(depth):
        layers = []
        for _ in range(depth):
            layers += [nn.Linear(128, 128), nn.Hardtanh(-1, 1), nn.LayerNorm(128)]
            nn.init.normal_(layers[-3].weight, std=0.1)
        return quantized(nn.Sequential(*layers), x)

    x, file = torch.randn(200, 128), io.BytesIO()
    model = amplifier(4)
    jit2onnx.export(model, x, file)
    assert "; rounding alone moves it by" in jit2onnx.verify(model, x, file).report
    with pytest.raises(jit2onnx.VerificationError, match="mismatch"):
        jit2onnx.verify(model, x, file, atol=0.01)
    with pytest.raises(jit2onnx.VerificationError, match="mismatch"):
        jit2onnx.verify(amplifier(4), x, file)
    chaotic = failure(amplifier(40), x)
    assert (chaotic.outcome, "too far to tell" in chaotic.report) == ("inconclusive", True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_quantized_results_may_differ_by_steps_but_not_by_more():
    def layers():
        return nn.Sequential(nn.Linear(64, 256), nn.Hardswish(), nn.Linear(256, 256))

    x, file = torch.randn(50, 64), io.BytesIO()
    model = quantized(layers(), x)
    jit2onnx.export(model, x, file, verify=True, **BATCH)
    dynamic = torch.jit.trace(quantization.quantize_dynamic(layers().eval()), x)
    assert verified(dynamic, x, **BATCH).outcome == "agrees"
    with pytest.raises(jit2onnx.VerificationError, match="other weights"):
        jit2onnx.verify(quantized(layers(), x), x, file)
