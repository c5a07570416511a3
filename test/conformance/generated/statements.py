"""Programs with sizes, branches, loops and containers. Each fourth works on images, with layers."""

import math
import random
import re

import torch
from torch import nn

from . import trial
from .expressions import Expressions
from .program import SCOPE, TEMPLATES, Program
from .trial import Variables

Runs = list[Variables]
# How a variable that is no tensor or number is returned, by the first letter of its name.
AS_TENSOR = {
    "o": "({0}.flatten().double() if {0} is not None else torch.zeros(2).double())",
    "I": "torch.tensor({0} + [7])",
    "L": "torch.cat([e.flatten().double() for e in {0}] + [torch.tensor([len({0})]).double()])",
}


def image_layers(seed: int) -> nn.Module:
    layers, rng = nn.Module(), random.Random(seed)
    torch.manual_seed(seed)
    for m in range(3):
        kernel, stride = rng.choice([1, 2, 3, (1, 3)]), rng.choice([1, 1, 2, (2, 1), 3])
        mode = rng.choice(["zeros"] * 4 + ["replicate"])
        groups = 1 if seed % 3 else rng.choice([1, 2, 4])
        padding, dilation = rng.choice([0, 1, 1, 2]), rng.choice([1, 1, 2])
        conv = nn.Conv2d(4, 4, kernel, stride, padding, dilation, groups, rng.random() < 0.6, mode)
        norm = nn.BatchNorm2d(4, affine=m < 2)
        norm.running_mean.normal_()
        norm.running_var.uniform_(0.5, 2)
        for parameter in norm.parameters():
            parameter.normal_()
        kernel, padding, extra, groups = map(rng.choice, ([2, 3], [0, 1], [0, 1], [1, 2]))
        up = nn.ConvTranspose2d(4, 4, kernel, 2, padding, extra, groups)
        for name, layer in {"conv": conv, "bn": norm, "up": up}.items():
            layers.add_module(f"{name}{m}", layer)
    if seed % 3 and rng.random() < 0.5 and layers.conv1.kernel_size == layers.conv0.kernel_size:
        layers.conv1.weight = layers.conv0.weight
    layers.fc, layers.scale = nn.Linear(4, 4), nn.Parameter(torch.randn(4, 1, 1))
    return layers.eval()


def indented(lines: list[str]) -> list[str]:
    return ["    " + line for line in lines]


def returned(name: str, otherwise: str = "{0}") -> str:
    return AS_TENSOR.get(name[0], "{0}" if name[0] in "tu" else otherwise).format(name)


