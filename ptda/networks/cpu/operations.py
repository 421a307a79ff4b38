"""Two small operations that take another form on a CPU."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.networks import cpu
from ptda.networks.seeds import scramble


def fence(x: Array) -> Array:
    """`x`, but XLA does not fuse the work before it with the work after it."""
    return jax.lax.optimization_barrier(x) if cpu.uses("fences") else x


def coin_flips(seed: Array, shape: tuple[int, ...]) -> Array:
    """Fair and independent booleans, from a random uint32.

    A hash of each position fuses with the layer around it. On a CPU, `jax.random` would cost more
    than that layer, both to compile and to run.
    """
    if not cpu.uses("hashed dropout"):
        return jax.random.bernoulli(jax.random.key(seed), shape=shape)
    positions = jnp.arange(np.prod(shape), dtype=jnp.uint32).reshape(shape)
    return (scramble(positions + seed) >> 31).astype(bool)
