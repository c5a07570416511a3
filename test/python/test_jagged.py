"""Jagged inputs. The reference is the same module, run on each sequence as a dense batch of one."""

import io
import re
import textwrap

import jit2onnx
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import Exported
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

X = "x:float32[batch,*seq,8]"
Y = "y:float32[batch,*seq,8]"
OTHER = "y:float32[batch,*,8]"
ROWS = "y:float32[batch,1,8]"
IDS = "x:int64[batch,*]"
FLAG = "y:bool[]"
BATCHES = ([3, 5], [0, 7, 0, 0, 1, 4, 0], [6], [0], [])
WEIGHTS = {"w": (8, 8), "b": (8,), "table": (20, 8), "kernel": (8, 8, 3)}


def scripted(body, arguments="x"):
    """The last line of `body` is the result."""
    *lines, last = textwrap.dedent(body).strip().split("\n")
    module = type("Script", (nn.Module,), {})()  # Modules of one class share their methods.
    for name, shape in WEIGHTS.items():
        module.register_buffer(name, torch.randn(shape))
    module = torch.jit.script(module)
    text = "\n".join([*lines, f"return {last}\n"])
    module.define(f"def forward(self, {arguments}):\n" + textwrap.indent(text, "  "))
    return module


def export(module, specs, opset=18):
    content, _ = torch.ops.jit2onnx.export(module, list(specs), opset=opset)
    return Exported(content.numpy().tobytes())


def offsets_of(lengths):
    return np.cumsum([0, *lengths], dtype=np.int64)


def random_batch(specs, lengths, flag=True):
    """The ONNX model's feeds, and the module's arguments for each sequence."""
    feeds, columns = {}, []
    for spec in specs:
        name, dtype, axes = re.fullmatch(r"(\w+):(\w+)\[(.*)\]", spec).groups()
        if not axes:
            feeds[name] = np.array(flag)
            columns.append([torch.tensor(flag)] * len(lengths))
            continue
        axes = axes.split(",")[1:]
        jagged = next((i for i, axis in enumerate(axes) if axis[0] == "*"), None)
        own = lengths if not columns or "*seq" in axes else [n + 1 for n in reversed(lengths)]
        shape = [sum(own) if axis[0] == "*" else int(axis) for axis in axes]
        shape = [len(lengths), *shape] if jagged is None else shape
        whole = torch.randint(20, shape) if dtype == "int64" else torch.randn(shape)
        whole = whole.to(getattr(torch, dtype))
        if jagged is None:
            feeds[name] = whole.numpy()
            columns.append([row[None] for row in whole])
        else:
            feeds |= {f"{name}.values": whole.numpy(), f"{name}.offsets": offsets_of(own)}
            columns.append([part[None] for part in whole.split(own, jagged)] if own else [])
    return feeds, list(zip(*columns, strict=True))


def run(model, feeds):
    outputs = model.session.run(None, {name: feeds[name] for name in model.inputs})
    return dict(zip(model.outputs, outputs, strict=True))


def by_sequence(model, feeds, count):
    """Each result of the model, cut into batches of one."""
    outputs, results = run(model, feeds), []
    for declared in model.proto.graph.output:
        array = outputs[declared.name]
        if declared.name.endswith(".values"):
            offsets = outputs[declared.name.removesuffix("values") + "offsets"]
            axis = [bool(d.dim_param) for d in declared.type.tensor_type.shape.dim].index(True)
            assert (offsets[0], offsets[-1], len(offsets)) == (0, array.shape[axis], count + 1)
            results.append([part[None] for part in np.split(array, offsets[1:-1], axis)])
        elif not declared.name.endswith(".offsets"):
            assert len(array) == count
            results.append([row[None] for row in array])
    return results


def assert_close(got, want):
    rtol = 2e-2 if got.dtype == np.float16 else 1e-3
    np.testing.assert_allclose(got, np.asarray(want), rtol=rtol, atol=rtol / 5, strict=True)


