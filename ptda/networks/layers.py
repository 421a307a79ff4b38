"""Layers of the convolutional trunk, on (length, channels, batch) arrays, and of the heads."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

EPSILON = 1e-5
MOMENTUM = 0.9


@jax.custom_vjp
def pool_pairs(x: Array, sign: Array) -> Array:
    """Of each pair of positions keep the one where `sign * x` is larger; drop an odd last one.

    Args:
        x: (length, channels, batch).
        sign: (channels, 1). Passing the scale of a later affine map lets pooling go first,
            which halves the work of that map.
    """
    return _pool_forward(x, sign)[0]


def _pool_forward(x: Array, sign: Array) -> tuple[Array, tuple[Array, Array]]:
    even = len(x) // 2 * 2
    pairs = x[:even].reshape(-1, 2, *x.shape[1:])
    first = (pairs[:, 0] - pairs[:, 1]) * sign[None] >= 0
    return jnp.where(first, pairs[:, 0], pairs[:, 1]), (first, x[even:])


def _pool_backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, None]:
    # Autodiff would pad and add two half-empty arrays; one select is several times faster.
    first, rest = saved
    winner = first[:, None] == np.array([True, False]).reshape(1, 2, 1, 1)
    spread = jnp.where(winner, cotangent[:, None], 0).reshape(-1, *cotangent.shape[1:])
    return jnp.concatenate([spread, jnp.zeros_like(rest)]), None


pool_pairs.defvjp(_pool_forward, _pool_backward)


class NormPool(nn.Module):
    """Batch normalisation over length and batch, then optionally max-pooling by two."""

    pool: bool

    @nn.compact
    def __call__(self, x: Array, batch_statistics: bool) -> Array:
        shape = (x.shape[1], 1)
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        running_mean = self.variable("statistics", "mean", jnp.zeros, shape)
        running_variance = self.variable("statistics", "variance", jnp.ones, shape)
        mean, variance = running_mean.value, running_variance.value
        if batch_statistics:
            mean = x.mean((0, 2))[:, None]
            variance = jnp.maximum((x * x).mean((0, 2))[:, None] - mean * mean, 0)
            running_mean.value += (1 - MOMENTUM) * (mean - running_mean.value)
            running_variance.value += (1 - MOMENTUM) * (variance - running_variance.value)
        scale = scale * jax.lax.rsqrt(variance + EPSILON)
        if self.pool and len(x) > 1:
            x = pool_pairs(x, scale)
        return x * scale[None] + (bias - mean * scale)[None]


def adaptive_max_pool(x: Array, cells: int) -> Array:
    """Maximum over equal stretches of the first axis, the shortest that make at most `cells`."""
    size = -(-len(x) // cells)
    if size == 1:
        return x
    padded = jnp.pad(x, ((0, -len(x) % size), (0, 0), (0, 0)), constant_values=-jnp.inf)
    return padded.reshape(-1, size, *x.shape[1:]).max(1)


def branch(seed: Array | None, number: int) -> Array | None:
    """Another dropout seed, unrelated to `seed` and to its other branches."""
    return None if seed is None else _scramble(seed + np.uint32(number + 1))


def _scramble(x: Array) -> Array:
    """MurmurHash3's finaliser on uint32: every bit of the result depends on every bit of `x`."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def dropout(x: Array, seed: Array | None) -> Array:
    """Drop half of `x` and double the rest. `seed` is a random uint32; None drops nothing.

    Hashing each position fuses with the layer around it, where a call to `jax.random` would
    cost more than the layer, both to compile and to run.
    """
    if seed is None:
        return x
    noise = _scramble(jnp.arange(x.size, dtype=jnp.uint32).reshape(x.shape) + seed)
    return jnp.where(noise >> 31, 2 * x, 0)
