"""Averaging over each sample's neighbours, in time and memory linear in the sample count."""

import jax.numpy as jnp
from jax import Array

from ptda.clustering.k_means import distances

ANCHORS = 512
"""Neighbours are sought among at most so many evenly spread samples."""
NEIGHBOURS, PASSES = 5, 2
SAME_SAMPLE = 1e-4
"""Below this share of the mean squared distance, two rows are one sample."""


def anchors(valid: Array) -> Array:
    """The places of evenly spread rows, among those of (n,) `valid`, which come first."""
    count = min(ANCHORS, len(valid))
    return (jnp.arange(count) * (valid.sum() / count)).astype(jnp.int32)


def closeness(coordinates: Array, valid: Array) -> Array:
    """(n, anchors) exp(-d² / h) of (n, d) samples, best given on a few main axes.

    h is the usual squared distance to a near neighbour, so a rare sample has no neighbours.
    """
    chosen = anchors(valid)
    gaps = distances(coordinates, coordinates[chosen])
    among_anchors = jnp.sort(gaps[chosen], 1)[:, min(NEIGHBOURS, len(chosen) - 1)]
    return jnp.exp(-gaps / jnp.maximum(jnp.median(among_anchors), 1e-12))


def smoothed(values: Array, weights: Array, valid: Array) -> Array:
    """(n, k) values, each averaged with those of its neighbours by their `closeness`."""
    for _ in range(PASSES):
        values = (values + weights @ values[anchors(valid)]) / (1 + weights.sum(1, keepdims=True))
    return values


def gaps_across(source: Array, target: Array) -> Array:
    """(m,) squared distances from (m, d) samples to the nearest of (n, d)."""
    return distances(target, source).min(1)


def gap_within(x: Array) -> Array:
    """The mean squared distance from each of (n, d) samples to the nearest other one."""
    gaps = distances(x, x)
    return jnp.where(gaps > SAME_SAMPLE * gaps.mean(), gaps, gaps.max()).min(1).mean()
