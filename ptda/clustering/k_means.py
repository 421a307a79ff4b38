"""k-means and distances, in static shapes."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

LLOYD_ITERATIONS = 12
EXACT = jax.lax.Precision.HIGHEST
"""Distances are differences of large products, which an accelerator would round to 10 bits."""


def directions(x: Array) -> Array:
    """Each row of (n, d) scaled to length 1; a row of zeros stays so."""
    return x * jax.lax.rsqrt((x * x).sum(-1, keepdims=True) + 1e-20)


def centres(x: Array, members: Array) -> Array:
    """The (groups, d) weighted means of (n, d) samples, for (n, groups) weights; 0 if empty."""
    return jnp.matmul(members.T, x, precision=EXACT) / jnp.maximum(members.sum(0), 1e-12)[:, None]


def distances(x: Array, y: Array) -> Array:
    """Squared distances between the rows of (n, d) and (m, d), as (n, m)."""
    products = jnp.matmul(x, y.T, precision=EXACT)
    return jnp.maximum((x * x).sum(1)[:, None] + (y * y).sum(1)[None] - 2 * products, 0)


def k_means(x: Array, valid: Array, slots: int, k: ArrayLike) -> Array:
    """Lloyd's algorithm from a farthest-first start, as (n, slots) one-hot memberships.

    Args:
        x: (n, d).
        valid: (n,) which rows count; the others belong to no cluster.
        slots: the most clusters there can be (static).
        k: how many of them to use.
    """

    def farthest(gaps: Array, _: None) -> tuple[Array, Array]:
        chosen = x[jnp.where(valid, gaps, -1).argmax()]
        return jnp.minimum(gaps, ((x - chosen[None]) ** 2).sum(1)), chosen

    def assign(means: Array, used: Array) -> Array:
        nearest = jnp.where(used[None], distances(x, means), jnp.inf).argmin(1)
        return jax.nn.one_hot(nearest, slots) * valid[:, None]

    start = jax.lax.scan(farthest, jnp.full(len(x), jnp.inf), length=slots)[1]
    members = assign(start, jnp.arange(slots) < k)
    return jax.lax.fori_loop(
        0, LLOYD_ITERATIONS, lambda _, m: assign(centres(x, m), m.any(0)), members
    )
