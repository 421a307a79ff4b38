"""Layers of the convolutional trunk, on (channels, length, batch) arrays, and of the heads."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from ptda.networks.cpu.operations import coin_flips

EPSILON = 1e-5
MOMENTUM = 0.9


def pool_pairs(x: Array, sign: Array) -> Array:
    """Of each pair of positions keep the one where `sign * x` is larger; drop an odd last one.

    Args:
        x: (channels, length, batch).
        sign: (channels, 1). Passing the scale of a later affine map lets pooling go first,
            which halves the work of that map.
    """
    channels, length, batch = x.shape
    pairs = x[:, : length // 2 * 2].reshape(channels, -1, 2, batch)
    first, second = pairs[:, :, 0], pairs[:, :, 1]
    return jnp.where((first - second) * sign[..., None] >= 0, first, second)


class NormPool(nn.Module):
    """Batch normalisation over length and batch, then optionally max-pooling by two."""

    pool: bool

    @nn.compact
    def __call__(self, x: Array, batch_statistics: bool) -> Array:
        shape = (len(x), 1)
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        running_mean = self.variable("statistics", "mean", jnp.zeros, shape)
        running_variance = self.variable("statistics", "variance", jnp.ones, shape)
        mean, variance = running_mean.value, running_variance.value
        if batch_statistics:
            mean = x.mean((1, 2))[:, None]
            variance = jnp.maximum((x * x).mean((1, 2))[:, None] - mean * mean, 0)
            running_mean.value += (1 - MOMENTUM) * (mean - running_mean.value)
            running_variance.value += (1 - MOMENTUM) * (variance - running_variance.value)
        scale = scale * jax.lax.rsqrt(variance + EPSILON)
        if self.pool and x.shape[1] > 1:
            x = pool_pairs(x, scale)
        return x * scale[..., None] + (bias - mean * scale)[..., None]


def adaptive_max_pool(x: Array, cells: int) -> Array:
    """Maximum over equal stretches of the length, the shortest that make at most `cells`."""
    channels, length, batch = x.shape
    size = -(-length // cells)
    if size == 1:
        return x
    padded = jnp.pad(x, ((0, 0), (0, -length % size), (0, 0)), constant_values=-jnp.inf)
    if size == 2:
        return pool_pairs(padded, jnp.ones((channels, 1)))
    return padded.reshape(channels, -1, size, batch).max(2)


def dropout(x: Array, seed: Array | None) -> Array:
    """Drop half of `x` and double the rest. `seed` is a random uint32; None drops nothing."""
    return x if seed is None else jnp.where(coin_flips(seed, x.shape), 2 * x, 0)