def assert_agrees(module, specs, opset=18, batches=BATCHES, flag=True):
    model = export(module, specs, opset)
    for lengths in batches:
        feeds, sequences = random_batch(specs, lengths, flag)
        results = by_sequence(model, feeds, len(lengths))
        for i, arguments in enumerate(sequences):
            try:
                with torch.no_grad(), torch.jit.optimized_execution(False):
                    wanted = tree_leaves(module(*(x.clone() for x in arguments)))
            except RuntimeError:
                assert lengths[i] == 0  # PyTorch has no convolution or maximum of nothing.
                continue
            for result, want in zip(results, wanted, strict=True):
                assert_close(result[i], want)
    return model


HEADS = """
b, n, d = x.shape
q = x.view(b, n, 2, -1).transpose(1, 2)
k = (x @ self.w).view(b, -1, 2, 4).permute(0, 2, 1, 3)
"""
CASES = [
    "F.gelu(x) * x.sigmoid() + self.b - 2, torch.special.erf(x).clamp(0.1, 0.5) ** 2",
    "torch.where(x > 0, x, torch.ones_like(x)).to(torch.float64), x.masked_fill(x < 0, 3).long()",
    "torch.dropout(x.detach(), 0.5, False), torch.full_like(x, 2, layout=x.layout),",
    "self.b.type_as(x) + x, x",
    "F.linear(x, self.w, self.b), x @ self.w, x @ self.b, self.w @ x.transpose(1, 2)",
    "torch.layer_norm(x, [8], self.b, self.b), torch.rms_norm(x, [8], self.b)",
    "torch.conv1d(x.transpose(1, 2), self.kernel, self.b, 1, 1).transpose(1, 2) + x",
    "torch.conv1d(x.mT, self.kernel, None, 2, 1), torch.max_pool1d(x.mT, 3, 2, 1)",
    "torch.conv1d(F.pad(x.mT, [2, 0]), self.kernel).mT + x",
    "F.conv_transpose1d(x.mT, self.kernel, self.b, 2), F.conv1d(x.mT, self.kernel, None, 1, 2)",
    "x.softmax(-1), x.softmax(1), (x * 100).log_softmax(1), x.mT.softmax(2, torch.float64)",
    "x.sum(-1), x.mean(2, True), x.prod(2), x.amax(2), x.amin([-1], True), x.max(2), x.var(2)",
    "x.sum(1), x.mean(1, True), x.prod(1), x.sum([1, 2]), x.mT.mean(2), (x > 0).sum(1)",
    "x.amax(1), x.amin([1, 2], True), x.max(1), x.argmin(1)",
    "x.logsumexp(1), (x > 1).any(1), x.cumsum(1), x.flip([1]), x.sort(1)",
    "x.unflatten(2, [2, 4]).transpose(2, 3).flatten(2), x.unsqueeze(1), x.unsqueeze(-1).squeeze(3)",
    "x.reshape(x.size(0), -1), x.view(x.size(0), -1, 4), x.mT.flatten(1), x.view_as(x)",
    "F.linear(x.view(-1, 8), self.w).view(x.shape), x.transpose(0, 1).relu().transpose(0, 1)",
    "x[:, :, :1].expand(-1, -1, 3), x[..., :1].expand_as(x), x.mean(1, True).expand_as(x)",
    "self.b.expand(x.shape), x.repeat(1, 2, 3), x.new_ones(x.shape[:2]), x.new_ones([8]) + x",
    "x.select(2, 1), x.narrow(2, 2, 4), x[:, 1:], x[:, :2], x[:, ::2], x[:, 1:] - x[:, :-1]",
    "torch.cat([x[:, :2], x[:, 2:] * 2], 1) + x, x[:, 2:] + x[:, :-1][:, 1:]",
    "x.split([3, 5], 2), x.chunk(2, -1), x.unbind(2)[3], x[:, :, torch.tensor([5, 0])]",
    "torch.cat([x, x * 2], 2), torch.cat([x, x], 1)",
    "torch.stack([x, -x], 2), torch.stack([x, x], 1)",
    "torch.cat([self.b.expand(x.size(0), 1, 8), x], 1).cumsum(1)[:, -1]",
    "x.sum(1) / x.size(1), x * x.size(1), x - x.mean(1, True), x.mT @ x",
    "x + self.table[: x.size(1)], x + torch.embedding(self.table, torch.arange(x.size(1)))",
    "x + self.table[None][:, : x.size(1)], torch.arange(x.size(1)).expand(x.size(0), -1)",
    "x.gather(2, x.argsort(2)), torch.group_norm(x.mT, 2), F.glu(x), x.topk(2)",
    HEADS + "F.scaled_dot_product_attention(q, k, q).transpose(1, 2).reshape(b, n, d)",
    HEADS + "F.scaled_dot_product_attention(q, k, k, is_causal=True, scale=0.3)",
    HEADS + "F.scaled_dot_product_attention(q, k, k, torch.ones(n, n).triu() > 0)",
    HEADS + "F.scaled_dot_product_attention(self.b.view(1, 2, 1, 4), k, k)",
    HEADS + "torch.einsum('bhij,bhjd->bihd', [torch.einsum('...id,...jd->...ij', [q, k]), k])",
    HEADS
    + """
s = q @ k.transpose(-2, -1) / 2
s.masked_fill_(torch.arange(n)[:, None] < torch.arange(n), -1e9)
(s.softmax(-1) @ k).transpose(1, 2).contiguous().view(b, n, d), s.sum(-1)""",
    HEADS
    + """
s = torch.bmm(q.reshape(b * 2, n, 4), k.reshape(-1, n, 4).mT).view(b, 2, n, n)
s += torch.eye(n)
s @ k""",
    """
a = torch.outer(torch.arange(x.size(1)).float(), self.b[:4])
p = torch.zeros(x.size(1), 8)
p[:, 0::2] = a.sin()
x * torch.cat([a, a], -1).cos() + p""",
    # Writes, which every view must see.
    "y = x + 1\nz = y.transpose(1, 2)\nz *= 2\ny.relu_()\ny, z",
    "y = x.clone()\ny[..., :3] = 0\ny.chunk(2, 2)[1].add_(1)\ny[:, 1:] += 5\ny",
    "y = x * 1\nv = y.view(len(y), -1, 2, 4)\nv[:, :, 1] = v[:, :, 0] * 2\ny += x.double()\ny, v",
    "y = torch.zeros(x.shape)\ny.copy_(x)\ny.unsqueeze_(2)\ny",
]


