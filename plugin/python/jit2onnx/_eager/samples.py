"""Other inputs like the examples, and whether two calls gave the same."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch

Tensors = Sequence[torch.Tensor]


def resized(example: torch.Tensor, axis: int, size: int) -> torch.Tensor:
    """Repeats the example's own elements, so that indices and masks stay valid."""
    if example.size(axis) == 0:
        return example.new_zeros(*example.shape[:axis], size, *example.shape[axis + 1 :])
    places = torch.arange(size, device=example.device) % example.size(axis)
    return example.detach().index_select(axis, places)


def with_other_values(examples: Tensors, seed: int = 0) -> list[torch.Tensor]:
    """An example is often all zeros, which hides most faults."""
    random = torch.Generator().manual_seed(seed)

    def other(x: torch.Tensor) -> torch.Tensor:
        if not x.is_floating_point():
            return x.roll(seed + 1) if x.dim() > 0 else x
        return x.detach() * 0.75 + (torch.rand(x.shape, generator=random) / 4).to(x)

    return [other(example) for example in examples]


def outcome_of(run: Callable[[Tensors], Tensors], inputs: Tensors) -> Tensors | None:
    """None if it raises. Random numbers are the same on each call."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        try:
            return run(inputs)
        except Exception:
            return None


def _is_close(got: torch.Tensor, expected: torch.Tensor) -> bool:
    if got.shape != expected.shape:
        return False
    if not expected.is_floating_point() or expected.numel() == 0:
        return torch.equal(got.to(expected.dtype), expected)
    # A trace has the model's own kernels, but it may skip a fused path, and has float32 sizes.
    coarsest = max(torch.finfo(x.dtype).eps for x in (got, expected) if x.is_floating_point())
    tolerance = max(1e-4, 8 * coarsest)
    got, expected = got.double(), expected.double()
    scale = float(expected.nan_to_num(0, 0, 0).abs().mean())
    return torch.allclose(got, expected, tolerance, tolerance * scale, equal_nan=True)


def agree(got: Tensors | None, expected: Tensors) -> bool:
    return got is not None and len(got) == len(expected) and all(map(_is_close, got, expected))
