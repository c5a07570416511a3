"""Each fault of OpenVINO and OpenCV, in the real runtime, and what NVIDIA's list rules out."""

import io
import json
import math
import re
import subprocess
from pathlib import Path

import jit2onnx
import onnx
import pytest
import torch
import torch.nn.functional as F
from conftest import BATCH, Function, Holding, line_of
from torch import nn
from torch.nn.utils import rnn

NAN, INF = math.nan, math.inf
ODD = torch.tensor([[NAN, 1.0, -2.0], [INF, -INF, 0.0]])
MATRIX = torch.arange(16.0).reshape(4, 4).sin()
IMAGE = torch.arange(96.0).reshape(1, 2, 6, 8).cos()
TIES = (torch.arange(150.0).reshape(3, 50) * 7).sin().round()


def collect(x):
    found = []
    while len(found) < 5 and bool(x.sum() < 40):
        x = x.abs() + 1
        found.append(x)
    return torch.stack(found)


def overwrite(x):
    last = x.size(0)
    for i in range(int(x.sum()) + 3):
        last = i * 2
    return last


def double_a_few_times(x):
    for _ in range(x.size(0) - 9):
        x = x * 2
    return x


def grow(x):
    for _ in range(x.size(0)):
        x = torch.cat([x, x])
    return x


def one_rank_or_two(x):
    return (x if x.sum() > 0 else x.flatten()).relu()


def pool_sometimes(x):
    return F.max_pool2d(x, 2) if x.sum() > 0 else x


def pick(x):
    return x.unbind(0)[int(x.sum()) % 2]


def packed(self, x):
    lengths = (x[:, 0, 0] * 0).long() + torch.tensor([4, 2])
    rows = rnn.pack_padded_sequence(x, lengths, batch_first=True)
    return self.lstm(rows)[1]


def quantized_leaky(x):
    rounded = torch.fake_quantize_per_tensor_affine(x, 0.25, 64, 0, 255)
    return torch.fake_quantize_per_tensor_affine(F.leaky_relu(rounded, 0.5), 0.125, 9, 0, 255)


def witness(target, fault, model, x, **options):
    scripted = options.pop("scripted", False)
    model = torch.jit.script(model) if scripted else model
    model = model if scripted or isinstance(model, nn.Module) else Function(model)
    return pytest.param(target, model, x, options, id=f"{target}-{fault}")


