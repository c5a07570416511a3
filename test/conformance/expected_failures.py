"""Every case of the gate that does not pass, and why. `test_gate.py` says which run has which list.

The lists hold for PyTorch 2.13 and 2.14, which supply the operators' samples.
"""

from expected import Expected

# These never reach jit2onnx. They are listed so that no other case can drop out unnoticed.
UNTRACEABLE = [
    Expected(
        "skip",
        "They return a Python number or bool, and a trace returns only tensors",
        says="object has no attribute 'is_complex'",
        cases="allclose/* equal/* item/*",
    ),
    Expected(
        "skip",
        "PyTorch's tracer records a bool given as a Scalar, then finds no schema that takes it",
        says="We don't have an op for aten::",
        cases="""
            _unsafe_masked_index/bool/* add/bool/9 constant_pad_nd/bool/* fill/*
            full_like/bool/[15] index_add/bool/* index_fill/bool/[04] new_full/bool/[035]
        """,
    ),
    Expected(
        "skip",
        "PyTorch's tracer cannot record a list of Scalars, here the spacing",
        says="Tracing a list of arbitrary type",
        cases="gradient/float32/5 gradient/int64/[34]",
    ),
]

OPSET_9 = [
    Expected(
        "refused",
        "An exact floating remainder needs Mod, which came with opset 10",
        says="ONNX has no Mod before opset 10",
        cases="floor_divide/float32/* div.floor_rounding/float32/*",
    ),
]

# Faults of ONNX's reference evaluator, not of the files: ONNX Runtime runs those and agrees.
REFERENCE_OPS = [
    Expected(
        "invalid",
        "The evaluator's GatherElements returns shape [0] for empty indices, and Unsqueeze fails",
        says="axis 2 is out of bounds",
        cases="linalg.slogdet/float32/5",
    ),
]

REFERENCE_MODELS = [
    Expected(
        "invalid",
        "The evaluator has no bidirectional LSTM",
        says="Unsupported value 2 for num_directions",
        cases="packed_lstm_script",
    ),
]

PROGRAMS = [
    Expected(
        "skip",
        "It runs in Python, and raises as TorchScript",
        says="failed in the TorchScript interpreter",
        cases="program_42",
    ),
    Expected(
        "refused",
        "A list that a branch or loop has built does not know which tensors its items view",
        says="may or may not show in another value",
        cases="program_8 program_49 program_85",
    ),
    Expected(
        "refused",
        "A loop whose body is sure to raise is taken for a mistake, though it may make no trips",
        says="every trip of its loop raises",
        cases="program_134",
    ),
]

TENSORRT_EVERYDAY = [
    Expected(
        "invalid",
        "The reference evaluator knows only opset 20's names for the modes, and not 'bilinear'",
        says="GridSample interpolation only supports",
        cases="grid_sample",
    ),
]
