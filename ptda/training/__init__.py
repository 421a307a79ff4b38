"""The one train step, the compiled loop, runs across devices, checkpoints and fitted models."""
