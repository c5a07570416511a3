"""precision, quantize, and the error that they cause."""

import io
import itertools
import subprocess
import warnings

import jit2onnx
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from conftest import BATCH, Holding
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator
from torch import nn

# For each scheme, the most relative error, and the most share of the float32 file's size.
SCHEMES = {"int8-weights": (0.02, 0.32), "int4-weights": (0.2, 0.2), "int8-dynamic": (0.04, 0.3)}


def written(model, *args, **options):
    file = io.BytesIO()
    jit2onnx.export(model, args, file, **{"opset_version": 21, **options})
    onnx.checker.check_model(file.getvalue(), full_check=True)
    return file.getvalue()


def stored(file):
    return {x.name: x.data_type for x in onnx.load_from_string(file).graph.initializer}


def error_of(file, model, *args, runtime=onnxruntime.InferenceSession):
    names = [value.name for value in onnx.load_from_string(file).graph.input]
    with np.errstate(all="ignore"):
        got = runtime(file).run(None, {n: x.numpy() for n, x in zip(names, args, strict=True)})[0]
    want = model(*args).detach()
    assert (got.shape, got.dtype) == (tuple(want.shape), want.numpy().dtype)
    return float((torch.from_numpy(got).double() - want).norm() / want.double().norm())


def layers(*widths):
    pairs = itertools.pairwise(widths)
    return nn.Sequential(*(x for a, b in pairs for x in (nn.Linear(a, b), nn.ReLU())))[:-1].eval()


class Language(nn.Module):
    def __init__(self, tied, width=128):
        super().__init__()
        self.table, self.body = nn.Embedding(200, width), layers(width, 512, width)
        self.head = nn.Linear(width, 200, bias=False)
        if tied:
            self.head.weight = self.table.weight

    def forward(self, ids):
        return self.head(self.body(self.table(ids)))


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("tied", [False, True])
def test_quantized_file_is_small_and_close(scheme, tied):
    model, ids = Language(tied).eval(), torch.randint(200, (2, 9))
    file = written(model, ids, quantize=scheme, **BATCH)
    error, share = SCHEMES[scheme]
    assert len(file) < share * len(written(model, ids))
    assert 0 < error_of(file, model, torch.randint(200, (3, 9))) < error
    assert error_of(file, model, ids, runtime=ReferenceEvaluator) < error


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("tied", [False, True])
def test_onnx_runtime_fuses_every_product(scheme, tied, tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "loaded.onnx")
    file = written(Language(tied).eval(), torch.randint(200, (2, 9)), quantize=scheme, **BATCH)
    onnxruntime.InferenceSession(file, options)
    types = [node.op_type for node in onnx.load(tmp_path / "loaded.onnx").graph.node]
    assert types.count("DynamicQuantizeMatMul" if "dynamic" in scheme else "MatMulNBits") == 3


@pytest.mark.parametrize("scheme", ["int8-weights", "int4-weights"])
def test_a_target_that_only_dequantizes_integers(scheme):
    model = nn.Sequential(Language(True), nn.Conv1d(9, 64, 3)).eval()
    ids = torch.randint(200, (2, 9))
    file = written(model, ids, quantize=scheme, target="tensorrt")
    types = stored(file)
    for node in onnx.load_from_string(file).graph.node:
        is_integer = types.get(node.input[0]) in (TensorProto.INT8, TensorProto.INT4)
        assert is_integer == (node.op_type == "DequantizeLinear")
    assert error_of(file, model, ids) < SCHEMES[scheme][0]


def addmm(self, x):
    return torch.addmm(self.bias, x, self.matrix, beta=2, alpha=3)


def lstm(self, x):
    return self.inner(x)[0]


