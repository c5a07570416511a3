"""Saves what `optimize_for_mobile` makes of a model, which takes a PyTorch that has XNNPACK."""

import json
import pathlib

import torch
from make import VERSION, record
from torch import nn
from torch.utils.mobile_optimizer import optimize_for_mobile


class Mobile(nn.Module):
    """Each kind of packed layer, with and without a bias and bounds."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(2, 4, 3, 2, 1), nn.BatchNorm2d(4), nn.ReLU6())
        self.wide = nn.Conv2d(4, 4, 3, padding=2, dilation=2, groups=2, bias=False)
        self.up = nn.ConvTranspose2d(4, 2, 3, stride=2, padding=1, output_padding=1, groups=2)
        self.head = nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 3))

    def forward(self, x):
        y = self.stem(x * 9)
        y = torch.relu(y + self.wide(y))
        return self.head(y.mean([2, 3])), self.up(y)


def main():
    torch.manual_seed(0)
    module = optimize_for_mobile(torch.jit.script(Mobile().eval()))
    path = pathlib.Path("{}.{}".format(*VERSION)) / "mobile-scripted.pt"
    module.save(str(path))
    x = torch.randn(2, 2, 4, 4)
    results = {"input": record(x), "outputs": [record(y) for y in module(x)]}
    path.with_suffix(".json").write_text(json.dumps(results) + "\n")


main()