@pytest.mark.parametrize("body", CASES)
def test_an_operator_agrees_on_each_sequence(body):
    assert_agrees(scripted(body), [X])


@pytest.mark.parametrize(
    ("body", "specs"),
    [
        ("torch.embedding(self.table, x), self.table[x], x.sum(1), x.amax(1), x % 3", [IDS]),
        ("x * y, torch.cat([x, y], 2), x.view_as(y)", [X, Y]),
        ("x + y, torch.where(y > 0, x, y), x.mT * y.mT, x @ y.mT, torch.cat([y, x], 1)", [X, ROWS]),
        ("(x.transpose(0, 1) + y[:, 0]).transpose(0, 1)", [X, ROWS]),
        ("F.scaled_dot_product_attention(x, y, y), torch.cat([x, y], 1)", [X, OTHER]),
        ("x.softmax(2), x.sum(2), x.mT", ["x:float32[batch,2,*,4]"]),
        ("x.mean(1), x.softmax(1), x.cumsum(1)", ["x:float16[batch,*,8]"]),
    ],
)
def test_other_inputs_agree(body, specs):
    assert_agrees(scripted(body, ", ".join("xy"[: len(specs)])), specs)


@pytest.mark.parametrize("opset", [9, 11, 14, 17, 23])
def test_opsets(opset):
    assert_agrees(scripted("x.softmax(1), x.sum(1), x.prod(1), x - x.mean(1, True)"), [X], opset)
    attention = scripted(HEADS + "F.scaled_dot_product_attention(q, k, k, is_causal=True)")
    if opset >= 11:
        assert_agrees(attention, [X], opset)
    else:
        with pytest.raises(RuntimeError, match="lowest opset that converts this model is 11"):
            export(attention, [X], opset)


@pytest.mark.parametrize("lengths", [[4], [3, 0], [2, 5, 1, 1]])
def test_a_fixed_batch_size(lengths):
    module = scripted(HEADS + "(q @ k.mT @ k).transpose(1, 2).reshape(b, n, d), x.sum(1)")
    assert_agrees(module, [f"x:float32[{len(lengths)},*,8]"], batches=[lengths])


def test_indexing_the_jagged_axis():
    module = scripted("y = x + 0\ny[:, 0] = 7\nx[:, 0], x[:, -1], y, x.narrow(1, 1, 1)")
    assert_agrees(module, [X], batches=[[2, 5, 3], [4], []])


