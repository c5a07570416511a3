"""Models that torch.ao.quantization produces."""

import copy
import io
import subprocess
from collections import Counter

import jit2onnx
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torchvision
from torch import nn
from torch.ao import quantization as ao
from torch.ao.nn import quantized as nnq
from torch.ao.quantization import quantize_fx
from torch.nn.utils import rnn
from torch.utils._pytree import tree_leaves

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

FREE_BATCH = {"input_names": ["x"], "dynamic_axes": {"x": [0]}}
IMAGE = (4, 9, 8)


@pytest.fixture(autouse=True)
def engine(request):
    before = torch.backends.quantized.engine
    torch.backends.quantized.engine = getattr(request, "param", "fbgemm")
    yield torch.backends.quantized.engine
    torch.backends.quantized.engine = before


def on_engines(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


def reloaded(module):
    buffer = io.BytesIO()
    torch.jit.save(module, buffer)
    buffer.seek(0)
    return torch.jit.load(buffer)


def static(model, shape, qconfig=None):
    model = ao.QuantWrapper(model).eval()
    model.qconfig = qconfig or ao.get_default_qconfig(torch.backends.quantized.engine)
    observed = ao.prepare(model)
    observed(torch.randn(32, *shape))
    return ao.convert(observed)


def assert_within_steps(exported, module, x, steps=1):
    with torch.no_grad():
        want = module(x)
    step = want.unique().diff().min().item()
    (got,) = exported(x)
    np.testing.assert_allclose(got, want.numpy(), rtol=0, atol=(steps + 0.01) * step, strict=True)


def assert_close(exported, module, *args, atol):
    with torch.no_grad():
        wanted = tree_leaves(module(*args))
    for got, want in zip(exported(*args), wanted, strict=True):
        np.testing.assert_allclose(got, want.numpy(), rtol=0, atol=atol, strict=True)


def optimized_operators(exported, folder):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "optimized.onnx")
    onnxruntime.InferenceSession(exported.proto.SerializeToString(), options)
    return Counter(node.op_type for node in onnx.load(folder / "optimized.onnx").graph.node)


def stored_types(exported):
    names = onnx.TensorProto.DataType
    return {each.name: names.Name(each.data_type) for each in exported.proto.graph.initializer}


def fused(*layers):
    return ao.fuse_modules(nn.Sequential(*layers).eval(), [str(i) for i in range(len(layers))])


