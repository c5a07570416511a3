"""Norms, GELU, rotations and attention in many spellings, some of them with one thing changed."""

import random

import torch

from .program import Program

WIDTH, HEADS, SIZE = 32, 4, 8


class Speller:
    """Writes lines on `x`, which is [batch, length, WIDTH], and on a mask `y`, [batch, length]."""

    def __init__(self, rng: random.Random, missing: float):
        self.rng, self.missing, self.lines = rng, missing, []

    def pick(self, same: list, other: tuple = ()):
        """One of the spellings of the same thing, or at times something else."""
        return self.rng.choice(other if other and self.rng.random() < self.missing else same)

    def let(self, text: str) -> str:
        self.lines.append(f"v{len(self.lines)} = {text}")
        return f"v{len(self.lines) - 1}"

    def either_way(self, a: str, operator: str, b: str) -> str:
        return "({} {} {})".format(*self.pick([(a, operator, b), (b, operator, a)]))

    def mean(self, x: str) -> str:
        same = ["X.mean(-1, True)", f"(X.sum(2, True) / {WIDTH})", "X.mean(-1).unsqueeze(-1)"]
        other = ("X.mean(1, True)", "X.mean([1, 2], True)", f"(X.sum(2, True) / {WIDTH - 1})")
        return self.pick(same, other).replace("X", x)

    def norm(self, centres: bool) -> str:
        x = self.let(f"{self.pick(['x'], ('x * 2',))} - {self.mean('x')}") if centres else "x"
        square = self.pick(["X.pow(2)", "(X * X)", "X.square()"], ("X.pow(4)", "(x + 1).pow(2)"))
        spread = self.mean(square.replace("X", x))
        if centres:
            same = [spread, "x.var(-1, unbiased=False, keepdim=True)"]
            spread = self.pick(same, ("x.var(-1, keepdim=True)", self.mean("x.pow(2)")))
        total = self.either_way(spread, "+", self.pick(["0.25", "1e-5"], ("self.gain.abs()",)))
        same = ["X / T.sqrt()", "X * T.rsqrt()", "T.pow(-0.5) * X", "X * (1 / T.sqrt())"]
        other = ("X / T", "X * T.sqrt()", "X / (T.sqrt() + 0.25)", "X * T.pow(-0.25)")
        y = self.let(self.pick(same, other).replace("X", x).replace("T", total))
        gains = ["self.gain", "(1 + self.gain)", "self.gain.view(1, 1, -1)"]
        y = self.either_way(y, "*", self.pick(gains, ("y.unsqueeze(-1)", "self.gain[:1]", "x")))
        if centres:
            y = self.either_way(y, "+", self.pick(["self.shift"], ("x", "y.unsqueeze(-1)")))
        return self.let(y)

    def gelu(self) -> str:
        x = self.pick(["x", "(x + self.shift)", "(x * 2)"])
        slope = self.pick(["math.sqrt(2 / math.pi)", "0.7978845608"], ("0.79",))
        cubic = self.pick(["0.044715"], ("0.05", "-0.044715"))
        gates = [
            "torch.erf(X / math.sqrt(2.0))",
            "torch.erf(0.7071067811865476 * X)",
            f"torch.tanh({slope} * (X + {cubic} * X.pow(3)))",
            f"torch.tanh(X * {slope} * (1 + {cubic} * X * X))",
        ]
        other = ("torch.erf(X)", "torch.tanh(X / math.sqrt(2.0))", "torch.erf(-X / math.sqrt(2.0))")
        same = ["0.5 * X * (1 + G)", "X * ((G + 1) / 2)", "X * (0.5 + 0.5 * G)", "(X + X * G) / 2"]
        whole = self.pick(same, ("X * (1 + G)", "0.5 * X * (1 - G)", "0.5 * X.abs() * (1 + G)"))
        return self.let(whole.replace("G", self.pick(gates, other)).replace("X", x))

    def heads(self, weight: str, count: int) -> str:
        rows = f"F.linear(x, self.{weight}[: {count * SIZE}])"
        return self.let(f"{rows}.view(x.size(0), x.size(1), {count}, {SIZE})")

    def rotation(self) -> str:
        x, half = self.heads("wq", HEADS), SIZE // 2
        angles = f"torch.arange(x.size(1)).unsqueeze(1) * self.gain[:{half}]"
        if self.pick([True, False]):
            x, angles = self.let(f"{x}.transpose(1, 2)"), self.let(angles)
        else:
            angles = self.let(f"({angles}).unsqueeze(1)")
        halves = [(f"{x}[..., :{half}]", f"{x}[..., {half}:]")]
        halves.append((f"{x}.chunk(2, -1)[0]", f"{x}.chunk(2, -1)[1]"))
        pairs = [(f"{x}[..., ::2]", f"{x}[..., 1::2]")]
        pairs.append(tuple(f"{x}.unflatten(-1, [{half}, 2])[..., {i}]" for i in (0, 1)))
        form = self.pick(["whole", "halves", "pairs"])
        same, other = (pairs, halves) if form == "pairs" else (halves, pairs)
        a, b = self.pick(same, (*other, same[0][::-1], (same[0][0],) * 2))
        if form == "whole":
            second = self.pick([angles], (f"{angles} * 2", f"{angles}.flip(-1)"))
            angles = self.let(f"torch.cat([{angles}, {second}], -1)")
            turned = self.pick([f"-{b}, {a}", f"{b}, -{a}"], (f"{b}, {a}", f"-{a}, {b}"))
            crossed = self.either_way(f"torch.cat([{turned}], -1)", "*", f"{angles}.sin()")
            return self.let(f"{x} * {angles}.cos() {self.pick(['+', '-'])} {crossed}")
        cos, sin = self.let(f"{angles}.cos()"), self.let(f"{angles}.sin()")
        signs = self.pick([("-", "+"), ("+", "-")], (("+", "+"), ("-", "-")))
        first = f"{a} * {cos} {signs[0]} {self.either_way(b, '*', sin)}"
        second = f"{b} * {self.pick([cos], (sin,))} {signs[1]} {a} * {sin}"
        joined = (
            "torch.stack([{}, {}], -1).flatten(-2)"
            if form == "pairs"
            else "torch.cat([{}, {}], -1)"
        )
        return self.let(joined.format(first, second))

    def attention(self) -> str:
        shared = self.pick([1, 2, HEADS])
        q, k, v = (
            self.let(f"{self.heads(weight, count)}.transpose(1, 2)")
            for weight, count in (("wq", HEADS), ("wk", shared), ("wv", shared))
        )
        times = HEADS // shared
        repeats = [
            f"X.unsqueeze(2).expand(-1, -1, {times}, -1, -1).flatten(1, 2)",
            f"X.repeat_interleave({times}, 1)",
        ]
        tiles = (
            f"X.repeat(1, {times}, 1, 1)",
            f"X.unsqueeze(1).expand(-1, {times}, -1, -1, -1).flatten(1, 2)",
        )
        k, v = (self.let(self.pick(repeats, tiles).replace("X", part)) for part in (k, v))
        hidden = self.let("torch.ones(x.size(1), x.size(1)).triu(1) > 0")
        padding = "y[:, None, None, :]"
        if flat := self.pick([False, False, True]):
            q, k, v = (self.let(f"{part}.flatten(0, 1)") for part in (q, k, v))
            padding = "y[:1]"
        scale = self.pick([" * 0.3", " / math.sqrt(8)", ""], (" * -0.3", " * self.gain[:1] * y[0]"))
        masks = [
            "S",
            f"S + {padding}",
            f"({padding} > 0) * -3.4028234663852886e38 + S",
            f"S.masked_fill({hidden}, float('-inf'))",
            f"torch.where({padding} > 0, S, -3.4028234663852886e38) * 0.5",
            f"(S + {padding}) / 3",
        ]
        other = (
            f"S.masked_fill({padding} > 0, -2.0)",
            f"S * {padding}",
            "S.tanh()",
            f"{padding} - S",
        )
        scores = self.pick(masks, other).replace("S", f"({q} @ {k}.transpose(-1, -2){scale})")
        weights = self.let(f"({scores}).softmax({self.pick([-1, 2 if flat else 3], (-2, 1))})")
        weights = self.pick([weights], (f"{weights}.transpose(-1, -2)", f"({weights} * {padding})"))
        return self.let(f"{weights} @ {v}")


def near_misses(seed: int, missing: float = 0.12) -> Program:
    """With nothing missed, it is one each of the two norms, GELU, a rotation and attention."""
    generator = torch.Generator().manual_seed(seed)
    speller = Speller(random.Random(seed), missing)
    ends = [speller.norm(False), speller.norm(True), speller.gelu()]
    ends += [speller.rotation(), speller.attention()]

    def draw(*shape):
        return torch.randn(shape, generator=generator)

    layers = torch.nn.Module()
    weights = {"gain": draw(WIDTH), "shift": draw(WIDTH)}
    weights |= {name: draw(WIDTH, WIDTH) / 4 for name in ("wq", "wk", "wv")}
    for name, weight in weights.items():
        setattr(layers, name, torch.nn.Parameter(weight, requires_grad=False))
    inputs = [(draw(b, n, WIDTH), draw(b, n)) for b, n in [(2, 5), (1, 1), (3, 4), (1, WIDTH)]]
    lines = [*speller.lines, f"return ({', '.join(ends)})"]
    return Program(lines, inputs, {0: [0, 1], 1: [0, 1]}, layers)
