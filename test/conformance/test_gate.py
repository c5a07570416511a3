"""The gate: each case of these runs passes, or fails just as `expected_failures.py` says."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import expected_failures as lists
import pytest
import torch
from expected import HAS_EMPTY_TENSOR, Expected, surprises


@dataclass
class Run:
    arguments: str  # Of run.py.
    cases: int  # Skipped ones included. The lists cannot show that a passing case has gone.
    listed: Sequence[Expected] = ()
    inherited: Sequence[Expected] = ()
    settings: dict[str, str] = field(default_factory=dict)


def by_release(in_2_13: int, in_2_14: int) -> int:
    return in_2_14 if torch.__version__ >= "2.14" else in_2_13


def fifth(start: int, flags: str, cases: int, listed: Sequence[Expected] = (), **settings) -> Run:
    """Each slice takes another fifth of the operators, so that each operator is in one."""
    return Run(f"ops --every 5 --start {start} {flags}", cases, listed, lists.UNTRACEABLE, settings)


REFERENCE = "--target onnx --runtime reference"
MODELS = "llama nn_transformer_script packed_lstm_script greedy_decoder_script log_mel_script"
RUNS = {
    "default": Run("ops", by_release(4687, 4692), lists.UNTRACEABLE),
    "free_axes": fifth(0, "", by_release(1021, 1017), OPS_DYNAMIC="1"),
    "opset_9": fifth(1, "--opset 9", 930, lists.OPSET_9),
    "opset_11": fifth(2, "--opset 11", 828),
    "opset_25": fifth(3, "--opset 25", by_release(991, 995)),
    "reference_ops": fifth(4, REFERENCE, by_release(917, 922), lists.REFERENCE_OPS),
    "extremes": Run("extremes", 28),
    "reference_extremes": Run(f"extremes {REFERENCE}", 28),
    "corners": Run("corners", 7),
    "programs": Run("programs", 150, lists.PROGRAMS, settings={"PROGRAMS_COUNT": "150"}),
    "chains": Run("programs", 100, settings={"PROGRAMS_SEED": "1000000", "PROGRAMS_COUNT": "100"}),
    "near_misses": Run(
        "programs", 60, settings={"PROGRAMS_SEED": "2000000", "PROGRAMS_COUNT": "60"}
    ),
    "exported": Run("exported --exporter cli", 18),
    "pt2_models": Run("models --pt2 --only llama log_mel_script", 2),
    "models": Run(f"models --only resnet18_script {MODELS}", 6),
    "fused_models": Run("models --opset 23 --only llama whisper nn_transformer_script", 3),
    "reference_models": Run(
        f"models --exporter cli {REFERENCE} --only {MODELS}", 5, lists.REFERENCE_MODELS
    ),
}


def for_target(target: str, runtime: str, start: int, cases: int, everyday=()) -> dict:
    flags, twentieth = f"--target {target} --runtime {runtime}", f"ops --every 20 --start {start}"
    settings = {"OPS_DTYPES": "float32"}
    return {
        f"{target}_everyday": Run(f"everyday {flags}", 70, everyday),
        f"{target}_near_fusions": Run(f"near_fusions {flags}", 100),
        f"{target}_ops": Run(f"{twentieth} {flags}", cases, (), lists.UNTRACEABLE, settings),
    }


RUNS |= for_target("openvino", "openvino", 0, by_release(81, 79))
RUNS |= for_target("opencv", "opencv", 1, 94)
RUNS |= for_target("tensorrt", "tensorrt_list", 2, 77, lists.TENSORRT_EVERYDAY)
for runtime in ("openvino", "opencv"):
    RUNS[f"no_target_{runtime}_everyday"] = Run(f"everyday --runtime {runtime}", 70)


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_only_the_listed_cases_fail(run, tmp_path):
    script, result = Path(__file__).with_name("run.py"), tmp_path / "rows.json"
    suites_own = ("OPS_", "PROGRAMS_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(suites_own)}
    done = subprocess.run(
        [sys.executable, script, *run.arguments.split(), "--quiet", "--json", result],
        env=environment | run.settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [row for row in json.loads(result.read_text()) if row["why"] != HAS_EMPTY_TENSOR]
    found = surprises(rows, run.listed, run.inherited)
    assert not found, "\n".join([f"run.py {run.arguments}, with {run.settings}:", *found])
    assert len(rows) == run.cases
