"""What is written out becomes one node. The gate's `near_misses` run checks the values."""

import collections
import io

import jit2onnx
import onnx
import onnxruntime
import pytest
import torch
import transformers
from generated.near_misses import near_misses
from onnxruntime.transformers import optimizer
from zoo import Named, lively

FUSED = ("RMSNormalization", "LayerNormalization", "Gelu", "RotaryEmbedding", "Attention")


def exported(model, inputs, **options):
    file, names = io.BytesIO(), ["x", "y"][: len(inputs)]
    axes = {name: {0: "batch", 1: "length"} for name in names}
    options = {"opset_version": 23, "dynamic_axes": axes, **options}
    jit2onnx.export(model, inputs, file, input_names=names, **options)
    return file.getvalue()


def counts(file):
    return collections.Counter(node.op_type for node in onnx.load_from_string(file).graph.node)


@pytest.mark.parametrize("seed", range(40))
def test_every_spelling_is_fused(seed):
    program = near_misses(seed, missing=0)
    found = counts(exported(program.module(), program.inputs[0]))
    assert [found[name] for name in FUSED] == [1] * len(FUSED), program.source()
    assert not {"Softmax", "Sqrt", "Erf", "Tanh"} & found.keys(), program.source()


@pytest.mark.parametrize(("opset", "wanted"), [(16, []), (17, FUSED[1:2]), (20, FUSED[1:3])])
def test_an_opset_gets_the_operators_that_it_has(opset, wanted):
    program = near_misses(0, missing=0)
    found = counts(exported(program.module(), program.inputs[0], opset_version=opset))
    assert found.keys() & FUSED == set(wanted)