RECURRENT = Holding(packed, lstm=nn.LSTM(3, 2, bidirectional=True, batch_first=True))
VOLUME, GRID = IMAGE.reshape(1, 2, 2, 3, 8), IMAGE.reshape(1, 2, 4, 4, 3)
WORKED_AROUND = [
    witness("openvino", "GreaterTrueOnNaN", lambda x: x > 0.5, ODD),
    witness("openvino", "CastOfNaNIsFalse", lambda x: x.bool(), ODD),
    witness("openvino", "ExpLosesNaN", torch.exp, ODD),
    witness("openvino", "ModByInfinity", lambda x: torch.fmod(x[0, 1:], x[1, :2]), ODD),
    witness("openvino", "ExtremesLoseInfinity", lambda x: x.amax(1), torch.full((2, 3), -INF)),
    witness("openvino", "MaxPoolLosesMinusInfinity", nn.MaxPool2d(2), IMAGE - INF),
    witness(
        "openvino",
        "MergedDivisionRounds",
        lambda x: ((x > 0).sum(2) - 1).div(2, rounding_mode="trunc"),
        TIES.reshape(5, 6, 5),
    ),
    witness("openvino", "LooseSoftmaxFusion", lambda x: x.exp() / x.exp().sum(1), MATRIX),
    witness(
        "openvino",
        "AbsMovedBeforeConcat",
        lambda x: (z := torch.cat([x[0, 1:2] - 9, torch.zeros(1)]), z.abs()),
        MATRIX,
    ),
    witness("openvino", "NeutralOperandDropsAxes", lambda x: x[0] * torch.ones(1, 1, 1), MATRIX),
    witness(
        "openvino", "SquareWeightsPackedOnce", lambda x: F.linear(x @ MATRIX + x, MATRIX), -MATRIX
    ),
    witness("openvino", "DftLacksOneSide", lambda x: torch.fft.rfft(x).abs(), MATRIX),
    witness(
        "openvino",
        "GridSampleOfImagesOnly",
        lambda x: F.grid_sample(x, GRID),
        VOLUME,
        opset_version=20,
    ),
    witness(
        "openvino",
        "ResizeLacksAntialias",
        lambda x: F.interpolate(x, (3, 3), mode="bilinear", antialias=True),
        IMAGE,
    ),
    witness("openvino", "RecurrenceIgnoresLengths", RECURRENT, IMAGE.flatten()[:24].view(2, 4, 3)),
    witness("openvino", "UnstableTopK", lambda x: x.sort(stable=True).indices, TIES),
    witness("openvino", "SequencesOnlyCollect", collect, MATRIX, scripted=True, **BATCH),
    witness("openvino", "BlockResultsMerge", overwrite, MATRIX.abs(), scripted=True, **BATCH),
    witness(
        "openvino", "NegativeTripsNeverEnd", double_a_few_times, MATRIX, scripted=True, **BATCH
    ),
    witness("opencv", "IntegerCastSaturates", lambda x: (x.long() - 3).byte(), TIES),
    witness("opencv", "GatesLoseNaN", lambda x: (x.sigmoid(), x.tanh()), ODD, nan_guards=True),
    witness("opencv", "SoftmaxOfNothingIsZero", lambda x: x.softmax(1), MATRIX.abs().triu(2).log()),
    witness("opencv", "Float64SoftmaxFallsShort", lambda x: x.softmax(1, torch.float64), TIES),
    witness(
        "opencv", "Float64ColumnTakenForScalar", lambda x: x.log_softmax(1, torch.float64), MATRIX
    ),
    witness("opencv", "ClassifiesScalarsWrongly", lambda x: x.isnan(), torch.tensor(0.7)),
    witness("opencv", "FusionByOperatorsAlone", lambda x: (x.exp() + 2).log(), MATRIX),
    witness("opencv", "BrokenIntegerKernels", quantized_leaky, IMAGE.mul(16).round() / 4),
    witness("opencv", "MaxPoolLacksIndices", nn.MaxPool1d(2, return_indices=True), IMAGE[0]),
    witness(
        "opencv",
        "NormOfImagesOnly",
        nn.Sequential(nn.Conv1d(6, 8, 1), nn.GroupNorm(2, 8)),
        IMAGE[0],
    ),
    witness("opencv", "ResizeOfImagesOnly", nn.Upsample(scale_factor=2), VOLUME),
    witness(
        "opencv",
        "ResizeLacksAntialias",
        lambda x: F.interpolate(x, (3, 3), mode="bilinear", antialias=True),
        IMAGE,
    ),
    witness(
        "opencv", "VectorProductKeepsSize", lambda x: x @ MATRIX[0], IMAGE.view(2, 12, 4), **BATCH
    ),
    witness(
        "opencv",
        "ScatterOfFewIndices",
        lambda x: torch.zeros(2).scatter_add(0, (x > 0).long(), x),
        MATRIX[0],
    ),
    witness("opencv", "UnsoundLoops", lambda x: torch.linalg.inv(x + torch.eye(26)), torch.eye(26)),
]


def exported(model, x, target, **options):
    file = io.BytesIO()
    jit2onnx.export(model, x, file, target=target, **options)
    return file


