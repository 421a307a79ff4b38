"""Losses on the logits alone: MCC's class confusion, and OVANet's two terms."""

import jax
import jax.numpy as jnp
from jax import Array

from ptda.losses.shapes import require_shapes

TEMPERATURE = 2.5


def class_confusion(logits: Array, present: Array) -> Array:
    """MCC: the mean off-diagonal mass of the row-normalised Pᵀ W P, for (n, classes) logits.

    P is the softmax at `TEMPERATURE`, and W weighs each sample by 1 + exp(-its entropy), with no
    gradient. Only the (classes,) `present` ones count.

    Source: Jin et al. (2020), Minimum Class Confusion for Versatile Domain Adaptation.
    """
    require_shapes("n classes, classes", logits=logits, present=present)
    logs = jax.nn.log_softmax(logits / TEMPERATURE)
    probabilities = jnp.exp(logs)
    weights = jax.lax.stop_gradient(1 + jnp.exp((probabilities * logs).sum(1)))
    products = probabilities.T @ (probabilities * weights[:, None])
    kept = jnp.diagonal(products) / jnp.maximum(products.sum(1), 1e-12)
    return (1 - kept).mean(where=present)


def one_versus_all(logits: Array, labels: Array, present: Array) -> Array:
    """(-log s(own class) - log(1 - s(hardest other))) / 2, for (n, classes) logits of s.

    Source: Saito and Saenko (2021), OVANet. `labels` is (n,), and `present` is (classes,).
    """
    require_shapes("n classes, n, classes", logits=logits, labels=labels, present=present)
    own = jax.nn.one_hot(labels, logits.shape[1], dtype=bool)
    hardest = jnp.where(own | ~present[None], -jnp.inf, logits).max(1)
    return (jax.nn.softplus(-(logits * own).sum(1)) + jax.nn.softplus(hardest)).mean() / 2


def open_set_entropy(logits: Array, present: Array) -> Array:
    """The mean entropy of each class's own yes or no, for (n, classes) logits.

    Source: Saito and Saenko (2021), OVANet. Only the (classes,) `present` ones count.
    """
    require_shapes("n classes, classes", logits=logits, present=present)
    entropy = jax.nn.softplus(logits) - jax.nn.sigmoid(logits) * logits
    return entropy.mean(0).mean(where=present)