def decoder(kind, implementation, use_cache=False):
    sizes = {"hidden_size": 32, "intermediate_size": 48, "head_dim": 8, "vocab_size": 50}
    counted = {"num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(kind, use_cache=use_cache, **sizes, **counted)
    return lively(transformers.AutoModel.from_config(config, attn_implementation=implementation))


@pytest.mark.parametrize("kind", ["llama", "qwen3", "mistral"])
@pytest.mark.parametrize("implementation", ["eager", "sdpa"])
def test_decoders_have_one_node_for_each(kind, implementation):
    model = Named(decoder(kind, implementation), "input_ids", "attention_mask").eval()
    file = exported(model, (torch.randint(50, (2, 5)), torch.ones(2, 5).long()))
    found = counts(file)
    assert (found["Attention"], found["RotaryEmbedding"]) == (2, 4)
    assert found["RMSNormalization"] == (9 if kind == "qwen3" else 5)
    assert not {"Softmax", "Sqrt", "Neg"} & found.keys()
    assert found["Transpose"] == 1, "the nodes split the heads, and only the angles are moved"

    ids, mask = torch.randint(50, (3, 7)), (torch.arange(7) >= torch.arange(3)[:, None]).long()
    (got,) = onnxruntime.InferenceSession(file).run(None, {"x": ids.numpy(), "y": mask.numpy()})
    torch.testing.assert_close(torch.from_numpy(got), model(ids, mask), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("implementation", ["eager", "sdpa"])
@pytest.mark.parametrize("opset", [23, 24])
def test_attention_takes_the_cache(implementation, opset):
    model = decoder("llama", implementation, use_cache=True)
    ids = torch.randint(50, (2, 7))
    past = [f"past_key_values.{layer}.{part}" for layer in range(2) for part in ("key", "value")]
    axes = {"input_ids": {1: "new"}} | {name: {2: "past"} for name in past}
    file, cache = io.BytesIO(), {"past_key_values": model(ids).past_key_values}
    jit2onnx.export(model, ids[:, :3], file, kwargs=cache, dynamic_axes=axes, opset_version=opset)
    nodes = onnx.load_from_string(file.getvalue()).graph.node
    assert [len(node.output) for node in nodes if node.op_type == "Attention"] == [3, 3]
    assert counts(file.getvalue())["Transpose"] == 1

    session, want = onnxruntime.InferenceSession(file.getvalue()), model(ids)[0]
    state = [torch.zeros(2, 2, 0, 8).numpy()] * len(past)
    for step in (slice(0, 4), slice(4, 5), slice(5, 7)):
        feeds = {"input_ids": ids[:, step].numpy(), **dict(zip(past, state, strict=True))}
        got, *state = session.run(None, feeds)
        torch.testing.assert_close(torch.from_numpy(got), want[:, step], rtol=1e-3, atol=1e-4)


class Hiding(torch.nn.Module):
    def forward(self, x, y):
        return (x @ y.mT).masked_fill(y[:, None, :, 0] > 0, -torch.inf).softmax(-1) @ x


def test_a_mask_that_may_hide_nan_is_fused_only_if_there_is_none():
    x, y = torch.randn(1, 3, 4), -torch.rand(1, 3, 4)
    y[0, 2, :2] = torch.tensor([1, torch.nan])
    session = onnxruntime.InferenceSession(exported(Hiding(), (x, y)))
    (got,) = session.run(None, {"x": x.numpy(), "y": y.numpy()})
    torch.testing.assert_close(torch.from_numpy(got), Hiding()(x, y))
    assert counts(exported(Hiding(), (x, y), assume_no_nan=True))["Attention"] == 1


class Bert(torch.nn.Module):
    """One layer of attention, as transformers 4 writes it."""

    def __init__(self, lowest):
        super().__init__()
        self.lowest, self.norm = lowest, torch.nn.LayerNorm(16)
        self.q, self.k, self.v, self.out = (torch.nn.Linear(16, 16) for _ in range(4))

    def forward(self, x, y):
        hidden = 1 - y[:, None, None, :].expand(y.size(0), 1, x.size(1), y.size(1)).float()
        x = self.norm(x)
        heads = (f(x).view(x.size(0), -1, 2, 8).transpose(1, 2) for f in (self.q, self.k, self.v))
        mask = hidden.masked_fill(hidden.bool(), self.lowest)
        mixed = torch.nn.functional.scaled_dot_product_attention(*heads, mask)
        return self.norm(self.out(mixed.transpose(1, 2).reshape(x.size(0), x.size(1), 16)) + x)


@pytest.mark.parametrize("lowest", [torch.finfo(torch.float32).min, -torch.inf])
def test_the_transformer_optimizer_finds_attention_that_needs_no_guard(lowest):
    model, x, y = Bert(lowest).eval(), torch.randn(2, 5, 16), torch.ones(2, 5).long()
    file = exported(model, (x, y), opset_version=17)
    y[0, 3:], y[1] = 0, 0
    (got,) = onnxruntime.InferenceSession(file).run(None, {"x": x.numpy(), "y": y.numpy()})
    torch.testing.assert_close(torch.from_numpy(got), model(x, y))
    optimized = optimizer.optimize_by_fusion(onnx.load_from_string(file), "bert", 2, 16)
    assert optimized.get_fused_operator_statistics()["Attention"] == (lowest != -torch.inf)


class Heads(torch.nn.Module):
    """Attention on heads that are split off, with `ending` between it and their merging."""

    def __init__(self, ending):
        super().__init__()
        self.ending = ending

    def forward(self, x, y):
        q, k, v = (t.unflatten(2, (2, 4)).transpose(1, 2) for t in (x, y, y.cos()))
        mask = x[:, None, :, :1] > y[:, None, None, :, 0]
        mixed = torch.nn.functional.scaled_dot_product_attention(q, k, v, mask)
        return self.ending(mixed, q).transpose(1, 2).flatten(2)


ENDINGS = {
    "none": lambda mixed, q: mixed,
    "number": lambda mixed, q: mixed * 3,
    "each query": lambda mixed, q: mixed * q[:, :1, :, :1],
    "each head": lambda mixed, q: mixed * q[:, :, :1, :1],
    "each column": lambda mixed, q: mixed * q[:, :1, :1],
    "square": lambda mixed, q: mixed * mixed,
    "moved twice": lambda mixed, q: mixed.transpose(1, 2).exp().transpose(1, 2) + mixed,
    "another move": lambda mixed, q: mixed.transpose(2, 3),
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("target", ["onnxruntime", "openvino", "opencv"])
def test_heads_are_right_wherever_they_are_split(ending, target):
    model, inputs = Heads(ENDINGS[ending]).eval(), (torch.randn(2, 3, 8), torch.randn(2, 5, 8))
    axes = {"x": {1: "queries"}, "y": {1: "keys"}}
    file = exported(model, inputs, dynamic_axes=axes, target=target, verify=True)
    (node,) = (n for n in onnx.load_from_string(file).graph.node if n.op_type == "Attention")
    splits = "q_num_heads" in {attribute.name for attribute in node.attribute}
    assert splits == (ending in ("none", "number", "each query"))


class Crossing(torch.nn.Module):
    """As in Whisper, the values take their batch size from the queries."""

    def forward(self, x, y):
        q, k, v = (t.view(x.size(0), -1, 2, 4).transpose(1, 2) for t in (x, y, y.cos()))
        mixed = torch.nn.functional.scaled_dot_product_attention(q, k, v)
        return mixed.transpose(1, 2).flatten(2) @ torch.ones(8, 3)


def test_attention_is_valid_where_onnx_cannot_tell_the_width_of_its_values():
    axes = {"x": {0: "batch", 1: "queries"}, "y": {0: "sources"}}
    file = exported(Crossing(), (torch.randn(2, 3, 8), torch.randn(2, 5, 8)), dynamic_axes=axes)
    assert counts(file)["Attention"] == 1 and not counts(file)["Transpose"]
    onnx.checker.check_model(file, full_check=True)
