"""Saves a model that uses the operators: save_model.py LIBRARY MODEL.pt"""

import sys

import torch


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(8, 4)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.ops.acme.quick_gelu(self.linear(x))
        torch.ops.acme.decay(y[0], 0.25)  # A write through a view.
        capped: torch.Tensor = torch.ops.acme.soft_cap(y, limit=0.5)
        return capped


if __name__ == "__main__":
    torch.ops.load_library(sys.argv[1])
    torch.jit.script(Model().eval()).save(sys.argv[2])