@pytest.mark.parametrize("lossy", [*({"quantize": s} for s in SCHEMES), {"precision": "float16"}])
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: layers(77, 131), (3, 77)),
        (lambda: layers(77, 131), (77,)),
        (lambda: Holding(addmm, bias=torch.randn(99), matrix=torch.randn(65, 99)), (3, 65)),
        (lambda: nn.Sequential(nn.Conv2d(16, 64, 3), nn.BatchNorm2d(64)), (1, 16, 6, 6)),
        (lambda: nn.ConvTranspose1d(64, 32, 5), (1, 64, 6)),
        (lambda: Holding(lstm, inner=nn.LSTM(48, 48)), (5, 2, 48)),
        (lambda: nn.TransformerEncoderLayer(96, 4, 256), (5, 2, 96)),
    ],
)
def test_each_kind_of_layer(make, shape, lossy):
    model, x = make().eval(), torch.randn(shape)
    file = written(model, x, **lossy)
    error, share = SCHEMES.get(lossy.get("quantize"), (2e-3, 0.5))
    assert len(file) < (max(share, 0.25) + 0.1) * len(written(model, x))
    assert 0 < error_of(file, model, x) < error


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("width", [24, 50, 77])
def test_embedding_of_any_width_takes_any_index(scheme, width):
    model = nn.Embedding(100, width, padding_idx=0)
    for ids in (torch.tensor(7), torch.arange(12).view(2, 3, 2)):
        assert error_of(written(model, ids, quantize=scheme), model, ids) < SCHEMES[scheme][0]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_quantizing_goes_with_half_precision(scheme):
    model, ids = Language(True).eval(), torch.randint(200, (2, 9))
    both = written(model, ids, quantize=scheme, precision="float16")
    assert error_of(both, model, ids) < SCHEMES[scheme][0]
    half = Language(True).eval().half()
    assert error_of(written(half, ids, quantize=scheme), half, ids) < SCHEMES[scheme][0]


def test_int4_scales_beat_those_from_the_maximum():
    model, x = nn.Linear(256, 64, bias=False), torch.eye(256)
    blocks = nn.init.normal_(model.weight).detach().view(-1, 32)
    scales = blocks.abs().amax(1, True) / 7
    plain = ((blocks / scales).round() * scales - blocks).norm() / blocks.norm()
    file = written(model, x, quantize="int4-weights")
    assert stored(file)["weight"] == TensorProto.INT4
    assert error_of(file, model, x, runtime=ReferenceEvaluator) < 0.9 * plain