@pytest.mark.parametrize("body", ["x.narrow(1, 0, 1)", "x.narrow(1, 0, x.size(1) + 1)"])
def test_a_sequence_that_is_too_short_fails_as_in_pytorch(body):
    model = export(scripted(body), [X])
    with pytest.raises(Exception, match="Reshape"):
        run(model, random_batch([X], [3, 0, 4])[0])


def test_queries_with_no_keys_give_zeros():
    module = scripted("F.scaled_dot_product_attention(y[:, None], x[:, None], x[:, None])", "x, y")
    assert_agrees(module, [X, ROWS], opset=23)


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize(
    "body",
    [
        "if bool(y):\n  x = x.softmax(1)\nelse:\n  x = x @ self.w\nx + 1",
        "a, b = x + 1, x * 2\nz = a if bool(y) else b\nz += 3\na, b, z",
        "z = x * 1\nif bool(y):\n  z[..., 0] = 0\nz",
        "for i in range(int(y) * 3):\n  x = x + x.cumsum(1) * i\nx",
    ],
)
def test_run_time_control_flow(body, flag):
    assert_agrees(scripted(body, "x, y"), [X, FLAG], flag=flag)


def test_shared_offsets_are_one_input():
    model = export(scripted("x + y, x.sum(1)", "x, y"), [X, Y])
    assert model.inputs == ["x.values", "x.offsets", "y.values"]
    assert model.outputs == ["output.0.values", "output.0.offsets", "output.1"]
    assert "Loop" not in {node.op_type for node in model.proto.graph.node}


def test_queries():
    body = """
    assert x.size(1) <= 100, "too long: {}".format(x.size(1))
    same = x.is_same_size(x + 1), x.is_same_size(y)
    x.size(0), x.size(-1), x.dim(), x.numel(), x.is_nested, same"""
    model = export(scripted(body, "x, y"), [X, OTHER])
    feeds, _ = random_batch([X, OTHER], [2, 0, 3])
    assert [int(value) for value in run(model, feeds).values()] == [3, 8, 3, 40, 1, 1, 0]


def jagged(rows):
    return [torch.cat(rows), offsets_of(len(row) for row in rows)]


def padded(rows, value=0.0):
    return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=value)


@pytest.mark.parametrize(
    ("body", "reference"),
    [
        ("x.sum([0, 1]), x.mean()", lambda r: [torch.cat(r).sum(0), torch.cat(r).mean()]),
        ("x.flatten(0, 1), x.values()", lambda r: [torch.cat(r)] * 2),
        ("x[2], x.unbind()[0], x[1:]", lambda r: [r[2], r[0], *jagged(r[1:])]),
        ("x.index_select(0, torch.tensor([2, 2, 1]))", lambda r: jagged([r[2], r[2], r[1]])),
        ("torch.cat([x, x[:1] * 2])", lambda r: jagged([*r, r[0] * 2])),
        ("x.amax(1)[1]", lambda r: [torch.full([8], torch.finfo().min)]),
        ("x.to_padded_tensor(-1.0)", lambda r: [padded(r, -1)]),
        ("x.mT.to_padded_tensor(0.0)", lambda r: [padded(r).mT]),
        (
            "x.to_padded_tensor(0.0, [3, 6, 9])",
            lambda r: [F.pad(padded(r), [0, 1, 0, 2])],
        ),
        (
            "o = torch._nested_get_offsets(x)\n"
            "torch._nested_view_from_jagged(x.values() * 2, o, x) + x, "
            "torch._nested_from_padded_tensor(x.to_padded_tensor(0.0), o, x) + x",
            lambda r: [*jagged([3 * x for x in r]), *jagged([2 * x for x in r])],
        ),
        (
            "torch._nested_tensor_from_tensor_list([row[1:] for row in x.unbind()]).relu()",
            lambda r: jagged([x[1:].relu() for x in r]),
        ),
        (
            "torch._nested_tensor_from_tensor_list([x[2], x[0]]).softmax(1)",
            lambda r: jagged([r[2].softmax(0), r[0].softmax(0)]),
        ),
    ],
)
def test_what_sees_the_whole_batch(body, reference):
    feeds, sequences = random_batch([X], [2, 0, 4])
    wanted = reference([x[0] for (x,) in sequences])
    for got, want in zip(run(export(scripted(body), [X]), feeds).values(), wanted, strict=True):
        assert_close(got, want)


