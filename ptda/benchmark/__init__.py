"""Tasks, sweeps, metrics and rank statistics."""