class Flowing(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(128, 128)

    def forward(self, x):
        total = torch.full_like(x, 3000)
        for _ in range(x.size(0)):
            x = self.layer(x).tanh() if x[0, 0, 0] > 0 else self.layer(-x).relu()
            total = total + x
        return total - 3000


@pytest.mark.parametrize(
    ("lossy", "share", "error"),
    [({"precision": "float16"}, 0.56, 3e-3), ({"quantize": "int8-weights"}, 0.35, 0.03)],
)
def test_branches_and_loops_share_one_small_weight(lossy, share, error):
    model, x = torch.jit.script(Flowing().eval()), torch.randn(2, 2, 128)
    file = written(model, x, **lossy, **BATCH)
    assert len(file) < share * len(written(model, x, **BATCH))
    for runtime in (onnxruntime.InferenceSession, ReferenceEvaluator):
        assert 0 < error_of(file, model, x, runtime=runtime) < error


def rms_norm(self, x):
    h = self.first(x * 500)
    return self.second(h * (h.pow(2).mean(-1, keepdim=True) + 1e-12).rsqrt())


def layer_norm(self, x):
    return self.second(nn.functional.layer_norm(self.first(x * 500), [64]))


def angles(self, x):
    positions = torch.arange(x.size(0))[:, None] * 1001 + 70000
    return self.second(self.first(x) * (positions * torch.linspace(0.5, 1, 64)).cos())


def masked(self, x):
    h = self.first(x * 300)
    hidden = (x[:, :1] > 0).float() * torch.finfo(torch.float32).min
    return self.second((h @ h.T + hidden).softmax(-1) @ h)


def coordinates(self, x):
    return (self.first(x).sigmoid() + torch.arange(64.0) * 100) - torch.arange(64.0) * 100


def exponentials(self, x):
    e = (self.first(x) + 15).exp()
    return self.second(e / e.sum(-1, keepdim=True))


def large_input(self, x):
    return self.second(self.first(x * 1e6))


@pytest.mark.parametrize(
    "forward", [rms_norm, layer_norm, angles, masked, coordinates, exponentials, large_input]
)
@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_what_would_overflow_stays_in_float32(forward, precision):
    model = Holding(forward, first=nn.Linear(64, 64), second=nn.Linear(64, 64)).eval()
    x, is_brain = torch.randn(6, 64), precision == "bfloat16"
    file = written(
        model, x, precision=precision, target="onnx" if is_brain else "onnxruntime", **BATCH
    )
    assert stored(file)["first.weight"] == getattr(TensorProto, precision.upper())
    assert error_of(file, model, x, runtime=ReferenceEvaluator) < (0.03 if is_brain else 3e-3)


def test_layers_compute_in_half_and_a_tied_weight_is_stored_once():
    model, ids = Language(True).eval(), torch.randint(200, (2, 9))
    file = written(model, ids, precision="float16")
    assert set(stored(file).values()) == {TensorProto.FLOAT16}
    assert [node.op_type for node in onnx.load_from_string(file).graph.node].count("Cast") == 1
    assert len(file) < 0.51 * len(written(model, ids))


@pytest.mark.parametrize(
    ("lossy", "value", "words"),
    [
        ({"precision": "float16"}, 1e5, "'0.weight' stays in float32"),
        ({"quantize": "int8-weights"}, -torch.inf, "'0' holds infinity or NaN"),
    ],
)
def test_a_weight_that_does_not_fit_stays(lossy, value, words):
    model, x = layers(64, 64, 64), torch.rand(3, 64)
    model[0].weight.data[3, 5] = value
    with pytest.warns(jit2onnx.ExportWarning, match=words):
        file = written(model, x, **lossy)
    assert stored(file)["0.weight"] == TensorProto.FLOAT != stored(file)["2.weight"]
    assert error_of(file, model, x, runtime=ReferenceEvaluator) < 0.02


@pytest.mark.parametrize("lossy", [{"precision": "float16"}, {"quantize": "int8-weights"}])
@pytest.mark.parametrize("how", ["eager", "script", "program"])
def test_excluded_modules_are_left_alone(lossy, how):
    model, ids = Language(False).eval(), torch.randint(200, (2, 9))
    given = {"eager": lambda m: m, "script": torch.jit.script}.get(
        how, lambda m: torch.export.export(m, (ids,))
    )(model)
    types = stored(written(given, ids, exclude=["body.0", "table"], **lossy))
    kept = {name for name in types if name.endswith("weight") and types[name] == TensorProto.FLOAT}
    assert kept == {"body.0.weight", "table.weight"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"quantize": "int4-weights", "opset_version": 18}, "lowest opset .* is 21"),
        ({"quantize": "int8-dynamic", "opset_version": 10}, "lowest opset .* is 11"),
        ({"precision": "bfloat16"}, "(?s)has no Gemm in bfloat16.*'onnx' at opset 21"),
        ({"precision": "bfloat16", "target": "onnx", "opset_version": 12}, "opset .* is 13"),
        ({"quantize": "int8-dynamic", "target": "tensorrt"}, "(?s)no MatMulInteger.*'onnxruntime'"),
        ({"precision": "int8"}, "must be .*'float16'"),
        ({"precision": torch.float16}, "must be a name"),
        ({"precision": "float16", "exclude": ["0.wei"]}, "cannot exclude '0.wei'.*'0.weight'"),
        ({"precision": "float16", "export_params": False}, "must be stored"),
        ({"precision": "float16", "max_error": float("nan")}, "above 0"),
        ({"quantize": "int4-weights", "max_error": 1e-9}, "cannot keep the error within"),
        ({"exclude": ["0"]}, "needs a precision or a quantization"),
        ({"max_error": 0.1}, "needs a precision or a quantization"),
    ],
)
def test_refusals_say_what_would_work(options, words):
    with pytest.raises(jit2onnx.ExportError, match=words):
        written(layers(64, 64, 64), torch.randn(3, 64), **options)


