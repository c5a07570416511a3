"""Seeded scripted programs of many operators.

PROGRAMS_SEED is the first seed, and PROGRAMS_COUNT the number of programs. Those below 1,000,000
have sizes, branches, loops and containers. The others are chains that tempt a runtime's fusions.
"""

import functools
import os
import random

from case import Case
from generated.chains import chains
from generated.statements import statements

FIRST = int(os.environ.get("PROGRAMS_SEED", "0"))
COUNT = int(os.environ.get("PROGRAMS_COUNT", "200"))
MAY_SKIP = True  # TorchScript rejects some of them.


def cases(seed: int):
    program = statements(seed) if seed < 1_000_000 else chains(seed)
    print(program.source())  # For --noisy.
    yield Case(
        f"program_{seed}",
        program.module(),
        program.inputs,
        "script",
        program.free_axes,
        opset=random.Random(seed).choice([14, 17, 17, 18, 18, 20, 23]),
        optional_inputs=True,
    )


GROUPS = {f"program_{s}": functools.partial(cases, s) for s in range(FIRST, FIRST + COUNT)}
