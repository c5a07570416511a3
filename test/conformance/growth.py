#!/usr/bin/env python
"""Shows how export time and file size grow with programs that repeat one hard step.

Each row doubles the length of a program. Times near 2 are linear growth, and near 4 quadratic.
"""

import io
import time

import jit2onnx
import torch
from generated.program import Program

START = ["a, b = x + 1, x + 2", "c = bool(y.sum() > 0)"]


def swaps(count):
    return [*START, *["if c:", "    a, b = b, a", "a.add_(1)"] * count, "return a, b"]


def swaps_or_copies(count):
    step = ["if c:", "    a, b = b, a", "else:", "    a = a * 2", "a.add_(1)"]
    return [*START, *step * count, "return a, b"]


def nested(head, *tail):
    def loops(depth):
        lines = ["a = a + b"]
        for _ in range(depth):
            lines = [head, *("    " + line for line in (*lines, *tail))]
        return [*START, *lines, "return a"]

    return loops


def views(count):
    return [*START, "v = a", *["v = v[1:]", "v.add_(1)"] * count, "return a"]


def list_writes(count):
    steps = [line for i in range(count) for line in ("if c:", f"    items[{i}] = a * {i}")]
    start = f"items = [{', '.join(f'x + {i}' for i in range(count))}]"
    return [*START, start, *steps, "return torch.stack(items)"]


PROGRAMS = {
    "swaps under a branch": (swaps, 40),
    "swaps or copies": (swaps_or_copies, 40),
    "nested loops": (nested("for _ in range(x.size(0)):"), 26),
    "nested loops that break": (nested("while True:", "if bool(a.sum() > 9):", "    break"), 26),
    "views of views": (views, 400),
    "branches that write to a list": (list_writes, 400),
}


def measure(lines):
    inputs = (torch.ones(3, 2), torch.ones(1))
    module = Program(lines, [inputs], {}, torch.nn.Module()).module()
    file, start = io.BytesIO(), time.process_time()
    jit2onnx.export(module, inputs, file, input_names=["x", "y"], dynamic_axes={"x": [0]})
    return time.process_time() - start, len(file.getvalue())


def main():
    measure(swaps(1))  # Builds the tables of rules.
    print("| Program | Length | Seconds | Time, over half the length | Size, likewise |")
    print("|---|---|---|---|---|")
    for name, (write, length) in PROGRAMS.items():
        (short, small), (long, large) = measure(write(length // 2)), measure(write(length))
        print(f"| {name} | {length} | {long:.2f} | {long / short:.1f} | {large / small:.1f} |")


if __name__ == "__main__":
    main()