def test_a_model_with_nothing_to_quantize_is_told_so():
    with pytest.warns(jit2onnx.ExportWarning, match="nothing was quantized"):
        written(layers(4, 4), torch.randn(3, 4), quantize="int8-weights")


class Uneven(nn.Module):
    def __init__(self):
        super().__init__()
        self.quiet, self.loud, self.middle = (nn.Linear(64, 64) for _ in range(3))

    def forward(self, x):
        return self.quiet(x) * 0.01 + self.loud(x) + self.middle(x) * 0.1


@pytest.mark.parametrize("lossy", [*({"quantize": s} for s in SCHEMES), {"precision": "float16"}])
def test_verification_measures_the_error_and_ranks_the_layers(lossy):
    model, x = Uneven().eval(), torch.randn(8, 64)
    file = written(model, torch.randn(2, 64), **lossy, **BATCH)
    result = jit2onnx.verify(model, (x,), io.BytesIO(file), inputs=[(x,)])
    assert result.relative_error == pytest.approx(error_of(file, model, x), rel=0.05)
    assert list(result.layers) == ["loud", "middle", "quiet"]
    for limit in ({"max_error": result.relative_error / 2}, {"rtol": 0, "atol": 1e-7}):
        with pytest.raises(jit2onnx.VerificationError, match="mismatch"):
            jit2onnx.verify(model, (x,), io.BytesIO(file), **limit)
    model.middle.weight.data *= 4
    with pytest.raises(jit2onnx.VerificationError, match="other weights"):
        jit2onnx.verify(model, (x,), io.BytesIO(file))


@pytest.mark.parametrize(
    ("limit", "kept"), [(0.5, []), (0.02, ["loud"]), (2e-3, ["loud", "middle"])]
)
def test_the_fewest_layers_are_left_alone(limit, kept):
    model, x = Uneven().eval(), torch.randn(8, 64)
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        file = written(model, x, quantize="int4-weights", max_error=limit, verify=True)
    assert error_of(file, model, x) <= limit
    types = stored(file)
    assert [
        n for n in ("loud", "middle", "quiet") if types[f"{n}.weight"] == TensorProto.FLOAT
    ] == kept
    assert any(f"not compressed: {', '.join(kept)}" in str(n.message) for n in notes) == bool(kept)


def test_the_error_is_measured_on_jagged_inputs():
    model = Uneven().eval()
    x = torch.nested.nested_tensor([torch.randn(3, 64), torch.randn(5, 64)], layout=torch.jagged)
    with pytest.warns(jit2onnx.ExportWarning, match="not compressed: loud$"):
        written(
            model, x, quantize="int4-weights", max_error=0.02, verify_inputs=[(x,)], verify=True
        )


@pytest.mark.parametrize("name", ["model.pt", "model.pt2"])
def test_the_command(name, tmp_path):
    model, x = Uneven().eval(), torch.randn(8, 64)
    if name.endswith("2"):
        torch.export.save(torch.export.export(model, (x,)), tmp_path / name)
    else:
        torch.jit.trace(model, x).save(tmp_path / name)
    np.save(tmp_path / "x.npy", x)

    def run(*flags):
        flags = [name, "--opset", "21", "--quantize", "int4-weights", "--max-error", "0.02", *flags]
        return subprocess.run(["jit2onnx", *flags], capture_output=True, text=True, cwd=tmp_path)

    done = run("--verify", "--verify-input", "x.npy", "--exclude", "quiet")
    assert done.returncode == 0, done.stderr + done.stdout
    assert "not compressed: loud" in done.stderr
    assert "each alone:\n  middle: " in done.stdout
    assert error_of((tmp_path / "model.onnx").read_bytes(), model, x) < 0.02
    assert "give inputs to measure it on" in run().stderr
