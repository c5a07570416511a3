"""Any module that can be called can be exported."""

import collections
import dataclasses
import gc
import io
import types
import warnings

import jit2onnx
import numpy as np
import pytest
import torch
from conftest import BATCH, Function, Holding, line_of
from torch import nn
from torch.onnx import TrainingMode
from torch.utils import _pytree as pytree

pytestmark = pytest.mark.filterwarnings("error::jit2onnx.ExportWarning")
X, LONGER = torch.arange(6.0).view(2, 3) - 2, torch.linspace(-3, 9, 15).view(5, 3)


def hooked():
    layer = nn.Linear(3, 3)
    layer.register_full_backward_hook(lambda *_: None)
    return layer


def twice_named():
    layer = nn.Linear(3, 3)
    layer.twin = layer.weight
    return layer


class Unscriptable(nn.Linear):
    @property
    def trainer(self):
        raise RuntimeError("it has none now")

    @torch.jit.export
    def step(self, x):
        return x * {"gain": 2.0, "name": "a"}["gain"]


@pytest.mark.parametrize("make", [hooked, twice_named, lambda: Unscriptable(3, 3)])
def test_parts_that_torch_jit_trace_rejects_keep_their_names(convert, make):
    model = nn.Sequential(collections.OrderedDict(inner=nn.Sequential(make())))
    exported = convert(model, X, **BATCH)
    exported.assert_agrees(model, LONGER)
    graph = exported.proto.graph
    assert {weight.name for weight in graph.initializer} == {"inner.0.weight", "inner.0.bias"}
    assert [node.name for node in graph.node] == ["inner.0/Gemm"]


def test_weights_outside_the_registries(convert):
    other = nn.Linear(3, 3)
    model = Holding(
        lambda self, x: self.head(self.layers[0](x)) * self.gains["a.b"],
        layers=[nn.Linear(3, 3)],
        head=other.forward,
        gains={"a.b": nn.Parameter(torch.randn(3))},
    )
    convert(model, X, **BATCH).assert_agrees(model, LONGER)


def halve(x):
    while x.abs().max() > 1:
        x = x / 2
    return x


def test_scripted_part_keeps_its_loop(convert):
    model = nn.Sequential(
        nn.Linear(3, 3), torch.jit.script(Function(torch.jit.script(halve)).eval())
    )
    convert(model, X, **BATCH).assert_agrees(model, LONGER * 9)


class TwoMethods(nn.Module):
    @torch.jit.export
    def embed(self, x):
        return x.tanh()

    def forward(self, x):
        return -x


def test_method_put_in_the_place_of_a_scripted_forward(convert):
    scripted = torch.jit.script(TwoMethods().eval())
    scripted.forward = scripted.embed
    convert(scripted, X, verify=True).assert_agrees(torch.tanh, X)
    scripted.forward = lambda x: scripted.embed(x) + 1
    convert(scripted, X).assert_agrees(lambda x: x.tanh() + 1, X)


def test_failures_name_the_users_line(convert):
    stranger = nn.Linear(3, 3)

    def misfit(x):
        return nn.functional.linear(x, torch.ones(4, 5))

    def borrows(x):
        return stranger(x)

    def factors(x):
        return torch.geqrf(x.data)[0]

    for function, line, reason in [
        (misfit, "linear", "shapes cannot be multiplied"),
        (borrows, "stranger", "register that module"),
        (factors, "geqrf", "not supported"),
    ]:
        with pytest.raises(jit2onnx.ExportError, match=reason) as caught:
            convert(Function(function), X)
        assert line_of(function, line) in str(caught.value)
        assert "_eager/" not in str(caught.value)
    with pytest.raises(jit2onnx.ExportError, match="'weight' has no size yet"):
        convert(nn.LazyLinear(2), X)


def test_pytorch_is_unpatched_after_an_export_and_after_a_failure(convert):
    before = dict(vars(torch.Tensor)), torch.equal, vars(torch.autograd.Function).keys() | set()
    convert(nn.ReLU(), X)
    with pytest.raises(jit2onnx.ExportError):
        convert(nn.Linear(9, 9), X)
    assert (dict(vars(torch.Tensor)), torch.equal, set(vars(torch.autograd.Function))) == before