def test_a_nested_tensor_from_dense_inputs():
    module = scripted("torch._nested_view_from_jagged(x, y, x).sum(1)", "x, y")
    model = export(module, ["x:float32[n,8]", "y:int64[m]"])
    x = torch.randn(7, 8)
    want = torch.stack([x[1:3].sum(0), torch.zeros(8), x[3:6].sum(0)])
    assert_close(model(x, torch.tensor([1, 3, 3, 6]))[0], want)


class Attention(nn.Module):
    def __init__(self, heads, weights, **options):
        super().__init__()
        self.layer = nn.MultiheadAttention(8, heads, batch_first=True, **options)
        self.weights = weights

    def forward(self, x: Tensor, y: Tensor):
        own, _ = self.layer(x, x, x, need_weights=self.weights)
        crossed, _ = self.layer(x, y, y, need_weights=self.weights)
        return own, crossed


def encoder(heads=2, **options):
    layer = nn.TransformerEncoderLayer(8, heads, 16, batch_first=True, **options)
    return nn.TransformerEncoder(layer, 2, nn.LayerNorm(8), enable_nested_tensor=heads == 2)


@pytest.mark.parametrize(
    ("make", "specs"),
    [
        (lambda: Attention(2, True), [X, OTHER]),
        (lambda: Attention(1, False), [X, "y:float32[other,*,8]"]),
        (lambda: encoder(), [X]),
        (lambda: encoder(1, activation="gelu", norm_first=True), [X]),
    ],
)
def test_pytorchs_transformer_layers(make, specs):
    assert_agrees(torch.jit.script(make().eval()), specs)


def test_an_encoder_with_a_padding_mask_takes_either_path():
    module = torch.jit.script(encoder().eval())
    model = export(module, ["src:float32[b,n,8]", "src_key_padding_mask:bool[b,n]"])
    x = torch.randn(3, 4, 8)
    for padding in ([[0, 0, 1, 1], [0, 0, 0, 1], [1, 1, 1, 1]], [[1, 0, 0, 0]] * 3):
        mask = torch.tensor(padding).bool()
        with torch.no_grad():
            assert_close(model(x, mask)[0], module(x, None, mask))


