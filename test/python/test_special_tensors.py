"""Sparse and complex tensors, the bits and strides of tensors, and pooling over regions."""

import subprocess

import jit2onnx
import numpy as np
import pytest
import torch
from conftest import BATCH, Function, Holding
from torch import nn
from torchvision import ops


def ring(x):
    """Each position is listed twice."""
    nodes = torch.arange(x.size(0)).repeat(2)
    links = torch.stack([nodes, nodes.roll(1, 0)])
    return torch.sparse_coo_tensor(links, x[:, :2].t().flatten(), (x.size(0), x.size(0)))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.sparse.mm(ring(x), x),
        lambda x: torch.mm(ring(x).coalesce().t(), x) + (x.t() @ ring(x)).t(),
        lambda x: torch.sparse.addmm(x, -ring(x), x, beta=2, alpha=3),
        lambda x: torch.mv(ring(x), x[:, 0]),
        lambda x: ring(x).to_dense(),
        lambda x: x.relu().to_sparse() @ x.t(),
    ],
)
def test_sparse_matrix_built_in_forward(convert, function):
    module = Function(function)
    convert(module, torch.randn(4, 3), **BATCH).assert_agrees(module, torch.randn(7, 3))


class Graph(nn.Module):
    def __init__(self, links):
        super().__init__()
        self.register_buffer("links", links)

    def forward(self, x):
        return torch.mm(self.links, x) if x.sum() > 0 else self.links.to_dense() @ x.abs()


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_stored_sparse_matrix(archive, load, layout):
    module = Graph(torch.randn(5, 4).relu().to_sparse(layout=layout)).eval()
    path = archive(torch.jit.script(module))
    subprocess.run(["jit2onnx", path, "-i", "x:float32[4,n]"], check=True)
    for x in (torch.rand(4, 3), -torch.rand(4, 1)):
        load(path.with_suffix(".onnx")).assert_agrees(module, x)


def test_compressed_rows_built_in_forward(convert):
    def forward(self, x):
        return torch.sparse_csr_tensor(self.starts, self.columns, x[:, 0], (4, 3)) @ x

    module = Holding(forward, starts=torch.tensor([0, 0, 2, 2, 3]), columns=torch.tensor([0, 2, 1]))
    convert(module, torch.randn(3, 2)).assert_agrees(module, torch.randn(3, 2))


@pytest.mark.parametrize(
    "function", [lambda x: ring(x).sin().to_dense(), lambda x: ring(x).coalesce().values()]
)
def test_other_uses_of_a_sparse_matrix_are_refused(convert, function):
    with pytest.raises(jit2onnx.ExportError, match="sparse tensor"):
        convert(Function(function), torch.randn(4, 3))


@pytest.mark.parametrize("scripted", [False, True])
def test_complex_inputs_and_outputs_are_pairs(convert, scripted):
    def function(z):
        return torch.fft.fft(z * z.conj().flip(0))

    module = torch.jit.script(function) if scripted else Function(function)
    exported = convert(module, torch.randn(2, 4, dtype=torch.complex64), verify=True, **BATCH)
    z = torch.randn(5, 4, dtype=torch.complex64)
    (got,) = exported(torch.view_as_real(z))
    np.testing.assert_allclose(got, torch.view_as_real(function(z)), atol=1e-4, strict=True)


@pytest.mark.parametrize(
    ("real", "whole"),
    [
        (torch.float32, torch.int32),
        (torch.float64, torch.int64),
        (torch.float16, torch.int16),
        (torch.float64, torch.int16),
        (torch.float32, torch.uint8),
        (torch.float16, torch.int64),
    ],
)
def test_view_as_another_dtype_keeps_every_bit(convert, real, whole):
    limits = torch.finfo(real)
    powers = 2.0 ** torch.arange(-14, 14, dtype=real)
    edges = [0.0, limits.max, limits.tiny, limits.tiny * limits.eps, float("inf"), limits.tiny / 2]
    drawn = torch.randint(256, (4096,), dtype=torch.uint8).view(real).nan_to_num(1.0)
    x = torch.cat([torch.tensor(edges, dtype=real), powers, powers * (1 - limits.eps / 2), drawn])
    x = torch.cat([x, -x])
    (bits,) = convert(Function(lambda x: x.view(whole)), x)(x)
    np.testing.assert_array_equal(bits, x.view(whole), strict=True)
    (back,) = convert(Function(lambda x: x.view(real)), x.view(whole))(bits)
    assert back.tobytes() == x.numpy().tobytes()


@pytest.mark.parametrize("dynamo", [False, True])
def test_write_through_a_view_of_another_dtype_is_refused(convert, dynamo):
    def clear(x):
        y = x * 2
        y.view(torch.int32).zero_()
        return y

    with pytest.raises(jit2onnx.ExportError, match="this write"):
        convert(Function(clear), torch.randn(3), dynamo=dynamo)


@pytest.mark.parametrize("batch", [1, 2])
def test_overlapping_windows_of_longformer(convert, batch):
    from transformers import LongformerConfig, LongformerModel

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    config = LongformerConfig(
        attention_window=4, vocab_size=20, num_hidden_layers=1, return_dict=False, **sizes
    )
    model, ids = LongformerModel(config).eval(), torch.randint(3, 20, (2, batch, 16))
    convert(model, ids[0]).assert_agrees(model, ids[1])


class Regions(nn.Module):
    def forward(self, maps, boxes):
        raw = torch.ops.torchvision
        return (
            *raw.roi_pool(maps, boxes, 0.5, 2, 3),
            *raw.ps_roi_pool(maps, boxes, 0.5, 2, 3),
            *raw.ps_roi_align(maps, boxes, 0.5, 2, 3, 2),
            raw.ps_roi_align(maps, boxes, 0.5, 3, 2, -1)[0],
            ops.roi_align(maps, boxes, [2, 3], 0.5, 2),
            ops.roi_align(maps, boxes, [3, 2], 0.5, -1, aligned=True),
        )


@pytest.mark.parametrize("opset", [16, 22])
def test_pooling_over_regions(convert, opset):
    def inputs(images, height, count):
        corner = torch.rand(count, 2) * 24 - 4
        corner[::2] = corner[::2].round()
        boxes = [
            torch.randint(images, (count, 1)),
            corner,
            corner + 0.1 + torch.rand(count, 2) * 15,
        ]
        return torch.randn(images, 12, height, 9), torch.cat(boxes, 1)

    axes = {"maps": [0, 2], "boxes": [0]}
    options = {"input_names": list(axes), "dynamic_axes": axes, "opset_version": opset}
    exported = convert(torch.jit.script(Regions()), *inputs(1, 8, 3), **options)
    for sizes in [(3, 7, 40), (1, 1, 5), (2, 5, 0)]:
        exported.assert_agrees(Regions(), *inputs(*sizes))
