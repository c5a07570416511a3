"""`export` in the place of torch.onnx.export(..., dynamo=False)."""

import collections
import inspect
import io
from concurrent.futures import ThreadPoolExecutor

import jit2onnx
import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.onnx import OperatorExportTypes, TrainingMode, is_in_onnx_export

X, Y = torch.arange(8.0).view(2, 4) - 3, torch.ones(2, 4)
both_ways = pytest.mark.parametrize(
    "compiled", [lambda m: m, torch.jit.script], ids=["eager", "script"]
)


class Options(nn.Module):
    def forward(
        self,
        x,
        mask: torch.Tensor | None = None,
        k: int = 2,
        mode: str = "plain",
        bias: torch.Tensor | None = None,
    ):
        y = x * k
        if mask is not None:
            y = y * mask
        if bias is not None:
            y = y - bias
        return y.relu() if mode == "relu" else y


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def network():
    model = nn.Sequential(nn.Conv1d(2, 3, 1), nn.BatchNorm1d(3), nn.Linear(4, 5))
    for tensor in (*model[1].parameters(), model[1].running_mean, model[1].running_var):
        nn.init.uniform_(tensor, 1, 2)
    return model.eval()


def used_weights(model):
    return {name: value for name, value in model.state_dict().items() if value.is_floating_point()}


def content(model, args, exporter=jit2onnx.export, **options):
    buffer = io.BytesIO()
    exporter(model, args, buffer, **options)
    return buffer.getvalue()


def interface(model):
    graph = onnx.load_from_string(model).graph
    return [
        (value.name, [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim])
        for value in (*graph.input, *graph.output)
    ]


def test_every_argument_of_the_peer_is_taken_at_its_default():
    peer = inspect.signature(torch.onnx.export).parameters
    assert list(inspect.signature(jit2onnx.export).parameters)[:3] == list(peer)[:3]
    differing = {"model", "args", "f", "dynamo", "external_data"}
    defaults = {name: peer[name].default for name in peer.keys() - differing}
    assert content(nn.ReLU(), X, dynamo=False, **defaults) == content(nn.ReLU(), X)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"dynamic_axes": {"x": {0: "batch"}, "y": {0: "batch"}}},
        {"export_params": False},
        {"keep_initializers_as_inputs": True},
        {"keep_initializers_as_inputs": True, "input_names": ["x", "first", "second"]},
    ],
    ids=str,
)
def test_inputs_and_outputs_are_those_of_the_peer(options):
    model = nn.Sequential(nn.Linear(4, 3), nn.ReLU(), nn.Linear(3, 2))
    options = {"input_names": ["x"], "output_names": ["y"], "dynamo": False, **options}
    assert interface(content(model, (X,), **options)) == interface(
        content(model, (X,), torch.onnx.export, **options)
    )


def test_listed_axes_are_named_as_by_the_peer():
    model = content(nn.ReLU(), X, input_names=["x"], dynamic_axes={"x": [1]})
    assert interface(model)[0] == ("x", [2, "x_dynamic_axes_1"])


@both_ways
@pytest.mark.parametrize("past", [X, X[:1]], ids=["equal", "unequal"])
def test_axes_of_one_name_may_differ(load, compiled, past):
    class Shifted(nn.Module):
        def forward(self, x, past):
            return x + past.size(0), torch.cat([past, x]).mean(0)

    model, axes = compiled(Shifted().eval()), {"x": {0: "n"}, "past": {0: "n"}}
    written = content(model, (X, past), dynamic_axes=axes, verify=True)
    assert interface(written)[:3] == [("x", ["n", 4]), ("past", ["n", 4]), ("output.0", ["n", 4])]
    load(written).assert_agrees(model, Y[:1], torch.randn(6, 4))


def test_an_outputs_axis_has_the_name_that_was_asked_for(load):
    model = Lambda(lambda x, y: (torch.cat([x, y]), y, y))
    axes = {"x": {0: "p"}, "y": {0: "s"}, "a": {0: "s", -1: "width"}, "b": {0: "first"}}
    written = content(model, (X, Y), output_names=["a", "b", "c"], dynamic_axes=axes)
    assert [shape for _, shape in interface(written)[1:]] == [
        ["s", 4],
        ["s", "width"],
        ["first", 4],
        ["s", 4],
    ]
    load(written).assert_agrees(model, X[:1], torch.randn(5, 4))