class Positions(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.linear = nn.Embedding(20, 8), nn.Linear(8, 8)

    def forward(self, x: Tensor):
        b, n, d = x.shape
        q = self.linear(x + self.table(torch.arange(n))).view(b, n, 2, d // 2).transpose(1, 2)
        return (q @ q.mT).softmax(-1).matmul(q).transpose(1, 2).reshape(b * n, d).view(b, n, d)


def test_a_module_that_was_traced_on_a_dense_batch():
    assert_agrees(torch.jit.trace(Positions(), torch.randn(2, 3, 8)), [X])


def test_python_examples_share_offsets_as_they_do_in_pytorch():
    x = torch.nested.nested_tensor([torch.randn(2, 8), torch.randn(3, 8)], layout=torch.jagged)
    other = torch.nested.nested_tensor([torch.randn(4, 8)], layout=torch.jagged)
    buffer = io.BytesIO()
    module = scripted("x + y, z", "x, y, z")
    jit2onnx.export(module, (x, x * 2, other), buffer, output_names=["sum"])
    model = Exported(buffer.getvalue())
    assert model.inputs == ["x.values", "x.offsets", "y.values", "z.values", "z.offsets"]
    assert model.outputs == ["sum.values", "sum.offsets", "output.1.values", "output.1.offsets"]
    values = torch.randn(6, 8)
    got = model(values, torch.tensor([0, 1, 1, 6]), values, values, torch.tensor([0, 2, 6]))
    assert_close(got[0], values * 2)


class BatchSum(nn.Module):
    def forward(self, x: Tensor):
        return x.sum(0)


def test_a_refusal_names_the_operator_the_axis_and_the_line():
    pattern = r"aten::sum: axis 0 is the batch axis.*\n +at .*test_jagged.py:\d+: return x.sum\(0\)"
    with pytest.raises(RuntimeError, match=pattern):
        export(torch.jit.script(BatchSum()), [X])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            "x + y",
            r"aten::add: .*two jagged structures on axis 1: axis 1 of 'x', and axis 1 of 'y'",
        ),
        ("torch.cat([x, y], 2)", "aten::cat: .*two jagged structures on axis 1"),
        ("x.mT @ y", "aten::matmul: .*two jagged structures on axis 2"),
        ("F.scaled_dot_product_attention(x, x, y)", "attention: .*two jagged structures"),
        ("x + x[:, 1:]", "aten::add: .*a length computed from axis 1 of 'x'"),
        ("x + self.table", "aten::add: axis 1 is jagged .* dense there"),
        ("x.softmax(0)", "aten::softmax: axis 0 is the batch axis"),
        ("x.argmax()", "aten::argmax: axis 0 is the batch axis"),
        ("torch.einsum('bnd,cnd->bn', [x, x])", "aten::einsum: axis 0 is the batch axis"),
        ("x + x.transpose(0, 1)", "aten::add: .*does not line up"),
        ("x.view(x.size(1), x.size(0), 8)", "aten::view: .*no place for the batch axis"),
        ("x.view(x.size(0), 5, 8)", "aten::view: axis 1 is jagged"),
        ("x.view_as(y)", "aten::view_as: axis 1 is jagged"),
        ("x.unbind(1)[0]", "aten::unbind: .*differ from one sequence to the next"),
        ("x[x > 0]", "aten::index: a mask"),
        ("x.nonzero()", "aten::nonzero: .*not supported on jagged tensors, and axis 1"),
        ("x @ x.mT", "axes 1 and 2 of a tensor are both jagged"),
        ("torch.rand_like(x @ x.mT) @ x", "aten::rand_like: random numbers"),
        ("x.size(1)", r"length of a jagged axis \(axis 1 of 'x'\) as one number"),
        ("x / float(x.size(1))", "aten::Float: .*as one number"),
        ("x if x.size(1) > 3 else -x", "aten::gt: .*as one number"),
        ("for i in range(x.size(1)):\n  x = x + 1\nx", "prim::Loop: .*as one number"),
        ("x.to_padded_tensor(0.0, x.shape)", "aten::to_padded_tensor: .*as one number"),
        ("torch.linspace(0, 1, x.size(1))", "aten::linspace: .*length of a jagged axis"),
        ("x if bool(x.sum() > 0) else y", "prim::If: .*other lengths"),
        ("t = self.table.clone()\nt[: x.size(1)] += 1\nt", "overwrite each other"),
        ("z = x.mT.contiguous()\nx += 1\nz", "may or may not show"),
        ("x.stride(1)", "aten::stride: how a jagged tensor lies in memory"),
    ],
)
def test_what_has_no_meaning_is_refused(body, reason):
    with pytest.raises(RuntimeError, match=reason):
        export(scripted(body, "x, y"), [X, OTHER])


@pytest.mark.parametrize(
    ("specs", "reason"),
    [
        (["x:float32[*,8]", Y], "needs a batch axis before"),
        (["x:float32[b,*,*]", Y], "several jagged axes"),
        (["x:float32[2,*seq]", "y:float32[3,*seq]"], "same batch size"),
    ],
)
def test_bad_jagged_specs(specs, reason):
    with pytest.raises(RuntimeError, match=reason):
        export(scripted("x + y", "x, y"), specs)


class SharesLengths(nn.Module):
    def forward(self, x, y):
        return (x * y).softmax(1)


def test_eager_module_with_jagged_axes_of_one_name():
    rows = [torch.randn(n, 4) for n in (2, 0, 3)]
    x, y = (torch.nested.nested_tensor(rows, layout=torch.jagged) for _ in range(2))
    buffer = io.BytesIO()
    axes = {"x": {1: "seq"}, "y": {1: "seq"}}
    jit2onnx.export(SharesLengths(), (x, y), buffer, dynamic_axes=axes, verify=True)
    assert Exported(buffer.getvalue()).inputs == ["x.values", "x.offsets", "y.values"]
    buffer.seek(0)
    call = [x.values(), x.offsets(), y.values()]
    assert jit2onnx.verify(SharesLengths(), (x, y), buffer, inputs=[call]).outcome == "agrees"