@pytest.mark.filterwarnings("ignore::jit2onnx.ExportWarning")
@pytest.mark.parametrize(("target", "model", "x", "options"), WORKED_AROUND)
def test_fault_is_worked_around_for_its_target_alone(target, model, x, options):
    file = exported(model, x, target, **options)
    assert file.getvalue() != exported(model, x, "onnx", **options).getvalue()
    calls = [(x,), (torch.cat([x, x]),)] if "dynamic_axes" in options else [(x,)]
    checked = jit2onnx.verify(model, x, file, inputs=calls, target=target)
    assert checked.report.lower().startswith(f"compared {target} ")


def refusal(target, fault, function, x, says):
    return pytest.param(target, function, x, says, id=f"{target}-{fault}")


def in_double(x):
    return x.double() + 1e-12


def hashed(x):
    return x.long() * 6364136223846793005


def sorted_stably(x):
    return x.sort(dim=0, stable=True)[1]


def long_sort(x):
    return x.repeat(1, 1000).sort()[0]


def shifted_quantization(x):
    return torch.fake_quantize_per_tensor_affine(x, 0.1, 3, -128, 127)


REFUSED = [
    refusal("openvino", "Float64InFloat32", in_double, MATRIX, "fewer digits"),
    refusal("openvino", "Int64InInt32", hashed, MATRIX, "32 bits"),
    refusal("openvino", "UnstableTopK", sorted_stably, MATRIX, "order of equal"),
    refusal("openvino", "BranchesNeedOneRank", one_rank_or_two, MATRIX, "one rank"),
    refusal("openvino", "LoopStateKeepsShape", grow, MATRIX, "keep their shapes"),
    refusal("openvino", "SequencesOnlyCollect", pick, MATRIX, "list of run-time length"),
    refusal("opencv", "Float64FunctionsInFloat32", in_double, MATRIX, "fewer digits"),
    refusal("opencv", "BranchesGarbleImages", pool_sometimes, IMAGE, "three axes or more"),
    refusal("opencv", "UnsoundLoops", grow, MATRIX, "Loop"),
    refusal("tensorrt", "Float64InFloat32", in_double, MATRIX, "fewer digits"),
    refusal("tensorrt", "ShortTopK", long_sort, MATRIX, "3840"),
    refusal("tensorrt", "SymmetricQuantizationOnly", shifted_quantization, MATRIX, "zero point"),
    refusal("tensorrt", "BranchesNeedOneRank", one_rank_or_two, MATRIX, "one rank"),
    refusal("tensorrt", "LoopStateKeepsShape", grow, MATRIX, "keep their shapes"),
]


@pytest.mark.parametrize(("target", "function", "x", "says"), REFUSED)
def test_refusal_names_the_operator_the_line_and_the_runtime(target, function, x, says):
    script = torch.jit.script(function)
    exported(script, x, "onnxruntime", **BATCH)
    with pytest.raises(jit2onnx.ExportError, match=says) as caught:
        exported(script, x, target, **BATCH)
    message = str(caught.value)
    assert target in message.lower()
    assert re.search(r"(aten|prim)::\w+", message)
    assert line_of(function, "for " if function is grow else "return") in message


@pytest.mark.parametrize("target", ["openvino", "opencv"])
def test_every_fault_has_a_witness(target):
    profile = Path(__file__).parents[2] / "symbolic" / "target" / f"{target}.cpp"
    named = {f"{target}-{fault}" for fault in re.findall(r"Fault::(\w+)", profile.read_text())}
    # OpenCV's looped form of it is refused as any loop is.
    shown = {case.id for case in WORKED_AROUND + REFUSED} | {"opencv-RecurrenceIgnoresLengths"}
    assert named <= shown


def test_verification_runs_in_the_targets_runtime():
    model = Function(lambda x: (x.exp() + 2).log())
    plain = exported(model, MATRIX, "onnx")
    assert jit2onnx.verify(model, MATRIX, plain).outcome == "agrees"
    with pytest.raises(jit2onnx.VerificationError, match=r"compared OpenCV 5(.|\n)*mismatch"):
        jit2onnx.verify(model, MATRIX, plain, target="opencv")


