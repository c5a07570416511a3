"""What a trace bakes in is told without verify=True, and what it does not is not."""

import copy
import io

import jit2onnx
import pytest
import torch
from conftest import BATCH, Function, Holding, line_of
from torch import nn

pytestmark = pytest.mark.filterwarnings("error::jit2onnx.ExportWarning")
X = torch.zeros(4, 3)


def by_len(x):
    rows = len(x)  # here
    return x.sum(0) / rows


def by_range(x):
    return sum(x[i] for i in range(x.size(0)))  # here


def by_iterating(x):
    return torch.stack([row * 2 for row in x])  # here


def by_splitting(x):
    return torch.cat([piece.flip(0) for piece in x.split(2)])  # here


def in_a_literal(x):
    return torch.tensor([x.size(0), 1]) * x.sum()  # here


def as_a_float(x):
    return nn.functional.normalize(x + 1, eps=1.0, p=float(x.size(0)))  # here


def as_a_bound(x):
    return x.clamp(max=len(x))  # here


def by_vmap(x):
    places = torch.arange(x.size(0))
    return torch.vmap(torch.vmap(torch.ge, (None, 0)), (0, None))(places, places)  # here


def as_a_kernel_size(x):
    return nn.functional.max_pool1d(x.view(-1, x.size(0)), x.size(0))  # here


def as_an_option(x):
    return nn.functional.layer_norm(x, [3], eps=1 / x.size(0))  # here


def in_an_old_constructor(x):
    return torch.FloatTensor(x.size(0), 2).zero_() + x.sum()  # here


def by_chunks(x):
    return x.chunk(x.size(0))[-1]  # here


def by_stride(x):
    return x * x.t().contiguous().stride(0)  # here


def by_bytes(x):
    return x / x.nbytes  # here


def by_parity(x):
    return x + 1 if x.size(0) % 2 else x  # here


def for_one_row(x):
    return x + 1 if x.size(0) == 1 else x  # here


def from_a_limit(x):
    return x[:30] if x.size(0) >= 30 else x  # here


def from_a_limit_on_len(x, limit=50):
    rows = len(x)  # here
    return x + 1 if rows > limit else x


def from_a_far_limit(x):
    return x + 1 if x.size(0) * 2 > 100_000 else x  # here


@pytest.mark.parametrize(
    "function",
    [
        *(by_len, by_range, by_iterating, by_splitting, in_a_literal, as_a_float, as_a_bound),
        *(as_a_kernel_size, as_an_option, in_an_old_constructor, by_chunks, by_stride, by_bytes),
        *(by_vmap, by_parity, for_one_row, from_a_limit, from_a_limit_on_len, from_a_far_limit),
    ],
)
def test_baked_size_is_told_with_its_line(convert, function):
    with pytest.warns(jit2onnx.ExportWarning, match=line_of(function, "# here")):
        convert(Function(function), X, **BATCH)
    convert(Function(function), X).assert_agrees(function, X + 1)


def test_comparison_of_axes_that_are_equal_in_the_examples(convert):
    def forward(self, x, y):
        return x.sum() + 1 if x.size(0) == y.size(0) else x.sum()

    with pytest.warns(jit2onnx.ExportWarning, match=line_of(forward, "==")):
        convert(Holding(forward), X, X, input_names=["x", "y"], dynamic_axes={"x": [0], "y": [0]})


def by_item(x):
    return x * x.max().item()  # here


def by_numpy(x):
    return x + torch.from_numpy(x.numpy() * 2)  # here


def by_branch(x):
    return x if x.sum() > 5 else -x  # here


def by_equal(x):
    return x if torch.equal(x, x.abs()) else -x  # here


def as_a_shift(x):
    return x.roll(x.argmax(), 1)  # here


def by_count(x):
    return x * len(x[x > 0])  # here


