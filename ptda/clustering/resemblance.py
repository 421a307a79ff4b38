"""How much a target sample resembles a source class, judged by what a classifier discards too.

A classifier keeps only what tells the source's classes apart, and so drops the marks of a new
class. Here samples are compared in several views at once, such as the inputs and a hidden layer.
Two things speak for a known class c, with x averaged over its nearest neighbours:

    cosine   of x with the source's mean of c, once the domains' centres are taken out
    excess   squared distance from x to c as it lies in the target, over that within c in the source

    resemblance = max over c of  cosine - log(excess) / 2

The cosine finds each class in the target. The excess catches a new class that leans towards a
known one, but lies apart from it. Time and memory are linear in the sample counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ptda.clustering.k_means import centres, directions, distances

ANCHORS = 512
"""Neighbours are sought among at most so many samples, which bounds a model's size."""
NEIGHBOURS = 8
"""Averaging nine samples cuts their noise to a third, and still spares a rare class."""
CORE = 0.3
"""The share of a class's target samples, those most like the source's, that says where it lies."""
NEGLIGIBLE = 0.05
"""A squared distance below this share of the source's variance is no evidence of a new class."""


class Reference(NamedTuple):
    """All that `resemblance` needs of both domains, in d columns: the views side by side.

    Attributes:
        scale: (d,) the weight of each column.
        anchors: (k, d) scaled target samples, and `anchored`, (k,), which are not padding.
        centre: (d,) what is taken from a target sample before its cosine.
        contrasts: (classes, d) unit vectors from the source's centre to each class's mean.
        cores: (classes, d) each class in the target, and `found`, (classes,), which are there.
        spreads: (classes,) the mean squared distance within each source class.
    """

    scale: Array
    anchors: Array
    anchored: Array
    centre: Array
    contrasts: Array
    cores: Array
    found: Array
    spreads: Array


def blank_reference(classes: int, columns: int, targets: int) -> Reference:
    """Of the shapes that `reference` gives for so many target samples."""
    row, rows, anchors = jnp.zeros(columns), jnp.zeros((classes, columns)), min(ANCHORS, targets)
    samples = jnp.zeros((anchors, columns)), jnp.zeros(anchors, bool)
    return Reference(row, *samples, row, rows, rows, jnp.zeros(classes, bool), jnp.zeros(classes))


def _column_weights(view: Array, members: Array) -> Array:
    """(d,) for one (n, d) view: noisy columns count for less, and the view has a variance of 1."""
    real = members.any(1, keepdims=True)
    within = ((view - members @ centres(view, members)) ** 2).mean(0, where=real)
    total = view.var(0, where=real)
    weights = jax.lax.rsqrt(within + within.mean() + 1e-6 * total.mean() + 1e-12)
    return weights * jax.lax.rsqrt((total * weights**2).sum() + 1e-12)


def _anchors(x: Array, valid: Array) -> tuple[Array, Array]:
    """Evenly spread rows of (n, d), whose `valid` ones come first; and which of them are valid."""
    count = min(ANCHORS, len(x))
    rows = (jnp.arange(count) * jnp.maximum(valid.sum() / count, 1)).astype(jnp.int32)
    return x[rows], valid[rows]


def _smoothed(x: Array, anchors: Array, anchored: Array) -> Array:
    """Each row of (n, d), averaged with its nearest anchors."""
    closeness = jnp.where(anchored[None], -distances(x, anchors), -jnp.inf)
    # Slicing off the last column, in place of `min`, would make XLA sort each whole row.
    farthest = jax.lax.top_k(closeness, min(NEIGHBOURS, len(anchors)))[0].min(1, keepdims=True)
    near = (closeness >= farthest) * anchored[None].astype(x.dtype)
    return (x + near @ anchors) / (1 + near.sum(1, keepdims=True))


@jax.default_matmul_precision("float32")
def reference(
    source: Sequence[Array], members: Array, target: Sequence[Array], valid: Array
) -> Reference:
    """Find each source class in the target.

    Args:
        source: an (n, width) array for each view.
        members: (n, classes) one-hot labels; rows of zeros are padding, which comes last.
        target: an (m, width) array for each view.
        valid: (m,) which rows are not padding, which comes last.
    """
    # Over the root of the count of views, so that together they have a variance of 1.
    scale = jnp.concatenate([_column_weights(v, members) for v in source]) / len(source) ** 0.5
    labelled, unlabelled = (jnp.concatenate(views, 1) * scale[None] for views in (source, target))
    means, present = centres(labelled, members), members.any(0)
    labelled = _smoothed(labelled, *_anchors(labelled, members.any(1)))
    spreads = centres(((labelled - members @ means) ** 2).sum(1, keepdims=True), members)[:, 0]

    anchors, anchored = _anchors(unlabelled, valid)
    unlabelled = _smoothed(unlabelled, anchors, anchored)
    source_centre = means.mean(0, where=present[:, None])
    contrasts = directions(means - source_centre[None])
    # The target's mean moves with the shift, which should go, and with its class shares, which
    # should stay. Nothing tells the two apart, so half of the move is taken out.
    centre = (source_centre + unlabelled.mean(0, where=valid[:, None])) / 2
    cosines = jnp.where(present[None], directions(unlabelled - centre[None]) @ contrasts.T, -2)
    nearest = jax.nn.one_hot(cosines.argmax(1), len(means), dtype=bool) & valid[:, None]
    least = jnp.nanquantile(jnp.where(nearest, cosines, jnp.nan), 1 - CORE, 0, method="lower")
    cores = centres(unlabelled, 1.0 * (nearest & (cosines >= least[None])))
    return Reference(scale, anchors, anchored, centre, contrasts, cores, nearest.any(0), spreads)


@jax.default_matmul_precision("float32")
def resemblance(known: Reference, views: Sequence[Array]) -> Array:
    """(m,) for an (m, width) array of each view. It is about 1 for a source class unchanged."""
    x = _smoothed(jnp.concatenate(views, 1) * known.scale[None], known.anchors, known.anchored)
    cosines = directions(x - known.centre[None]) @ known.contrasts.T
    excess = (distances(x, known.cores) + NEGLIGIBLE) / (known.spreads[None] + NEGLIGIBLE)
    return (cosines - jnp.log(excess) / 2).max(1, where=known.found[None], initial=-jnp.inf)
