"""A slice of the sweep over PyTorch's OpInfo samples. docs/operators.md shows how to run it all."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

RUN = Path(__file__).parents[1] / "conformance" / "run.py"


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ({}, ["--every", "5", "--need", "85"]),
        ({"OPS_DYNAMIC": "1"}, ["--every", "13", "--opset", "11", "--need", "65"]),
    ],
)
def test_no_bad_file_and_few_refusals(settings, flags):
    done = subprocess.run(
        [sys.executable, RUN, "ops", *flags],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