@pytest.mark.parametrize("function", [by_item, by_numpy, by_branch, by_equal, as_a_shift, by_count])
def test_baked_value_is_told_with_its_line(convert, function):
    with pytest.warns(jit2onnx.ExportWarning, match=line_of(function, "# here")):
        convert(Function(function), X)


def checks(self, x):
    assert len(x) > 0 and x.isfinite().all()
    if x.size(0) > 1000:
        raise ValueError(f"{len(x)} rows are too many")
    print(x.mean().item())
    return x * 2


def reads_fixed_sizes(self, x):
    y = self.layer(x)
    return y / int(y.size(1)) * len(self.layer.weight) * self.layer.bias.sum().item()


def slices(self, x):
    first, second, _ = x.unbind(1)
    return x[: x.size(0) // 2].view(-1), first.narrow(0, 1, x.size(0) - 1), second


def compares_equal_sizes(self, x):
    return x + 1 if self.layer(x).size(0) != x.size(0) else x


def pools_a_fixed_axis(self, x):
    return nn.functional.avg_pool1d(x, x.size(1)) + torch.arange(x.size(0))[x.size(0) - 1]


def copies(self, x):
    return copy.deepcopy(x) + x.new(x.size(0), 3).fill_(2) + x.new(x.size()).zero_()


def packs(self, x):
    rnn, lengths = nn.utils.rnn, (x[:, 0] > 0).long() + 1
    packed = rnn.pack_padded_sequence(x[:, :, None], lengths, True, enforce_sorted=False)
    return rnn.pad_packed_sequence(self.lstm(packed)[0])[0]


def is_settled_by_a_flag(self, x):
    if x.size(0) > 1 and self.training:
        x = x + 1
    return x


@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
@pytest.mark.parametrize(
    "forward",
    [
        *(checks, reads_fixed_sizes, slices, compares_equal_sizes, is_settled_by_a_flag),
        *(pools_a_fixed_axis, copies, packs),
    ],
)
def test_model_with_no_sign_of_it_runs_once(convert, forward):
    calls, model = [], Holding(forward, layer=nn.Linear(3, 5), lstm=nn.LSTM(1, 2))
    model.register_forward_pre_hook(lambda *_: calls.append(None))
    exported = convert(model, X, **BATCH)
    assert len(calls) == 1
    exported.assert_agrees(model.eval(), torch.randn(7, 3))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 2 if len(x) > 0 else x,
        lambda x: x.softmax(0) if x.size(0) > 1 else torch.ones_like(x),
        lambda x: torch.vmap(torch.sin)(x),
    ],
)
def test_sign_that_comes_to_nothing_is_not_told(convert, function):
    convert(Function(function), X, **BATCH).assert_agrees(function, torch.randn(7, 3))


def test_verification_runs_the_model_as_it_runs_outside_an_export():
    model = Function(lambda x: x.relu() if torch.onnx.is_in_onnx_export() else x)
    with pytest.raises(jit2onnx.VerificationError, match=r"while is_in_onnx_export\(\) is true"):
        jit2onnx.export(model, X - 1, io.BytesIO(), verify=True)


def masked(self, past, new, mask):
    rows = torch.cat([past, new])
    if mask.size(0) < rows.size(0):
        mask = nn.functional.pad(mask, (0, rows.size(0) - mask.size(0)))
    return rows * mask[: rows.size(0)]


@pytest.mark.parametrize("total", ["total", "past+new", "past + new"])
def test_axis_that_is_a_sum_follows_its_terms(total):
    model, args, file = Holding(masked), (torch.ones(5), torch.ones(3), torch.ones(8)), io.BytesIO()
    axes = {"past": {0: "past"}, "new": {0: "new"}, "mask": {0: total}}
    jit2onnx.export(model, args, file, dynamic_axes=axes)
    report = jit2onnx.verify(model, args, file).report
    assert "past at 1, 5, 6, 10\n  new at 1, 3, 4, 6\n  past+new at 4, 6, 8, 9, 11, 13\n" in report