LAYERS = {
    "linear": (lambda: nn.Linear(8, 5), (8,)),
    "linear_relu": (lambda: fused(nn.Linear(8, 5), nn.ReLU()), (3, 8)),
    "linear_no_bias": (lambda: nn.Linear(8, 5, bias=False), (2, 3, 8)),
    "conv1d_relu": (lambda: fused(nn.Conv1d(4, 6, 3, 2, 2, 2), nn.ReLU()), (4, 15)),
    "conv2d": (lambda: nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 0), groups=2), IMAGE),
    "conv2d_relu": (lambda: fused(nn.Conv2d(4, 6, 3), nn.BatchNorm2d(6), nn.ReLU()), IMAGE),
    "depthwise": (lambda: nn.Conv2d(4, 4, 3, padding=1, groups=4, bias=False), IMAGE),
    "reflected": (lambda: nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect"), IMAGE),
    "conv3d_relu": (lambda: fused(nn.Conv3d(2, 4, 2), nn.ReLU()), (2, 4, 5, 3)),
    "transposed1d": (lambda: nn.ConvTranspose1d(4, 6, 3, 2, 1, 1), (4, 7)),
    "transposed2d": (lambda: nn.ConvTranspose2d(4, 4, 3, 2, groups=2), IMAGE),
    "transposed3d": (lambda: nn.ConvTranspose3d(2, 3, 2, 2), (2, 3, 4, 3)),
    "batch_norm_relu": (lambda: fused(nn.BatchNorm3d(2), nn.ReLU()), (2, 3, 4, 3)),
    "prelu": (lambda: nn.PReLU(4), IMAGE),
    "elu": (nn.ELU, IMAGE),
    "hardswish": (nn.Hardswish, IMAGE),
    "relu6": (lambda: nn.ReLU6(inplace=True), IMAGE),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layer_at_opset_10(name, convert):
    make, shape = LAYERS[name]
    x = torch.randn(2, *shape)
    module = torch.jit.trace(static(make(), shape, ao.default_qconfig), x)
    exported = convert(module, x, opset_version=10, **FREE_BATCH)
    assert_within_steps(exported, module, torch.randn(5, *shape))


@on_engines("x86", "fbgemm", "qnnpack", "onednn")
@pytest.mark.parametrize("name", ["linear_relu", "conv1d_relu", "conv2d", "transposed2d"])
def test_scripted_layer_on_each_engine(name, engine, convert):
    make, shape = LAYERS[name]
    # Without VNNI, x86 kernels saturate on more than 7 bits. QNNPACK's do not.
    qconfig = ao.get_default_qconfig("qnnpack" if engine == "qnnpack" else "x86")
    if name == "transposed2d":
        qconfig = qconfig._replace(weight=ao.default_weight_observer)
    module = reloaded(torch.jit.script(static(make(), shape, qconfig)))
    x = torch.randn(3, *shape)
    assert_within_steps(convert(module, x, **FREE_BATCH), module, x)


def test_per_channel_weights_need_opset_13(convert):
    x = torch.randn(2, 8)
    module = torch.jit.trace(static(nn.Linear(8, 5), (8,)), x)
    assert_within_steps(convert(module, x, opset_version=13), module, x)
    with pytest.raises(jit2onnx.ExportError, match=r"lowest opset .* is 13"):
        convert(module, x, opset_version=12)


@pytest.mark.parametrize("name", ["linear", "conv2d"])
def test_weights_with_unequal_zero_points(name, convert):
    make, shape = LAYERS[name]
    weights = ao.PerChannelMinMaxObserver.with_args(dtype=torch.qint8)
    x = torch.randn(3, *shape)
    module = torch.jit.trace(static(make(), shape, ao.default_qconfig._replace(weight=weights)), x)
    assert_within_steps(convert(module, x), module, x)


@pytest.mark.parametrize("opset", [10, 18])
@pytest.mark.parametrize("name", ["linear", "conv2d"])
def test_bias_too_large_for_int32(name, opset, convert):
    make, shape = LAYERS[name]
    layer = make()
    nn.init.uniform_(layer.weight, -1e-7, 1e-7)
    nn.init.uniform_(layer.bias, -900, 900)
    x = torch.randn(3, *shape)
    module = torch.jit.trace(static(layer, shape, ao.default_qconfig), x)
    assert_within_steps(convert(module, x, opset_version=opset), module, x, steps=0)


@pytest.mark.parametrize(("target", "weights"), [("onnxruntime", "UINT8"), ("onnx", "INT8")])
def test_weights_stay_integers_under_their_names(target, weights, convert, tmp_path):
    x = torch.randn(2, *IMAGE)
    model = static(nn.Sequential(nn.Conv2d(4, 6, 3), nn.Linear(6, 5)), IMAGE)
    exported = convert(torch.jit.trace(model, x), x, target=target)
    stored = stored_types(exported)
    assert [stored[f"module.{i}.weight"] for i in (0, 1)] == [weights] * 2
    assert [stored[f"module.{i}.bias"] for i in (0, 1)] == ["INT32"] * 2
    operators = optimized_operators(exported, tmp_path)
    assert (operators["QLinearConv"], operators["QGemm"]) == (1, 1)


def test_resnet18_is_small_and_runs_on_integers(convert, load, tmp_path):
    model = torchvision.models.quantization.resnet18().eval()
    x = torch.randn(4, 3, 32, 32)
    float_size = convert(model, x).proto.ByteSize()
    model.fuse_model()
    model.qconfig = ao.get_default_qconfig("fbgemm")
    ao.prepare(model, inplace=True)(x)
    module = torch.jit.trace(ao.convert(model, inplace=True), x, check_trace=False)
    module.save(tmp_path / "resnet18.pt")
    subprocess.run(["jit2onnx", tmp_path / "resnet18.pt"], check=True, capture_output=True)

    exported = load(str(tmp_path / "resnet18.onnx"))
    assert exported.proto.ByteSize() < 0.3 * float_size
    operators = optimized_operators(exported, tmp_path)
    assert (operators["QLinearConv"], operators["QLinearAdd"], operators["QGemm"]) == (20, 8, 1)
    assert not {"Conv", "FusedConv", "Gemm"} & operators.keys()
    assert_within_steps(exported, module, x, steps=6)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Conv2d(4, 4, 3, padding=1)
        self.norm = nn.BatchNorm2d(4)
        self.second = nn.Conv2d(4, 4, 1)
        self.head = nn.Linear(8, 12)
        self.leaky = nn.LeakyReLU()
        self.last = nn.Linear(12, 12)
        self.tanh = nn.Tanh()

    def forward(self, x):
        y = torch.relu(self.norm(self.first(x)))
        z = torch.relu(self.second(y) + x.flip(1))
        return self.tanh(self.last(self.leaky(self.head(torch.cat([y, z * 2], 1).mean([2, 3])))))


def observed_by_fx(**options):
    x = torch.randn(16, *IMAGE)
    mapping = ao.get_default_qconfig_mapping(torch.backends.quantized.engine)
    # Without VNNI, x86 kernels saturate on more than 7 bits.
    for kind in (nn.Conv2d, nn.BatchNorm2d, nn.Linear, nn.LeakyReLU, nn.Tanh, torch.relu):
        mapping.set_object_type(kind, ao.get_default_qconfig("x86"))
    mapping.set_global(ao.get_default_qconfig("x86"))
    model = quantize_fx.prepare_fx(Residual().eval(), mapping, (x,), **options)
    model(x)
    return model


@pytest.mark.parametrize("form", ["traced", "scripted", "frozen", "reference"])
def test_fx_model(form, convert):
    x = torch.randn(3, *IMAGE)
    if form == "reference":
        module = torch.jit.trace(quantize_fx.convert_to_reference_fx(observed_by_fx()), x)
    else:
        model = quantize_fx.convert_fx(observed_by_fx())
        module = torch.jit.trace(model, x) if form == "traced" else torch.jit.script(model)
    module = reloaded(torch.jit.freeze(module.eval()) if form == "frozen" else module)
    assert_close(convert(module, x, **FREE_BATCH), module, x, atol=2.5 / 128)


@on_engines("onednn")
def test_operators_that_only_onednn_fuses(engine, convert):
    config = {"backend_config": ao.backend_config.onednn.get_onednn_backend_config()}
    x = torch.randn(3, *IMAGE)
    module = torch.jit.trace(quantize_fx.convert_fx(observed_by_fx(**config), **config), x)
    for name in ("linear_leaky_relu", "linear_tanh"):
        assert name in str(module.inlined_graph)
    assert_close(convert(module, x), module, x, atol=2.5 / 128)


class Accumulates(nn.Module):
    def __init__(self, rereads):
        super().__init__()
        self.rereads = rereads
        self.conv = torch.ao.nn.intrinsic.quantized.ConvAddReLU2d(4, 4, 1)
        weight = torch.quantize_per_tensor(torch.randn(4, 4, 1, 1), 0.05, 0, torch.qint8)
        self.conv.set_weight_bias(weight, torch.randn(4))
        self.conv.scale = 0.1

    def forward(self, x):
        summand = torch.quantize_per_tensor(x * 2, 0.1, 64, torch.quint8)
        y = self.conv(torch.quantize_per_tensor(x, 0.05, 64, torch.quint8), summand).dequantize()
        return y + summand.dequantize() if self.rereads else y


@on_engines("onednn")
def test_convolution_that_may_overwrite_its_summand(engine, convert):
    x = torch.randn(2, *IMAGE)
    module = torch.jit.trace(Accumulates(rereads=False), x)
    assert_within_steps(convert(module, x), module, x)
    with pytest.raises(jit2onnx.ExportError, match="may have overwritten"):
        convert(torch.jit.trace(Accumulates(rereads=True), x), x)


def test_graph_mode_model(convert):
    x = torch.randn(16, *IMAGE)
    model = torch.jit.script(Residual().eval())
    module = ao.quantize_jit(model, {"": ao.default_qconfig}, lambda each, x: each(x), [x])
    assert_close(convert(reloaded(module), x), module, x, atol=2.5 / 128)


class PartlyQuantized(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.before, self.after = (nnq.Quantize(0.03, 128, torch.quint8) for _ in range(2))
        self.layer = layer
        with torch.no_grad():
            layer.weight[0] *= 300  # So that the others would not survive rounding.

    def forward(self, x):
        return self.after(self.layer(self.before(x).dequantize())).dequantize()


@pytest.mark.parametrize("name", ["linear", "linear_no_bias", "conv2d", "transposed2d"])
def test_float_layer_between_quantized_ones_stays_float(name, convert):
    make, shape = LAYERS[name]
    x = torch.randn(3, *shape)
    module = torch.jit.trace(PartlyQuantized(make()).eval(), x)
    assert_within_steps(convert(module, x), module, x)


def trained_with_fake_quantization(version):
    model = ao.QuantWrapper(nn.Sequential(nn.Conv2d(4, 6, 3), nn.ReLU(), nn.Linear(6, 5)))
    model.qconfig = ao.get_default_qat_qconfig(torch.backends.quantized.engine, version)
    ao.prepare_qat(model.train(), inplace=True)
    for _ in range(3):
        model(torch.randn(8, *IMAGE))
    return model.eval()


@on_engines("fbgemm", "qnnpack")
@pytest.mark.parametrize("version", [0, 1])
def test_quantization_aware_model(version, engine, convert):
    model = trained_with_fake_quantization(version)
    x = torch.randn(3, *IMAGE)
    with pytest.raises(jit2onnx.ExportError):
        convert(torch.jit.trace(copy.deepcopy(model), x, check_trace=False), x)
    model.apply(ao.disable_observer)
    module = torch.jit.trace(model, x)
    exported = convert(module, x, **FREE_BATCH)
    assert_within_steps(exported, module, x, steps=2)
    assert stored_types(exported)["module.0.weight"] == "UINT8"


class FakeQuantized(nn.Sequential):
    def __init__(self, kind):
        super().__init__(kind(observer=ao.MovingAverageMinMaxObserver))
        self(torch.randn(50))
        self.eval().apply(ao.disable_observer)


@pytest.mark.parametrize("kind", [ao.FakeQuantize, ao.FusedMovingAvgObsFakeQuantize])
def test_scripted_fake_quantize(kind, convert):
    model = FakeQuantized(kind)
    x = torch.randn(40)
    convert(torch.jit.script(model), x).assert_agrees(model, x)
    model.apply(ao.disable_fake_quant)
    convert(torch.jit.script(model), x).assert_agrees(model, x)


@pytest.mark.parametrize("name", ["linear", "conv2d"])
def test_fake_quantized_layer_at_opset_10(name, convert):
    make, shape = LAYERS[name]
    model = ao.QuantWrapper(make())
    model.qconfig = ao.default_qat_qconfig
    x = torch.randn(3, *shape)
    ao.prepare_qat(model, inplace=True)(x)
    module = torch.jit.trace(model.eval().apply(ao.disable_observer), x)
    assert_within_steps(convert(module, x, opset_version=10), module, x)


def test_fused_observer_derives_its_scale_anew(convert):
    model = FakeQuantized(ao.FusedMovingAvgObsFakeQuantize)
    model[0].scale.fill_(1)
    x = torch.randn(40)
    convert(torch.jit.script(model), x).assert_agrees(model, x)


@on_engines("x86", "qnnpack")
@pytest.mark.parametrize("qconfig", ["default_dynamic_qconfig", "per_channel_dynamic_qconfig"])
def test_dynamic_linear(qconfig, engine, convert, tmp_path):
    model = ao.quantize_dynamic(
        nn.Sequential(nn.Linear(64, 5)).eval(), {nn.Linear: getattr(ao, qconfig)}
    )
    x = torch.randn(2, 3, 64)
    module = torch.jit.script(model)
    exported = convert(module, x, opset_version=10, **FREE_BATCH)
    for values in (x, x.abs()[:1], x * 1e-4, x * 0):
        assert_close(exported, module, values, atol=1e-5)
    assert exported(x[:0])[0].shape == (0, 3, 5)
    assert stored_types(exported)["0.weight"] in ("INT8", "UINT8")
    assert optimized_operators(exported, tmp_path)["MatMulIntegerToFloat"] == 1


def test_float16_linear(convert):
    model = ao.quantize_dynamic(nn.Sequential(nn.Linear(256, 128)).eval(), dtype=torch.float16)
    x = torch.randn(2, 256)
    exported = convert(torch.jit.trace(model, x), x)
    assert_close(exported, model, x, atol=1e-5)
    assert stored_types(exported)["0.weight"] == "FLOAT16"


@pytest.mark.parametrize("name", ["Conv1d", "Conv2d", "ConvTranspose2d"])
def test_dynamic_convolution(name, convert):
    layer = getattr(nn, name)(4, 6, 3)
    layer.qconfig = ao.default_dynamic_qconfig
    x = torch.randn(2, *IMAGE[: 2 if name == "Conv1d" else 3])
    module = torch.jit.trace(getattr(nnq.dynamic, name).from_float(layer), x)
    assert_within_steps(convert(module, x), module, x)


RECURRENT = {
    "lstm": (lambda: nn.LSTM(6, 5, 2, batch_first=True, bidirectional=True), (3, 4, 6)),
    "gru": (lambda: nn.GRU(6, 5, 2, bidirectional=True), (4, 3, 6)),
    "lstm_cell": (lambda: nn.LSTMCell(6, 5), (3, 6)),
    "gru_cell": (lambda: nn.GRUCell(6, 5), (3, 6)),
    "tanh_cell": (lambda: nn.RNNCell(6, 5), (3, 6)),
    "relu_cell": (lambda: nn.RNNCell(6, 5, nonlinearity="relu"), (3, 6)),
}


@pytest.mark.parametrize(
    ("dtype", "opset"), [(torch.qint8, 10), (torch.qint8, 18), (torch.float16, 18)]
)
@pytest.mark.parametrize("name", RECURRENT)
def test_dynamic_recurrent_layer(name, dtype, opset, convert):
    make, shape = RECURRENT[name]
    model = ao.quantize_dynamic(nn.Sequential(make()).eval(), dtype=dtype)
    x = torch.randn(shape)
    module = reloaded(torch.jit.trace(model, x))
    assert "quantized" in str(module.inlined_graph)
    exported = convert(module, x, opset_version=opset, **FREE_BATCH)
    assert_close(exported, module, torch.randn(5, *shape[1:]), atol=1e-4)


class Packed(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(6, 5, 2, bidirectional=True)

    def forward(self, x, lengths, h):
        packed = rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
        y, state = self.lstm.forward_packed(packed, (h, h))
        return rnn.pad_packed_sequence(y)[0], state


def test_scripted_dynamic_lstm_on_packed_sequences(convert):
    module = torch.jit.script(ao.quantize_dynamic(Packed().eval()))
    # A large first state of the shortest sequence must not widen the range of other steps.
    h = torch.randn(4, 3, 5) * torch.tensor([1, 9, 1]).view(3, 1)
    args = (torch.randn(5, 3, 6), torch.tensor([5, 1, 3]), h)
    assert_close(convert(module, *args), module, *args, atol=1e-4)


def quantized_table(layer, bits):
    layer.qconfig = getattr(ao, "float_qparams_weight_only_qconfig" + {8: "", 4: "_4bit"}[bits])
    return getattr(nnq, type(layer).__name__).from_float(layer)


@pytest.mark.parametrize("bits", [8, 4])
def test_embedding(bits, convert):
    ids = torch.randint(0, 30, (2, 5))
    layer = quantized_table(nn.Embedding(30, 8), bits)
    layer.dtype = layer.weight().dtype  # PyTorch leaves it at 8 bits.
    module = torch.jit.trace(layer, ids)
    exported = convert(module, ids, opset_version=10, **FREE_BATCH)
    assert_close(exported, module, torch.randint(0, 30, (3, 5)), atol=1e-5)
    assert stored_types(exported)["weight"] == "UINT8"


@pytest.mark.parametrize("bits", [8, 4])
@pytest.mark.parametrize("closed", [False, True])
def test_embedding_bag(closed, bits, convert):
    layer = quantized_table(nn.EmbeddingBag(30, 8, mode="sum", include_last_offset=closed), bits)
    module = torch.jit.script(layer)
    args = (torch.randint(0, 30, (7,)), torch.tensor([0, 2, 2, 7]), torch.randn(7))
    assert_close(convert(module, *args), module, *args, atol=1e-5)
    if not closed:
        ids = torch.randint(0, 30, (3, 4))
        assert_close(convert(module, ids), module, ids, atol=1e-5)


class RowwiseBag(nn.Module):
    def __init__(self, width):
        super().__init__()
        operators = torch.ops.quantized
        self.table = getattr(operators, f"embedding_bag_{width}_prepack")(torch.randn(30, 8))
        self.bag = getattr(operators, f"embedding_bag_{width}_rowwise_offsets")

    def forward(self, ids, offsets):
        return self.bag(self.table, ids, offsets)


@pytest.mark.parametrize("width", ["byte", "4bit", "2bit"])
def test_embedding_bag_with_scales_in_its_rows(width, convert):
    args = (torch.randint(0, 30, (7,)), torch.tensor([0, 2, 2]))
    module = torch.jit.trace(RowwiseBag(width), args)
    assert_close(convert(module, *args), module, *args, atol=1e-5)


class PacksOnEachCall(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("bias", torch.randn(5))
        self.weight = torch.quantize_per_tensor(torch.randn(5, 8), 0.04, 0, torch.qint8)

    def forward(self, x):
        q = torch.quantize_per_tensor(x, 0.05, 64, torch.quint8)
        packed = torch.ops.quantized.linear_prepack(self.weight, self.bias)
        y = torch.ops.quantized.linear(q, packed, 0.1, 128).dequantize()
        return y, x @ self.weight.t().dequantize()


def test_quantized_tensor_as_an_attribute(convert):
    module = torch.jit.script(PacksOnEachCall())
    x = torch.randn(3, 8)
    exported = convert(module, x)
    for got, want, slack in zip(exported(x), module(x), (0.101, 1e-4), strict=True):
        np.testing.assert_allclose(got, want.numpy(), rtol=0, atol=slack)
    assert stored_types(exported)["weight"] == "UINT8"


@pytest.mark.parametrize("prepare", [lambda module: module, torch.jit.script])
def test_weights_that_are_not_folded(prepare, convert):
    model = static(nn.Sequential(nn.Linear(16, 8), nn.ReLU()), [16])
    x = torch.randn(3, 16)
    assert_within_steps(convert(prepare(model), x, do_constant_folding=False), model, x)
