"""What the two generators share."""

import builtins
import math
import typing
from dataclasses import dataclass
from pathlib import Path

import tomllib
import torch

TEMPLATES = tomllib.loads(Path(__file__).with_name("templates.toml").read_text())
SCOPE = {
    "torch": torch,
    "F": torch.nn.functional,
    "math": math,
    "Tensor": torch.Tensor,
    **{name: getattr(typing, name) for name in ("List", "Optional")},
}


@dataclass
class Program:
    lines: list[str]  # The body of `forward(self, x, y)`.
    inputs: list[tuple[torch.Tensor, ...]]
    free_axes: dict[int, list[int]]
    layers: torch.nn.Module

    def source(self) -> str:
        return "def forward(self, x, y):\n" + "".join(f"    {line}\n" for line in self.lines)

    def module(self) -> torch.jit.ScriptModule:
        source = self.source()
        holder = type("Program", (torch.nn.Module,), {})()  # Its own class, as it gains a method.
        parts = [*self.layers.named_children(), *self.layers.named_parameters(recurse=False)]
        for name, part in parts:
            if f"self.{name}" in source:
                setattr(holder, name, part)
        module = torch.jit.script(holder.eval())
        module._c._define(module._concrete_type, source, (vars(builtins) | SCOPE).get)
        return module.eval()
