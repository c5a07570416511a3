"""Saves a torch.export program with whichever PyTorch runs this, and records what it computes.

The `.pt2` files beside this one come from `python make_programs.py` under the wheels on PyPI.
"""

import json
import pathlib

import torch
from torch import nn

VERSION = tuple(int(part) for part in torch.__version__.split(".")[:2])


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.tied = nn.Linear(4, 4), nn.Linear(4, 4)
        self.tied.weight = self.first.weight
        self.register_buffer("unsaved", torch.rand(4), persistent=False)
        self.plain = torch.arange(4.0)

    def forward(self, x, more, scale=2):
        with torch.no_grad():
            y = self.tied(self.first(x)) * self.plain + self.unsaved
        y[0] = float("-inf")
        if x.size(0) % 2 == 0:
            y = y * scale
        y = torch.cond(x.sum() > 0, torch.relu, torch.sigmoid, (y,))
        start = torch.tensor(0), more["rows"] * 9
        trips, rows = torch.while_loop(lambda i, z: z.max() > 1, lambda i, z: (i + 1, z / 2), start)
        return {"y": y.split(2, 1), "z": rows.flatten()[: x.size(0) * 2] / x.size(0), "n": trips}


def arguments(rows):
    return torch.randn(rows, 4), {"rows": torch.rand(rows + 1, 4)}


def main():
    torch.manual_seed(0)
    folder = pathlib.Path(__file__).with_name(f"{VERSION[0]}.{VERSION[1]}")
    folder.mkdir(exist_ok=True)
    if VERSION < (2, 9):  # These are only recognized.
        program = torch.export.export(nn.ReLU(), (torch.ones(2),))
    else:
        model, free = Everything().eval(), {0: torch.export.Dim.AUTO}
        shapes = {"x": free, "more": {"rows": free}, "scale": None}
        program = torch.export.export(model, arguments(6), {"scale": 3}, dynamic_shapes=shapes)
        x, more = arguments(4)
        results = torch.utils._pytree.tree_leaves(model(x, more, 3))
        call = {
            "inputs": [x.tolist(), more["rows"].tolist()],
            "outputs": [y.tolist() for y in results],
        }
        (folder / "program.json").write_text(json.dumps(call) + "\n")
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            # These have the paths of the machine that saves them.
            node.meta.pop("from_node", None)
            node.meta["stack_trace"] = 'File "model.py", line 1, in forward\n    pass'
    torch.export.save(program, folder / "program.pt2")


if __name__ == "__main__":
    main()