def mixed(self, x):
    with torch.autocast("cpu", enabled=False):
        angles = (torch.arange(3001.0, 3004.0)[:, None] @ self.rates).cos()
    return self.layer(x), torch.einsum("ij,jk->ik", x, self.rates.t()), angles


def test_autocast_around_the_export_after_a_warm_up_call(convert):
    model = Holding(mixed, layer=nn.Linear(3, 4), rates=torch.tensor([[1.0, 0.1, 0.013]]))
    with torch.autocast("cpu", torch.float16):
        wanted = [y.detach().numpy() for y in model(LONGER)]
        exported = convert(model, X, verify=True, **BATCH)
    assert [y.dtype for y in wanted] == [np.float16, np.float16, np.float32]
    for got, want in zip(exported(LONGER), wanted, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-2, strict=True)


def test_autocast_inside_the_model(convert):
    half = torch.autocast("cpu", torch.float16)
    model = Holding(half(lambda self, x: self.layer(x)), layer=nn.Linear(3, 4))
    got, want = convert(model, X, **BATCH)(LONGER)[0], model(LONGER).detach().numpy()
    np.testing.assert_allclose(got, want, atol=1e-2, strict=True)


def test_gradient_in_forward(convert):
    def force(self, x):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(torch.dot(self.stiffness * x, x.sin()), x)[0]

    model = Holding(force, stiffness=nn.Parameter(torch.tensor(1.5)))
    with torch.no_grad():
        exported = convert(model, X[0], verify=True, **BATCH)
    np.testing.assert_allclose(exported(LONGER[:, 0])[0], model(LONGER[:, 0]), rtol=1e-5)


def test_training_mode_keeps_batch_statistics_and_dropout(convert):
    model = nn.Sequential(nn.BatchNorm1d(3)).eval()
    exported = convert(model, X, training=TrainingMode.TRAINING, **BATCH)
    assert not model.training and not model[0].running_mean.any()
    exported.assert_agrees(model.train(), LONGER)
    dropping = convert(nn.Dropout().train(), X, training=TrainingMode.PRESERVE, **BATCH)
    assert 0.4 < (dropping(torch.ones(999, 3))[0] == 0).mean() < 0.6
    with pytest.raises(jit2onnx.ExportError, match="script module is exported in eval mode"):
        convert(torch.jit.script(model), X, training=TrainingMode.PRESERVE)


@pytest.mark.parametrize(
    "make", [torch.tensor, torch.Tensor, lambda items: torch.from_numpy(np.float32(items))]
)
def test_a_literal_is_new_on_each_call(convert, make):
    def scaled(x):
        gains = make([1.0, 2.0, 3.0])
        gains[0] += x.mean()
        return x * gains.mul_(2)

    convert(Function(scaled), X, verify=True, **BATCH).assert_agrees(scaled, LONGER)


def test_tensors_that_are_filled_with_truth_values(convert):
    def masks(x):
        filled = torch.full(x.shape, True), torch.full_like(x, True), x.new_full(x.shape, False)
        return *filled, (x > 0).fill_(True)

    convert(Function(masks), X, **BATCH).assert_agrees(masks, LONGER)


def test_data_is_followed(convert):
    def rounded(x):
        y = x.tanh()
        y.data.mul_(2)
        y.data = y.data / y.data.abs().max()
        return y + 1

    convert(Function(rounded), X / 9, **BATCH).assert_agrees(rounded, LONGER)


def test_adding_to_a_size_leaves_its_other_names_alone(convert):
    def padded(x):
        rows = total = x.size(0)
        total += 2
        return x.new_ones(rows), x.new_ones(total)

    convert(Function(padded), X, **BATCH).assert_agrees(padded, LONGER)


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(x, factor=2):
        return x * factor, "a label", x

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass


