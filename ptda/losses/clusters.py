"""Clustering a target domain and matching its clusters to source classes, in static shapes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def directions(x: Array) -> Array:
    """Each row of (n, d) scaled to length 1; a row of zeros stays so."""
    return x * jax.lax.rsqrt((x * x).sum(-1, keepdims=True) + 1e-20)


def centres(x: Array, members: Array) -> Array:
    """The (groups, d) weighted means of (n, d) samples, for (n, groups) weights; 0 if empty."""
    return members.T @ x / jnp.maximum(members.sum(0), 1e-12)[:, None]


def distances(x: Array, y: Array) -> Array:
    """Squared distances between the rows of (n, d) and (m, d), as (n, m)."""
    return jnp.maximum((x * x).sum(1)[:, None] + (y * y).sum(1)[None] - 2 * x @ y.T, 0)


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
    return jax.lax.fori_loop(0, 12, lambda _, m: assign(centres(x, m), m.any(0)), members)


def principal_components(x: Array, valid: Array, count: int) -> Array:
    """(n, d) samples on their `count` main axes, found by subspace iteration, as (n, count)."""
    x = (x - x.mean(0, where=valid[:, None], keepdims=True)) * valid[:, None]
    start = jax.random.normal(jax.random.key(0), (x.shape[1], min(count, x.shape[1])))
    return x @ jax.lax.fori_loop(0, 6, lambda _, q: jnp.linalg.qr(x.T @ (x @ q))[0], start)


class Consensus(NamedTuple):
    """DCC's clustering: (slots, d) prototypes, each one's class or -1, which exist, and a score."""

    prototypes: Array
    classes: Array
    used: Array
    score: Array


def consensus(source: Array, members: Array, target: Array, clusters: Array) -> Consensus:
    """Match classes and clusters that are mutual cosine nearest neighbours.

    A pair's consensus is the mean of two shares: the class's samples nearest the cluster, and
    the cluster's samples nearest the class. The score is its mean over the pairs. Clusters of
    three samples or fewer are ignored.

    Args:
        source: (n, d) unit vectors.
        members: (n, classes) one-hot.
        target: (m, d) unit vectors.
        clusters: (m, slots) one-hot.
    """
    means, prototypes = directions(centres(source, members)), directions(centres(target, clusters))
    present, used = members.any(0), clusters.sum(0) > 3

    def nearest(x: Array, candidates: Array, allowed: Array) -> Array:
        best = jnp.where(allowed[None], x @ candidates.T, -2).argmax(1)
        return jax.nn.one_hot(best, len(candidates)) * allowed[None]

    pairs = nearest(prototypes, means, present) * nearest(means, prototypes, used).T
    pairs *= used[:, None] * present[None]
    agreement = centres(nearest(source, prototypes, used), members).T
    agreement += centres(nearest(target, means, present), clusters)
    score = (pairs * agreement).sum() / jnp.maximum(2 * pairs.sum(), 1)
    return Consensus(prototypes, jnp.where(pairs.any(1), pairs.argmax(1), -1), used, score)
