"""Seeds for dropout, as plain uint32 values."""

import numpy as np
from jax import Array


def branch(seed: Array | None, number: int) -> Array | None:
    """Another dropout seed, unrelated to `seed` and to its other branches."""
    return None if seed is None else scramble(seed + np.uint32(number + 1))


def scramble(x: Array) -> Array:
    """MurmurHash3's finaliser on uint32: every bit of the result depends on every bit of `x`."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)
