"""The gate is only as strict as its judge and its comparison with the list."""

import hashlib

import jit2onnx
import pytest
import torch
from case import Case
from expected import Expected, surprises
from exporters import cli, plugin
from judge import judge
from runtimes import RUNTIMES

RELU = Case("relu", torch.nn.ReLU().eval(), [(torch.linspace(-1, 1, 4),)])
NO_RULE = Expected("refused", "there is no rule", "no rule", "svd/*")


class Fault(jit2onnx.ExportError):
    pass


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (jit2onnx.ExportError("no rule"), "refused"),
        (jit2onnx.ExportError("aten::relu: internal error"), "CRASH"),
        (Fault("no rule"), "CRASH"),
        (RuntimeError("no rule"), "CRASH"),
    ],
)
def test_only_a_plain_export_error_is_a_refusal(monkeypatch, error, outcome):
    def export(*args, **options):
        raise error

    monkeypatch.setattr(jit2onnx, "export", export)
    assert judge(RELU, plugin).outcome == outcome


@pytest.mark.parametrize(
    ("status", "message", "outcome"),
    [(1, "no rule", "refused"), (1, "internal error", "CRASH"), (4, "no rule", "CRASH")],
)
def test_only_status_1_is_a_refusal(monkeypatch, tmp_path, status, message, outcome):
    command = tmp_path / "command"
    command.write_text(f"#!/bin/sh\necho {message} >&2\nexit {status}\n")
    command.chmod(0o755)
    monkeypatch.setenv("JIT2ONNX", str(command))
    assert judge(RELU, cli).outcome == outcome


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_runtime_tells_right_from_wrong(runtime):
    def export_tanh(case, saved, path):
        plugin(case, Case("tanh", torch.nn.Tanh().eval(), case.inputs).saved(), path)

    assert judge(RELU, plugin, runtime).outcome == "pass"
    assert judge(RELU, export_tanh, runtime).outcome == "WRONG"


@pytest.mark.parametrize("exporter", [plugin, cli])
def test_the_hash_is_that_of_the_file(exporter):
    written = []

    def export(case, saved, path):
        exporter(case, saved, path)
        written.append(path.read_bytes())

    assert judge(RELU, export, hashed=True).sha256 == hashlib.sha256(written[0]).hexdigest()


def row(case, outcome, why=""):
    return {"case": case, "outcome": outcome, "why": why}


def test_listed_failures_and_unlisted_passes_are_no_surprise():
    rows = [row("svd/0", "refused", "aten::svd has no rule"), row("add/0", "pass")]
    assert surprises(rows, [NO_RULE]) == []


@pytest.mark.parametrize(
    ("extra", "complaint"),
    [
        (row("add/0", "refused", "no rule"), "not listed"),
        (row("add/0", "skip", "cannot trace"), "not listed"),
        (row("svd/1", "pass"), "passes, but is listed"),
        (row("svd/1", "skip", "no rule"), "listed as refused"),
        (row("svd/1", "refused", "too large"), "listed as refused"),
    ],
)
@pytest.mark.parametrize("lists", [([NO_RULE], []), ([], [NO_RULE])])
def test_any_other_row_is_a_surprise(extra, complaint, lists):
    (line,) = surprises([row("svd/0", "refused", "no rule"), extra], *lists)
    assert line.startswith(extra["case"])
    assert complaint in line


def test_a_glob_must_name_a_case_unless_it_is_inherited():
    rows = [row("add/0", "pass")]
    assert surprises(rows, [NO_RULE]) == ["svd/*: is listed, but names no case"]
    assert surprises(rows, [], [NO_RULE]) == []


def test_a_crash_cannot_be_listed():
    with pytest.raises(ValueError, match="CRASH cannot"):
        Expected("CRASH", "a fault", "internal error", "svd/*")