@pytest.mark.parametrize("target", ["openvino", "opencv"])
def test_compressed_file_is_measured_in_the_targets_runtime(target):
    model, x = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 32)), torch.randn(2, 3, 64)
    file = exported(model, x, target, quantize="int8-weights", opset_version=21)
    checked = jit2onnx.verify(model, x, file, target=target)
    assert 0 < checked.relative_error < 0.03
    assert len(checked.layers) == 2


def command(*args):
    return subprocess.run(["jit2onnx", *args], capture_output=True, text=True)


def test_command_verifies_in_openvino_and_leaves_opencv_to_python(archive, tmp_path):
    model = archive(
        torch.jit.trace(Function(lambda x: (x.relu(), x.argmax(), x.sum() > 0)), MATRIX)
    )
    common = [model, "-o", tmp_path / "out.onnx", "--input", "x:float32[n,4]", "--verify"]
    done = command(*common, "--target", "opencv")
    assert done.returncode != 0
    assert "only Python" in done.stderr
    assert not (tmp_path / "out.onnx").exists()
    done = command(*common, "--target", "openvino")
    assert (done.returncode, done.stdout[:22]) == (0, "compared OpenVINO 2026")
    done = command(*common, "--target", "openvino", "--runtime-library", tmp_path / "missing.so")
    assert "set JIT2ONNX_OPENVINO" in done.stderr


def test_inspection_says_for_each_target_whether_it_converts(archive):
    arguments = [archive(torch.jit.trace(Function(hashed), MATRIX)), "--inspect"]
    targets = json.loads(command(*arguments, "--json").stdout)["targets"]
    assert [name for name, target in targets.items() if not target["converts"]] == ["openvino"]
    assert targets["openvino"]["unsupported"][0]["operator"] == "aten::mul"
    text = command(*arguments).stdout
    assert "target tensorrt: converts" in text
    assert "target openvino: refused\n  aten::mul: OpenVINO computes integers" in text


def test_tensorrt_gets_no_float64_for_pythons_floats(convert):
    def scaled(x):
        return x * (1.0 / math.sqrt(x.size(0))) + torch.linspace(0, 1, x.size(0)).log2()[-1]

    model = convert(torch.jit.script(scaled), MATRIX, target="tensorrt", **BATCH)
    graph = onnx.shape_inference.infer_shapes(model.proto).graph
    dtypes = {value.type.tensor_type.elem_type for value in graph.value_info}
    assert onnx.TensorProto.DOUBLE not in dtypes | {
        weight.data_type for weight in graph.initializer
    }
    model.assert_agrees(scaled, torch.randn(7, 4))


def test_tensorrt_refuses_float64_ports_and_a_later_opset():
    with pytest.raises(jit2onnx.ExportError, match="TensorRT has no float64, which the output"):
        exported(Function(torch.Tensor.double), MATRIX, "tensorrt")
    with pytest.raises(jit2onnx.ExportError, match="no opset above 24"):
        exported(nn.ReLU(), MATRIX, "tensorrt", opset_version=25)


@pytest.mark.parametrize("target", ["onnx", "tensorrt"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_layers_get_no_casts_for_a_gpu(target, dtype):
    layers = [nn.Conv2d(2, 3, 1), nn.ReLU(), nn.MaxPool2d(2), nn.SiLU(), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(36, 2)).to(dtype)
    file = exported(model, IMAGE.to(dtype), target, opset_version=22)
    assert "Cast" not in {
        node.op_type for node in onnx.load_from_string(file.getvalue()).graph.node
    }


@pytest.mark.parametrize("target", ["onnxruntime", "onnx"])
def test_float16_grid_sample_converts(convert, target):
    grid = GRID[0, :1, ..., :2].half()
    model = convert(Function(lambda x: F.grid_sample(x, grid)), IMAGE.half(), target=target)
    wanted = F.grid_sample(IMAGE.half().float(), grid.float()).half()
    torch.testing.assert_close(torch.tensor(model(IMAGE.half())[0]), wanted)