class Writer:
    """Draws statements from templates, and keeps those that run on every input that gets there."""

    def __init__(self, seed: int):
        self.rng, self.on_images = random.Random(seed), seed % 4 == 3
        self.templates = TEMPLATES["images" if self.on_images else "general"]
        self.expressions = Expressions(self.rng, self.templates)
        self.layers = image_layers(seed) if self.on_images else nn.Module()
        self.writes = self.rng.random() < 0.3
        self.scope = {**SCOPE, "self": self.layers}
        self.last_number = 9

    def new_name(self, kind: str) -> str:
        self.last_number += 1
        return f"{kind}{self.last_number}"

    def one_of(self, templates: list[str], runs: Runs) -> str:
        return self.expressions.fill(self.rng.choice(templates), runs[0])

    def condition(self, runs: Runs) -> tuple[str, list[bool]]:
        """If possible, one that holds in only some of the runs."""
        for _ in range(3):
            text = self.expressions.fill("{c}", runs[0])
            holds = [bool(eval(text, {**self.scope, **variables})) for variables in runs]
            if len(set(holds)) > 1:
                break
        return text, holds

    def branch(self, runs: Runs, depth: int, loop_variables: tuple[str, ...]) -> list[str]:
        text, holds = self.condition(runs)

        def side(wanted):
            taking = [run for run, truth in zip(runs, holds, strict=True) if truth == wanted]
            return indented(self.block(taking or runs, depth + 1, loop_variables)[0])

        lines = [f"if {text}:", *side(True)]
        return [*lines, "else:", *side(False)] if self.rng.random() < 0.5 else lines

    def loop(self, runs: Runs, depth: int, loop_variables: tuple[str, ...]) -> list[str]:
        i, t = self.new_name("i"), self.new_name("t")
        form = self.rng.randrange(3 if self.on_images else 6)
        bounds = self.one_of(["{n}", "min({i}, 4)", "{i}, {i}, {nz}", "3"], runs)
        head, inner = [f"for {i} in range({bounds}):"], [{**run, i: 1} for run in runs]
        if form == 2:
            goes_on = self.expressions.fill("{c}", runs[0])
            head = [f"{i} = 0", f"while {i} < 4 and {goes_on}:", f"    {i} += 1"]
        elif form == 3:
            source = self.one_of(["{L}[:]", "{t}"], runs)
            head = [f"for {i}, {t} in enumerate({source}):"]
            pairs = [(run, eval(source, dict(run))) for run in runs]
            inner = [{**run, i: 0, t: items[0]} for run, items in pairs if len(items)]
        elif form == 4:
            head = [f"for {i} in {self.expressions.fill('{I}', runs[0])}[:]:"]
        return head + indented(self.block(inner, depth + 1, (*loop_variables, i, t))[0])

    def assignment(self, runs: Runs, depth: int, loop_variables: tuple[str, ...]) -> str:
        kind = self.rng.choice("uuuuuui" if self.on_images else "tttttttttiiifcLLIo")
        template, subject = self.rng.choice(self.templates[kind]), ""
        old = [name for name in runs[0] if name[0] == kind and name not in loop_variables]
        if depth and old and self.rng.random() < 0.8:
            target = self.rng.choice(old)
            if kind in "tu" and self.rng.random() < 0.7:
                subject = target
        else:
            target = self.new_name(kind)
        return f"{target} = {self.expressions.fill(template, runs[0], subject=subject)}"

    def statement(self, runs: Runs, depth: int, loop_variables: tuple[str, ...]) -> list[str]:
        chance = self.rng.random()
        if depth < 2 and chance < 0.2:
            return (self.branch if chance < 0.11 else self.loop)(runs, depth, loop_variables)
        if depth and chance < 0.26:
            ways_out = ["break", "continue"] * 2 if loop_variables else []
            leave = self.rng.choice([*ways_out, "return RESULT"])
            return [f"if {self.condition(runs)[0]}:", f"    {leave}"]
        if self.writes and chance < 0.34:
            return [self.one_of(self.templates["writes"], runs)]
        if not self.on_images and chance < (0.5 if depth else 0.38):
            return [self.one_of(self.templates["changes"], runs)]
        return [self.assignment(runs, depth, loop_variables)]

    def block(
        self, runs: Runs, depth: int, loop_variables: tuple[str, ...], length: int = 0
    ) -> tuple[list[str], Runs]:
        lines = []
        for _ in range(length or self.rng.randint(1, 3)):
            for _ in range(12):
                try:
                    tried = new = self.statement(runs, depth, loop_variables)
                    if loop_variables and len(new) > 1:  # It may hold a `break`.
                        tried = ["for _ in range(1):", *indented(new)]
                    runs = trial.after(tried, runs, self.scope)
                except Exception:  # Most drawn statements are wrong in some way.
                    continue
                lines += new
                break
        return lines or ["pass"], runs

    def draw(self, shape: list[int], dtype: torch.dtype = torch.float32) -> torch.Tensor:
        values = [self.rng.randint(-3, 3) for _ in range(math.prod(shape))]
        return torch.tensor(values).reshape(shape).to(dtype)

    def image_inputs(self):
        sizes = [(2, 9, 12), (1, 8, 7), (3, 5, 10), (1, 13, 6)]
        sizes += self.rng.sample([(1, 1, 1), (1, 2, 3), (2, 1, 8)], self.rng.randrange(3))
        inputs = [(self.draw([n, 4, h, w]) / 2, self.draw([n])) for n, h, w in sizes]
        return inputs, {0: [0, 2, 3], 1: [0]}

    def general_inputs(self):
        choice = self.rng.choice
        shapes = choice(["nm", "nm", "n3", "n2m"]), choice(["m", "nm", "n1", "m", "bm", "n"])
        dtypes = (
            choice([torch.float32] * 3 + [torch.int64]),
            choice([torch.float32, torch.int64, torch.int64, torch.int32, torch.float64]),
        )
        inputs = []
        for n, m in [(4, 5), (3, 3), (6, 2), (1, 4), (5, 1), (1, 1)]:
            sizes = {"n": n, "m": m, "b": choice([1, n])}
            sized = [[sizes.get(axis) or int(axis) for axis in axes] for axes in shapes]
            inputs.append(tuple(map(self.draw, sized, dtypes)))
        free = [[index for index, axis in enumerate(axes) if axis.isalpha()] for axes in shapes]
        return inputs, dict(enumerate(free))

    def head(self) -> list[str]:
        if self.on_images:
            return ["u0 = x * 1", "i0 = x.size(2)", "i1 = x.size(3)"]
        lines = ["t0 = x.clone()", "t1 = y.clone()", "i0 = x.size(0)", "i1 = y.size(-1)"]
        if self.rng.random() < 0.5:
            lines += [
                "L0 = " + self.rng.choice(["[t0]", "torch.jit.annotate(List[Tensor], [])"]),
                "I0 = [i0]",
                "o0 = torch.jit.annotate(Optional[Tensor], None)",
            ]
        return lines

    def with_returns(self, lines: list[str], names: list[str]) -> list[str]:
        if not any("RESULT" in line for line in lines):
            kept = [n for n in names if n[0] != "u" or n == names[-1] or self.rng.random() < 0.6]
            return [*lines, "return (" + "".join(returned(name) + ", " for name in kept) + ")"]
        # Every return gives the first variables, and the last one a digest of all of them too.
        first = ", ".join(returned(name) for name in names if re.fullmatch(r"\w\d", name))
        every = [returned(name, "torch.tensor(float({0}))") for name in names]
        digest = ", ".join(f"{value}.flatten().float()" for value in every)
        lines = [line.replace("RESULT", f"({first}, torch.zeros(1))") for line in lines]
        return [*lines, f"return ({first}, torch.cat([{digest}]))"]

    def program(self) -> Program:
        inputs, free_axes = self.image_inputs() if self.on_images else self.general_inputs()
        head, runs = self.head(), []
        for x, y in inputs:
            exec("\n".join(head), local := {**self.scope, "x": x, "y": y})
            runs.append(trial.variables_in(local))
        body, runs = self.block(runs, 0, (), self.rng.randint(5, 11))
        names = [name for name in runs[0] if name != "y"]
        return Program(self.with_returns(head + body, names), inputs, free_axes, self.layers)


@torch.no_grad()
def statements(seed: int) -> Program:
    return Writer(seed).program()