@both_ways
@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        ((X, {"bias": Y, "mode": "relu", "mask": Y}), None),
        ((X,), {"bias": Y, "mode": "relu", "mask": Y}),
        (X, {"bias": Y, "mode": "relu", "mask": Y}),
        ((), {"bias": Y, "mode": "relu", "mask": Y, "x": X}),
        ((X, Y, {"mode": "relu", "bias": Y}), None),
    ],
)
def test_keyword_arguments_become_inputs_in_the_signatures_order(load, compiled, args, kwargs):
    exported = load(content(compiled(Options().eval()), args, kwargs=kwargs))
    assert exported.inputs == ["x", "mask", "bias"]
    x, mask, bias = torch.randn(3, 2, 4)
    np.testing.assert_allclose(exported(x, mask, bias)[0], Options()(x, mask, 2, "relu", bias))


@both_ways
def test_misspelt_and_missing_arguments_are_errors(compiled):
    model = compiled(Options().eval())
    with pytest.raises(jit2onnx.ExportError, match="unexpected keyword argument 'msk'"):
        content(model, (X, {"msk": Y}))
    with pytest.raises(jit2onnx.ExportError, match="missing a required argument: 'x'"):
        content(model, (), kwargs={"mask": Y})


def test_eager_module_has_other_arguments_built_in(load):
    exported = load(content(Options(), (X, None, 3, "relu", Y), input_names=["a", "b"]))
    assert exported.inputs == ["a", "b"]
    np.testing.assert_allclose(exported(-X, X)[0], Options()(-X, None, 3, "relu", X))


def test_number_with_a_name_is_an_input(load):
    exported = load(content(Options(), (X, None, 3, "relu", Y), input_names=["x", "k", "bias"]))
    np.testing.assert_allclose(exported(X, 7, Y)[0], Options()(X, None, 7, "relu", Y))
    defaulted = load(content(Options(), X, input_names=["x", "k"]))
    np.testing.assert_allclose(defaulted(X, 7)[0], X * 7)


def test_named_number_that_only_chooses_a_branch_is_built_in(load):
    model = Lambda(lambda x, flag, y: x + y if flag else x)
    with pytest.warns(jit2onnx.ExportWarning, match="the number 'on' is built in"):
        exported = load(content(model, (X, True, Y), input_names=["a", "on", "b"]))
    assert exported.inputs == ["a", "b"]
    np.testing.assert_allclose(exported(Y, X)[0], X + Y)


def test_list_is_one_argument_if_it_fits_and_else_all_of_them(load):
    assert load(content(Lambda(lambda xs: xs[0] - xs[1]), [X, Y])).inputs == ["xs.0", "xs.1"]
    assert load(content(Lambda(lambda a, b: a - b), [X, Y])).inputs == ["a", "b"]


@pytest.mark.parametrize(
    ("args", "kwargs"), [(({"a": X}, {}), None), (({"a": X},), {}), (({"a": X},), None)]
)
def test_dict_as_the_last_argument(load, args, kwargs):
    exported = load(content(Lambda(lambda d: d["a"] + 1), args, kwargs=kwargs))
    assert exported.inputs == ["d.a"]
    np.testing.assert_allclose(exported(Y)[0], Y + 1)


def test_nested_arguments_and_results(load):
    Pair = collections.namedtuple("Pair", "key value")

    def forward(*past, **rest):
        return {"sum": past[0].key + rest["z"], "more": (None, past[0].value, 3, past[1].shape)}

    exported = load(content(Lambda(forward), (Pair(X, Y), X), kwargs={"z": Y}))
    assert exported.inputs == ["past.0.key", "past.0.value", "past.1", "z"]
    assert exported.outputs[:3] == ["output.sum", "output.more.1", "output.more.2"]
    for got, want in zip(exported(Y, X, Y, X), [X + Y, X, 3, 2, 4], strict=True):
        np.testing.assert_array_equal(got, want)


def test_examples_are_left_alone_and_may_be_one_tensor(load):
    x = X.clone()
    exported = load(content(Lambda(lambda a, b: a.mul_(2) - b), (x, x)))
    assert torch.equal(x, X)
    np.testing.assert_allclose(exported(X, Y)[0], 2 * X - Y)


def test_objects_that_may_hide_tensors_are_errors():
    class Box:
        def __init__(self, x):
            self.x = x

    with pytest.raises(jit2onnx.ExportError, match="the argument 'b' is a Box"):
        content(Lambda(lambda b: b.x + 1), (Box(X),))
    with pytest.raises(jit2onnx.ExportError, match="the result 'output' is a Box"):
        content(Lambda(lambda x: Box(x)), X)