class Outer(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        doubled, _, same = Doubled.apply(x)
        return doubled + same


def test_functions_that_nest_or_are_defined_while_the_model_runs(convert):
    def forward(x):
        class Late(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                return Outer.apply(x).sin()

        return Late.apply(x)

    convert(Function(forward), X, **BATCH).assert_agrees(forward, LONGER)


def test_function_that_leaves_pytorch_is_refused(convert):
    class Foreign(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return torch.from_numpy(np.sort(x.numpy()))

    with pytest.raises(jit2onnx.ExportError, match="it calls Python"):
        convert(Function(Foreign.apply), X)


@dataclasses.dataclass(frozen=True)
class Batch:
    rows: torch.Tensor
    gain: float
    extra: object = None


class Pair:
    def __init__(self, first, second):
        self.first, self.second = first, second


pytree.register_pytree_node(Pair, lambda p: ([p.first, p.second], None), lambda xs, _: Pair(*xs))


def test_objects_in_and_out(convert):
    def forward(x):
        pair, more = x.extra
        total = x.rows * x.gain + pair.first - pair.second * more["space"].bias
        return Batch(total, 2, Pair("a label", -total))

    more = collections.UserDict(space=types.SimpleNamespace(bias=X + 3))
    exported = convert(Function(forward), Batch(X, 0.5, (Pair(X + 1, X + 2), more)), verify=True)
    assert exported.inputs == ["x.rows", "x.extra.0.0", "x.extra.0.1", "x.extra.1.space.bias"]
    assert exported.outputs == ["output.rows", "output.gain", "output.extra.1"]
    a, b, c, d = torch.randn(4, 2, 3)
    np.testing.assert_allclose(exported(a, b, c, d)[0], a * 0.5 + b - c * d, atol=1e-6)


@pytest.mark.parametrize("window", [None, 64], ids=["full", "sliding"])
def test_language_model_with_its_cache(load, window):
    import transformers

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "vocab_size": 11}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
    config = transformers.MistralConfig(**sizes, **heads, sliding_window=window)
    model, ids = transformers.MistralForCausalLM(config).eval(), torch.randint(11, (1, 9))
    cache, file = model(ids[:, :3]).past_key_values, io.BytesIO()
    past = ["past_key_values.0.key", "past_key_values.0.value"]
    axes = {"input_ids": {1: "new"}, "attention_mask": {1: "all"}} | {n: {2: "past"} for n in past}
    kwargs = {"attention_mask": torch.ones(1, 5, dtype=torch.int64), "past_key_values": cache}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", jit2onnx.ExportWarning)
        jit2onnx.export(model, ids[:, 3:5], file, kwargs=kwargs, dynamic_axes=axes, verify=True)
    told = [str(w.message) for w in caught if w.category is jit2onnx.ExportWarning]
    assert ["cache_utils.py" in text for text in told] == ([True] if window else [])
    assert cache.get_seq_length() == 3

    exported = load(file.getvalue())
    assert exported.inputs == ["input_ids", "attention_mask", *past]
    assert exported.outputs == ["output.logits", *(f"output.{name}" for name in past)]
    state = [np.zeros((1, 1, 0, 4), np.float32)] * 2
    for start, end in ((0, 4), (4, 5), (5, 9)):
        logits, *state = exported(ids[:, start:end], torch.ones(1, end).long(), *state)
        np.testing.assert_allclose(logits, model(ids).logits[:, start:end].detach(), atol=1e-5)


@pytest.mark.parametrize("compiled", [lambda m: m, torch.jit.script], ids=["eager", "script"])
def test_an_export_keeps_no_tensor_alive(compiled):
    model = nn.Sequential(nn.Linear(3, 3)).eval()
    model[0].register_buffer("kept", torch.ones(3))
    storages = [
        torch.multiprocessing.reductions.StorageWeakRef(x.untyped_storage())
        for x in model.state_dict().values()
    ]
    jit2onnx.export(compiled(model), X, io.BytesIO(), verify=True)
    del model
    gc.collect()
    assert [storage.expired() for storage in storages] == [True] * 3
