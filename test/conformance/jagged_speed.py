#!/usr/bin/env python
"""Times one transformer encoder in ONNX Runtime, exported jagged and exported padded with a mask.

The two models run in turn on the same batch, and must give the same values. Each time is a median.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import jit2onnx  # noqa: F401  # isort: skip  # Loads torch.ops.jit2onnx.


class Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        b, n, d = x.shape
        q, k, v = [t.view(b, n, self.heads, -1).transpose(1, 2) for t in self.qkv(x).chunk(3, -1)]
        mixed = F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).reshape(b, n, d)
        x = self.norm1(x + self.out(mixed))
        result: Tensor = self.norm2(x + self.down(F.gelu(self.up(x))))
        return result


class Encoder(nn.Module):
    def __init__(self, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(width, heads) for _ in range(layers))

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        for layer in self.layers:
            x = layer(x, mask)
        return x


def session_for(module: nn.Module, specs: list[str], threads: int) -> Any:
    content, _ = torch.ops.jit2onnx.export(module, specs)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(content.numpy().tobytes(), options)


def medians(runs: list[Callable[[], object]], repeats: int, cpu_time: bool) -> list[float]:
    clock = time.process_time if cpu_time else time.perf_counter
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(repeats):
        for run, samples in zip(runs, times, strict=True):
            start = clock()
            run()
            samples.append(clock() - start)
    return [statistics.median(samples) for samples in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"width": 768, "heads": 12, "layers": 4, "batch": 16, "longest": 128}
    for name, default in (defaults | {"threads": 1, "repeats": 7}).items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--need", type=float, default=0, help="fail below this speed-up")
    args = parser.parse_args()

    torch.manual_seed(0)
    module = torch.jit.script(Encoder(args.width, args.heads, args.layers).eval())
    jagged = session_for(module, [f"x:float32[batch,*,{args.width}]"], args.threads)
    padded = session_for(
        module, [f"x:float32[batch,n,{args.width}]", "mask:bool[batch,1,1,n]"], args.threads
    )

    # From the longest down to a tenth of it, along a curve whose mean is four tenths.
    shares = 0.1 + 0.9 * torch.linspace(1, 0, args.batch) ** 2.1
    lengths = (shares * args.longest).round().long()[torch.randperm(args.batch)]
    mask = (torch.arange(args.longest) < lengths[:, None]).numpy()
    x = torch.randn(args.batch, args.longest, args.width).numpy()
    packed = {"x.values": x[mask], "x.offsets": F.pad(lengths.cumsum(0), [1, 0]).numpy()}
    masked = {"x": x, "mask": mask[:, None, None]}

    got, want = jagged.run(None, packed)[0], padded.run(None, masked)[0][mask]
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)
    jagged_s, padded_s = medians(
        [lambda: jagged.run(None, packed), lambda: padded.run(None, masked)],
        args.repeats,
        args.cpu_time,
    )
    figures = {"padding": 1 - mask.mean(), "padded_s": padded_s, "jagged_s": jagged_s}
    figures |= {"speed_up": padded_s / jagged_s, "largest_difference": np.abs(got - want).max()}
    print(json.dumps({name: float(f"{value:.3g}") for name, value in figures.items()}))
    sys.exit(padded_s / jagged_s < args.need)


if __name__ == "__main__":
    main()