def test_weights_of_the_root_keep_their_names_and_hooks_run(load):
    model = nn.Linear(4, 3)
    model.register_forward_hook(lambda _module, _args, y: -y)
    exported = load(content(model, X))
    assert {weight.name for weight in exported.proto.graph.initializer} == {"weight", "bias"}
    exported.assert_agrees(model, Y)


def test_script_functions(load):
    def repeat(x, times: int = 2, dims: tuple[int, int] = (1, 0), y: torch.Tensor | None = None):
        for _ in range(times):
            x = x * 2 if y is None else x + y
        return x.permute(dims)

    function = torch.jit.script(repeat)
    load(content(function, X)).assert_agrees(repeat, Y)
    load(content(function, (X, 3))).assert_agrees(repeat, X, 5)
    exported = load(content(function, X, kwargs={"y": Y}))
    np.testing.assert_allclose(exported(Y, X)[0], repeat(Y, y=X))
    load(content(torch.jit.trace(lambda a, b: a @ b.t(), (X, Y)), (X, Y))).assert_agrees(
        lambda a, b: a @ b.t(), Y, X
    )


def test_paths_and_file_objects_get_the_same_bytes(tmp_path):
    model, example = network(), X[None]
    with (tmp_path / "a.onnx").open("wb") as file:
        jit2onnx.export(model, example, file)
    jit2onnx.export(model, example, tmp_path / "b.onnx")
    jit2onnx.export(model, example, f=str(tmp_path / "c.onnx"))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content(model, example)] * 3


@both_ways
def test_export_params_false_takes_the_weights_as_inputs(load, compiled):
    exported = load(content(compiled(network()), X[None], export_params=False))
    other = network()
    assert exported.inputs[1:] == list(used_weights(other))
    assert not exported.proto.graph.initializer
    got = exported(Y[None], *used_weights(other).values())[0]
    np.testing.assert_allclose(got, other(Y[None]).detach(), atol=1e-5)


def test_keep_initializers_as_inputs_lets_a_caller_replace_them(load):
    model, other = network(), network()
    exported = load(content(model, X[None], input_names=["x"], keep_initializers_as_inputs=True))
    (stored,) = exported.session.run(None, {"x": Y[None].numpy()})
    np.testing.assert_allclose(stored, model(Y[None]).detach(), atol=1e-5)
    replaced = exported(Y[None], *used_weights(other).values())[0]
    np.testing.assert_allclose(replaced, other(Y[None]).detach(), atol=1e-5)


def test_do_constant_folding_false_stores_the_weights_as_they_are(load):
    model = network()
    exported = load(content(model, X[None], do_constant_folding=False))
    stored = {w.name: onnx.numpy_helper.to_array(w) for w in exported.proto.graph.initializer}
    assert stored.keys() == used_weights(model).keys()
    assert all((stored[name] == value.numpy()).all() for name, value in used_weights(model).items())
    exported.assert_agrees(model, Y[None])
    assert "1.weight" not in {w.name for w in load(content(model, X[None])).proto.graph.initializer}


def test_names_left_over_go_to_the_weights(load):
    model = nn.Linear(4, 3)
    exported = load(content(model, X, input_names=["x", "learned_0", "learned_1"]))
    assert {w.name: w.dims for w in exported.proto.graph.initializer}["learned_1"] == [3]
    exported.assert_agrees(model, Y)
    with pytest.raises(jit2onnx.ExportError, match=r"4 input names .* 1 input and 2 weights"):
        content(model, X, input_names=list("abcd"))
    with pytest.raises(jit2onnx.ExportError, match="two inputs or outputs are named 'bias'"):
        content(model, X, input_names=["x", "bias"])


@pytest.mark.parametrize(
    "how", [{"pass_through": True}, {"operator_export_type": OperatorExportTypes.ONNX_FALLTHROUGH}]
)
def test_custom_opsets_set_the_version_of_a_domain(how):
    with torch.library._scoped_library("switching", "DEF") as library:
        library.define("twice(Tensor x) -> Tensor")
        for key in ("CPU", "Meta"):
            library.impl("twice", lambda x: x * 2, key)
        model = Lambda(lambda x: torch.ops.switching.twice(x))
        proto = onnx.load_from_string(content(model, X, custom_opsets={"switching": 3}, **how))
    assert {opset.domain: opset.version for opset in proto.opset_import} == {"": 18, "switching": 3}


