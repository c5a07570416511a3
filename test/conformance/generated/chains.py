"""Short chains of the operators that runtimes fuse, in several dtypes."""

import random
import re

import torch

from .program import SCOPE, TEMPLATES, Program

LINKS = TEMPLATES["chains"]["links"]
CENTRED = r"(X - X.mean(\1, keepdim=True))"
SHORTHANDS = {
    r"RMS\((.*?)\)": r"X / (X.pow(2).mean(\1, keepdim=True) + 0.25).sqrt()",
    r"NORM\((.*?)\)": rf"{CENTRED} / ({CENTRED}.pow(2).mean(\1, keepdim=True) + 0.25).sqrt()",
    "CONV": "F.conv2d(X, V, None, 1, 1)",
    r"\b([KWCV])\b": r"self.\1",
}
WEIGHTS = {"K": [4], "W": [4, 4], "C": [16, 1, 1], "V": [16, 16, 3, 3]}


def spelled_out(link: str, running: str) -> str:
    for short, long in SHORTHANDS.items():
        link = re.sub(short, long, link)
    return link.replace("X", running)


def magnifies_rounding(text: str, now: torch.dtype, at_start: torch.dtype) -> bool:
    if text.endswith(".double()") and now == torch.float32:
        return True
    truncates = "trunc" in text or (".to(x" in text and not at_start.is_floating_point)
    return truncates and now.is_floating_point


def is_tame(value: torch.Tensor) -> bool:
    return value.numel() <= 20000 and value.dim() <= 5 and bool((value.abs() < 300).all())


def chains(seed: int) -> Program:
    rng, generator = random.Random(seed), torch.Generator().manual_seed(seed)
    dtype = rng.choice([torch.float32] * 5 + [torch.float64] * 2 + [torch.int32, torch.int64])
    axes = rng.choice(["n4", "nm4", "n44", "n4m", "nchw", "nchw", "2c66"])

    def draw(shape):
        whole = torch.randint(-3, 4, shape, generator=generator)
        return (whole / (2 if dtype.is_floating_point else 1)).to(dtype)

    inputs = []
    for n, m, w in [(2, 4, 6), (1, 3, 5), (4, 1, 1), (3, 5, 4)]:
        sizes = {"n": n, "m": m, "h": m, "w": w, "c": 16}
        inputs.append((draw([sizes.get(axis) or int(axis) for axis in axes]), draw([1])))
    layers = torch.nn.Module()
    for name, shape in WEIGHTS.items():
        weight = draw(shape) / 4 if name == "V" and dtype.is_floating_point else draw(shape)
        setattr(layers, name, torch.nn.Parameter(weight, requires_grad=False))

    def next_link(name, values):
        for _ in range(10):
            links = LINKS[-20:] if "c" in axes and rng.random() < 0.5 else LINKS
            text = spelled_out(rng.choice(links), name)
            if magnifies_rounding(text, values[0].dtype, dtype):
                continue
            try:
                results = [
                    eval(text, {**SCOPE, "self": layers, name: value, "x": x})
                    for value, (x, _) in zip(values, inputs, strict=True)
                ]
            except (RuntimeError, IndexError, ValueError):
                continue
            if all(map(is_tame, results)):
                return text, results
        return None

    lines, ends = [], []
    for chain in range(6):
        name, values = "x", [x for x, _ in inputs]
        for link in range(rng.randint(2, 4)):
            if found := next_link(name, values):
                name, (text, values) = f"v{chain}{link}", found
                lines.append(f"{name} = {text}")
        ends.append(name)
    free = [index for index, axis in enumerate(axes) if axis in "nmhw"]
    return Program([*lines, f"return ({', '.join(ends)})"], inputs, {0: free}, layers)
