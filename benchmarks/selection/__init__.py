"""Aftershock's selection beside its peers'. Run it with `python -m benchmarks.selection`."""