def test_verbose_prints_the_graph(capsys):
    quiet = content(nn.ReLU(), X)
    assert capsys.readouterr().out == ""
    assert content(nn.ReLU(), X, verbose=True) == quiet
    assert "onnx::Relu" in capsys.readouterr().out


def test_is_in_onnx_export_only_while_tracing(load):
    model = Lambda(lambda x: x + 1 if is_in_onnx_export() else x.no_such_method())
    np.testing.assert_allclose(load(content(model, X))(Y)[0], Y + 1)
    assert not is_in_onnx_export()
    broken = nn.Sequential(nn.Dropout(), nn.Linear(5, 5))
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        content(broken, X)
    assert not is_in_onnx_export()
    assert broken[0].training


def test_autograd_functions_are_inlined(load):
    class Rounded(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, steps):
            ctx.save_for_backward(x)
            return (x * steps).floor() / steps

        @staticmethod
        def backward(ctx, gradient):
            return gradient, None

    rounded = Rounded.apply
    model = Lambda(lambda x: rounded(x, 4))
    load(content(model, X)).assert_agrees(model, torch.randn(2, 4))
    assert rounded(X.clone().requires_grad_(), 4).grad_fn.name() == "RoundedBackward"
    with pytest.raises(jit2onnx.ExportError, match="PythonOp: it calls Python"):
        content(model, X, autograd_inlining=False)


def test_modes_that_come_to_the_same_give_the_same_bytes():
    model = network()
    plain, fallback = content(model, X[None]), OperatorExportTypes.ONNX_ATEN_FALLBACK
    assert content(model, X[None], training=TrainingMode.PRESERVE) == plain
    assert content(model, X[None], operator_export_type=fallback) == plain


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("training", "eval"),
        ("operator_export_type", OperatorExportTypes.ONNX_ATEN),
        ("custom_translation_table", {torch.relu: torch.relu}),
        ("input_names", "x"),
        ("dynamic_axes", {"input": 0}),
        ("f", None),
    ],
)
def test_what_cannot_be_honoured_is_an_error(tmp_path, name, value):
    with pytest.raises(jit2onnx.ExportError, match=rf"\b{name}\b"):
        jit2onnx.export(nn.ReLU(), X, **{"f": tmp_path / "model.onnx", name: value})
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("export_modules_as_functions", {nn.ReLU}),
        ("external_data", True),
        ("optimize", False),
        ("report", True),
        ("profile", True),
        ("dump_exported_program", True),
        ("artifacts_dir", "reports"),
    ],
)
def test_what_changes_no_result_is_ignored_with_a_warning(name, value):
    with pytest.warns(jit2onnx.ExportWarning, match=f"{name} is ignored"):
        assert content(nn.ReLU(), X, **{name: value}) == content(nn.ReLU(), X)


def test_eager_module_with_a_jagged_example_must_be_scriptable():
    jagged = torch.nested.nested_tensor([X, Y[:1]], layout=torch.jagged)
    with pytest.raises(jit2onnx.ExportError, match="jagged example cannot be traced"):
        content(Lambda(lambda *xs: xs[0]), jagged)


def test_eight_threads_trace_one_module():
    model = network().train()
    with ThreadPoolExecutor(8) as pool:
        results = set(pool.map(lambda _: content(model, X[None]), range(8)))
    assert results == {content(model, X[None])}
    assert model.training
    assert not is_in_onnx_export()


def test_a_trace_whose_parameters_have_one_name(convert):
    # The tracer names a tensor after the first variable that it is passed as.
    model = Lambda(lambda *xs: nn.functional.relu(xs[0]) - nn.functional.relu(xs[1]))
    traced = torch.jit.trace(model, (X, Y))
    assert [argument.name for argument in traced.forward.schema.arguments[1:]] == ["input"] * 2
    assert convert(traced, X, Y).inputs == ["input", "input_1"]
    for module in (traced, model):
        convert(module, X, Y).assert_agrees(model, Y, X)


def test_a_write_to_a_literal_of_ones_own_trace_is_refused_until_it_is_cloned(convert):
    with pytest.raises(jit2onnx.ExportError, match=r"constant of the trace.*clone\(\)"):
        content(torch.jit.trace(lambda x: torch.tensor(1.0).add_(x.sum()), X, check_trace=False), X)
    model = Lambda(lambda x: torch.tensor(1.0).clone().add_(x.sum()))
    convert(torch.jit.trace(model, X), X).assert_agrees(model, Y)
