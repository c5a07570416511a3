"""Saves small archives with whichever PyTorch runs this, and records what that PyTorch computes.

The folders beside this file come from `python make.py` under PyTorch 1.4.0 (the wheel on PyPI) and
1.10.2 (conda-forge's CPU build). The script must stay within Python 3.7.
"""

import json
import pathlib

import torch
from torch import nn
from torch.nn import functional

VERSION = tuple(int(part) for part in torch.__version__.split(".")[:2])


class Arithmetic(nn.Module):
    """Operators whose meaning or signature has changed since."""

    def forward(self, x):
        whole = (x * 10).long()
        divisor = torch.ones_like(whole) * 3
        return (
            whole / divisor,
            whole / 4,
            x.clone().div_(4),
            x / 2,
            torch.full([x.size(0)], 7, dtype=torch.long),
            torch.full([2], 7),
            torch.linspace(0, 1),
            torch.logspace(0, 1),
            functional.gelu(x),
        )


class Vision(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.up = nn.ConvTranspose2d(2, 2, 2, stride=2)
        self.head = nn.Linear(2, 3)

    def forward(self, x):
        small = self.features(x)
        smooth = functional.interpolate(small, scale_factor=2.0, mode="bilinear")
        blocky = functional.interpolate(small, size=[4, 4])
        pooled = functional.adaptive_avg_pool2d(self.up(small) + smooth + blocky, [1, 1])
        return self.head(pooled.view(x.size(0), -1)).softmax(1), smooth


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 2, batch_first=True, bidirectional=True)
        self.norm = nn.LayerNorm(4)

    def forward(self, x):
        steps, (last, _) = self.lstm(x)
        return self.norm(steps), last


def record(tensor):
    return {"dtype": str(tensor.dtype), "values": tensor.tolist()}


def main():
    torch.manual_seed(0)
    folder = pathlib.Path("{}.{}".format(*VERSION))
    folder.mkdir(exist_ok=True)
    for kind, shape in [(Arithmetic, [3]), (Vision, [1, 4, 4]), (Recurrent, [2, 3])]:
        model = kind().eval()
        x = torch.randn(3, *shape)
        traced = torch.jit.trace(model, torch.randn(2, *shape))
        for how, compiled in [("scripted", torch.jit.script(model)), ("traced", traced)]:
            path = folder / f"{kind.__name__.lower()}-{how}.pt"
            compiled.save(str(path))
            results = {"input": record(x), "outputs": [record(y) for y in compiled(x)]}
            path.with_suffix(".json").write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    main()
