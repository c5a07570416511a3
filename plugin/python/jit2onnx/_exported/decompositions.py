"""Decomposes, in Python, the operators of a program that libjit2onnx has no rule for."""

from __future__ import annotations

import re
from typing import Any

import torch
from torch.export import ExportedProgram


def _shape_guards(program: ExportedProgram) -> list[Any]:
    from torch._guards import detect_fake_mode

    mode = detect_fake_mode([node.meta.get("val") for node in program.graph.nodes])
    return [] if mode is None or mode.shape_env is None else list(mode.shape_env.guards)


def decomposed(program: ExportedProgram, refusal: str) -> tuple[ExportedProgram, list[str]] | None:
    """The program without the operators that `refusal` lists, and the guards that this has added.

    None if PyTorch has a decomposition for none of them.
    """
    import sympy  # type: ignore[import-untyped]
    from torch._decomp import decomposition_table

    refused = set(re.findall(r"^  (\w+::\w+)", refusal, re.MULTILINE))
    table = {
        node.target: decomposition_table[node.target]
        for module in program.graph_module.modules()
        if isinstance(module, torch.fx.GraphModule)
        for node in module.graph.nodes
        if node.target in decomposition_table
        and isinstance(node.target, torch._ops.OpOverload)
        and node.target.namespace != "aten"
        and node.target._schema.name in refused
    }
    # Any run of the decompositions expands a vmap.
    if not table and "  python::torch._functorch." not in refusal:
        return None
    known = len(_shape_guards(program))
    simpler = program.run_decompositions(table)
    return simpler, [sympy.srepr(guard.expr) for guard in _shape_guards(simpler)[known:]]
