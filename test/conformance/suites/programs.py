"""Seeded scripted programs of many operators.

PROGRAMS_SEED is the first seed, and PROGRAMS_COUNT the number of programs. Those below 1,000,000
have sizes, branches, loops and containers. The next million are chains that tempt a runtime's
fusions, and the rest are near misses that tempt our own.
"""

import functools
import os
import random

from case import Case
from generated.chains import chains
from generated.near_misses import near_misses
from generated.statements import statements

FIRST = int(os.environ.get("PROGRAMS_SEED", "0"))
COUNT = int(os.environ.get("PROGRAMS_COUNT", "200"))
MAY_SKIP = True  # TorchScript rejects some of them.


def cases(seed: int):
    generate = [statements, chains, near_misses][min(seed // 1_000_000, 2)]
    program = generate(seed)
    print(program.source())  # For --noisy.
    yield Case(
        f"program_{seed}",
        program.module(),
        program.inputs,
        "script",
        program.free_axes,
        opset=23
        if generate is near_misses
        else random.Random(seed).choice([14, 17, 17, 18, 18, 20, 23]),
        optional_inputs=True,
    )


GROUPS = {f"program_{s}": functools.partial(cases, s) for s in range(FIRST, FIRST + COUNT)}
