"""Flax Linen modules: a fast 1-D convolution, backbones and heads."""
