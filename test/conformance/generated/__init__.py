"""Seeded TorchScript programs, for `suites/programs.py`."""
