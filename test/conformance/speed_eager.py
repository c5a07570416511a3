#!/usr/bin/env python
"""Times the whole export of an eager model, beside PyTorch's TorchScript exporter.

The two take turns. Each figure is the median of the first call in fresh processes.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile

EXPORT = """
import sys, time, torch, transformers, jit2onnx

class Positional(torch.nn.Module):
    # PyTorch's exporter cannot call the model as it is.
    def __init__(self, model):
        super().__init__()
        self.model = model
    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask, use_cache=False)[0]

kind, exporter, target = sys.argv[1:]
model = Positional(transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind)))
example = torch.randint(1000, (1, 128)), torch.ones(1, 128, dtype=torch.int64)
names = ["ids", "mask"]
export = jit2onnx.export if exporter == "jit2onnx" else torch.onnx.export
wall, cpu = time.perf_counter(), time.process_time()
export(model.eval(), example, target, input_names=names, opset_version=18, dynamo=False,
       dynamic_axes={name: {0: "batch", 1: "length"} for name in names})
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def timed(kind: str, exporter: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-W", "ignore", "-c", EXPORT, kind, exporter, f"{folder}/m.onnx"]
        done = subprocess.run(line, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{exporter} failed on {kind}: {done.stderr[-400:]}")
    return [float(figure) for figure in done.stdout.split()[-2:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["bert"], help="model types of transformers")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    for kind in args.models:
        turns = [timed(kind, "jit2onnx") + timed(kind, "legacy") for _ in range(args.repeats)]
        wall, cpu, peer_wall, peer_cpu = map(statistics.median, zip(*turns, strict=True))
        row = {"call_s": wall, "legacy_call_s": peer_wall, "ratio": peer_wall / wall}
        row |= {"cpu_s": cpu, "legacy_cpu_s": peer_cpu, "cpu_ratio": peer_cpu / cpu}
        print(json.dumps({"model": kind} | {k: round(v, 2) for k, v in row.items()}), flush=True)


if __name__ == "__main__":
    main()
