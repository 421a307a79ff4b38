"""Gaussian multi-kernels, and their quadratic forms in memory linear in the sample count."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ptda.losses.shapes import require_shapes

DENSE_LIMIT = 2048
"""Up to this many samples the whole kernel matrix is formed; past it, a square tile at a time."""
TILE = 512
OCTAVES = 5
"""How many bandwidths there are when they adapt to the samples."""

# Accelerators would otherwise round these products to 10 bits or fewer.
_EXACT = jax.lax.Precision.HIGHEST


def _rescale(x: Array) -> tuple[Array, Array]:
    """Centre and shrink (n, d) samples, so that no square cancels or overflows; and the unit."""
    x = x.astype(jnp.promote_types(x.dtype, jnp.float32))
    x = x - jax.lax.stop_gradient(x.mean(0, keepdims=True))
    unit = jax.lax.stop_gradient(jnp.maximum(jnp.abs(x).max(), 1.0))
    return x / unit, unit


def _in_octaves(bandwidths: ArrayLike) -> bool:
    """Whether they are known, and each kernel is the square of the next wider one."""
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(bandwidths)):
        return False
    squares = np.sort(np.asarray(bandwidths, float).ravel()) ** 2
    return len(squares) <= OCTAVES and np.allclose(squares[1:], 2 * squares[:-1], 1e-6, 0)


def _gaussians(x: Array, y: Array, bandwidths: Array, in_octaves: bool = False) -> Array:
    norms = (x * x).sum(1)[:, None] + (y * y).sum(1)[None]
    distances = norms - 2 * jnp.matmul(x, y.T, precision=_EXACT)
    # Duplicates must be exactly 0 apart: a narrow kernel magnifies any rounding error.
    distances = jnp.where(distances > 16 * jnp.finfo(x.dtype).eps * norms, distances, 0)
    rates = 0.5 / jnp.maximum(bandwidths, 1e-14) ** 2
    if not in_octaves:
        return jnp.asarray(sum(jnp.exp(-rate * distances) for rate in rates))
    widest = jnp.exp(-rates.min() * distances)
    return jnp.asarray(sum(widest ** (2**octave) for octave in range(len(rates))))


def gaussian_kernel(x: Array, y: Array, bandwidths: ArrayLike) -> Array:
    """K[i, j] = sum over sigma of `exp(-|x_i - y_j|^2 / (2 sigma^2))`.

    Source: Gretton et al. (2012), A Kernel Two-Sample Test.

    Args:
        x: (n, d).
        y: (m, d).
        bandwidths: the sigmas, in the units of the features.

    Returns:
        (n, m).
    """
    require_shapes("n d, m d", x=x, y=y)
    pooled, unit = _rescale(jnp.concatenate([x, y]))
    sigmas = jnp.asarray(bandwidths).reshape(-1) / unit
    return _gaussians(pooled[: len(x)], pooled[len(x) :], sigmas)


def adaptive_bandwidths(source: Array, target: Array) -> Array:
    """Five sigmas with 2 sigma^2 = 2^q h for q = -2..2. They carry no gradient.

    h is the mean squared distance between different samples of the pooled (n, d) and (m, d)
    batches, and at least 1e-5.

    Source: the rule of Deep Subdomain Adaptation Network (Zhu et al., 2020).
    """
    require_shapes("n d, m d", source=source, target=target)
    pooled, unit = _rescale(jax.lax.stop_gradient(jnp.concatenate([source, target])))
    spread = unit * jnp.sqrt(2 * (pooled * pooled).sum() / (len(pooled) - 1))
    return jnp.maximum(spread, 1e-5**0.5) * np.sqrt(2.0 ** np.arange(-3, 2, dtype=np.float32))


def kernel_products(
    x: Array, weights: Array, bandwidths: ArrayLike | None, power: int = 1
) -> Array:
    """W^T K^power W, for the `gaussian_kernel` K of `x` with itself. The power is elementwise.

    Past `DENSE_LIMIT` samples half of K is made, in tiles, and made again in the backward pass.

    Args:
        x: (n, d).
        weights: (n, groups).
        bandwidths: the sigmas; None adapts them to the samples.
        power: 1 for MMD, 2 for MMSD.

    Returns:
        (groups, groups).
    """
    require_shapes("n d, n groups", x=x, weights=weights)
    in_octaves = bandwidths is None or _in_octaves(bandwidths)
    bandwidths = adaptive_bandwidths(x, x[:0]) if bandwidths is None else bandwidths
    x, unit = _rescale(x)
    sigmas = jnp.asarray(bandwidths).reshape(-1) / unit

    def product(pair: tuple[tuple[Array, Array], ...]) -> Array:
        (rows, row_weights), (columns, column_weights) = pair
        kernel = _gaussians(rows, columns, sigmas, in_octaves) ** power
        smoothed = jnp.matmul(kernel, column_weights, precision=_EXACT)
        return jnp.matmul(row_weights.T, smoothed, precision=_EXACT)

    if len(x) <= DENSE_LIMIT:
        return product(((x, weights), (x, weights)))

    # With an odd count of tiles, shifts of up to half of it meet each pair of them once.
    count = -(-len(x) // TILE) | 1
    padding = (0, count * TILE - len(x)), (0, 0)
    tiles = tuple(jnp.pad(array, padding).reshape(count, TILE, -1) for array in (x, weights))

    @jax.checkpoint
    def diagonal(shift: Array) -> Array:
        shifted = tuple(jnp.roll(array, shift, 0) for array in tiles)
        total = jax.lax.map(jax.checkpoint(product), (tiles, shifted)).sum(0)
        return jnp.where(shift == 0, total, total + total.T)

    return jax.lax.map(diagonal, jnp.arange(count // 2 + 1)).sum(0)
