"""Methods that adapt a fitted model with no source data.

SHOT   source hypothesis transfer (Liang, Hu and Feng, 2020)
AdaBN  adaptive batch normalisation (Li et al., 2016)
"""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from ptda.clustering.k_means import centres, directions
from ptda.methods.base import UNKNOWN, Batch, Memory, Method, Survey


def _entropy(probabilities: Array) -> Array:
    return -(probabilities * jnp.log(probabilities + 1e-5)).sum(-1)


def _shot(batch: Batch) -> dict[str, Array]:
    """The classifier is frozen, and the backbone learns to suit it."""
    frozen = jax.lax.stop_gradient(batch.params)
    logits = batch.head("classifier", batch.target.embedding, frozen)
    probabilities, labels = jax.nn.softmax(logits), batch.memory["labels"][batch.target_rows]
    losses = optax.softmax_cross_entropy_with_integer_labels(logits, jnp.maximum(labels, 0))
    return {
        "entropy": _entropy(probabilities).mean(),
        "diversity": -batch.coefficients["diversity"] * _entropy(probabilities.mean(0)),
        "pseudo-labels": batch.coefficients["pseudo_labels"] * (losses * (labels >= 0)).mean(),
    }


def _by_centroids(survey: Survey) -> Memory:
    """Each sample takes the nearest class centroid: first of the soft labels, then of those."""
    points, weights = directions(survey.target.embedding), survey.target.probabilities
    for _ in range(2):
        weights *= survey.valid[:, None]
        cosines = points @ directions(centres(points, weights)).T
        labels = jnp.where(weights.sum(0, keepdims=True) > 0, cosines, -2).argmax(1)
        weights = jax.nn.one_hot(labels, weights.shape[1])
    return {"labels": labels}


SHOT = Method(
    "shot",
    _shot,
    coefficients={"diversity": 1.0, "pseudo_labels": 0.3},
    init=lambda sizes: {"labels": jnp.full(sizes.targets, UNKNOWN)},
    refresh=_by_centroids,
    needs_source=False,
    skips_padding=True,
)
BATCH_STATISTICS = Method(
    "batch-statistics", lambda batch: {"nothing": jnp.zeros(())}, needs_source=False
)
METHODS = {method.name: method for method in (SHOT, BATCH_STATISTICS)}
