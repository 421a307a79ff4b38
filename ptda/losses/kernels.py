"""Gaussian multi-kernels, and their quadratic forms in memory linear in the sample count."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

DENSE_LIMIT = 2048
"""Up to this many samples the whole kernel matrix is formed; past it, `TILE` rows at a time."""
TILE = 128

# Accelerators would otherwise round these products to 10 bits or fewer.
_EXACT = jax.lax.Precision.HIGHEST


def _rescale(x: Array) -> tuple[Array, Array]:
    """Centre and shrink (n, d) samples, so that no square cancels or overflows; and the unit."""
    x = x.astype(jnp.promote_types(x.dtype, jnp.float32))
    x = x - jax.lax.stop_gradient(x.mean(0, keepdims=True))
    unit = jax.lax.stop_gradient(jnp.maximum(jnp.abs(x).max(), 1.0))
    return x / unit, unit


def _gaussians(x: Array, y: Array, bandwidths: Array) -> Array:
    norms = (x * x).sum(1)[:, None] + (y * y).sum(1)[None]
    distances = norms - 2 * jnp.matmul(x, y.T, precision=_EXACT)
    # Duplicates must be exactly 0 apart: a narrow kernel magnifies any rounding error.
    distances = jnp.where(distances > 16 * jnp.finfo(x.dtype).eps * norms, distances, 0)
    rates = 0.5 / jnp.maximum(bandwidths, 1e-14) ** 2
    return jnp.asarray(sum(jnp.exp(-rate * distances) for rate in rates))


def gaussian_kernel(x: Array, y: Array, bandwidths: ArrayLike) -> Array:
    """K[i, j] = sum over sigma of exp(-|x_i - y_j|^2 / (2 sigma^2)).

    Args:
        x: (n, d).
        y: (m, d).
        bandwidths: the sigmas, in the units of the features.

    Returns:
        (n, m).
    """
    pooled, unit = _rescale(jnp.concatenate([x, y]))
    sigmas = jnp.asarray(bandwidths).reshape(-1) / unit
    return _gaussians(pooled[: len(x)], pooled[len(x) :], sigmas)


def adaptive_bandwidths(source: Array, target: Array) -> Array:
    """Five sigmas with 2 sigma^2 = 2^q h for q = -2..2. They carry no gradient.

    h is the mean squared distance between different samples of the pooled (n, d) and (m, d)
    batches, and at least 1e-5.
    """
    pooled, unit = _rescale(jax.lax.stop_gradient(jnp.concatenate([source, target])))
    spread = unit * jnp.sqrt(2 * (pooled * pooled).sum() / (len(pooled) - 1))
    return jnp.maximum(spread, 1e-5**0.5) * np.sqrt(2.0 ** np.arange(-3, 2, dtype=np.float32))


def kernel_products(x: Array, weights: Array, bandwidths: ArrayLike, power: int = 1) -> Array:
    """W^T K^power W, for the `gaussian_kernel` K of `x` with itself. The power is elementwise.

    Past `DENSE_LIMIT` samples K is made in tiles, and made again in the backward pass.

    Args:
        x: (n, d).
        weights: (n, groups).
        bandwidths: the sigmas.
        power: 1 for MMD, 2 for MMSD.

    Returns:
        (groups, groups).
    """
    chex.assert_rank([x, weights], 2)
    chex.assert_equal_shape_prefix([x, weights], 1)
    x, unit = _rescale(x)
    sigmas = jnp.asarray(bandwidths).reshape(-1) / unit

    def product(tile: tuple[Array, Array]) -> Array:
        rows, row_weights = tile
        smoothed = jnp.matmul(_gaussians(rows, x, sigmas) ** power, weights, precision=_EXACT)
        return jnp.matmul(row_weights.T, smoothed, precision=_EXACT)

    if len(x) <= DENSE_LIMIT:
        return product((x, weights))

    def tiles(array: Array) -> Array:
        return jnp.pad(array, ((0, -len(x) % TILE), (0, 0))).reshape(-1, TILE, array.shape[1])

    return jax.lax.map(jax.checkpoint(product), (tiles(x), tiles(weights))).sum(0)
