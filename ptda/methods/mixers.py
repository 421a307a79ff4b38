"""Ways of mixing a target batch with itself, into embeddings and labels for a discriminator."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from ptda.losses.mixup import blend, cutmix, rf_mixup, symmetric_beta
from ptda.methods.base import Batch

Mixer = Callable[[Batch], tuple[Array, Array]]


def draw(batch: Batch) -> tuple[Array, Array, Array]:
    """Each sample's partner, its own Beta(alpha, alpha) share, and a spare key."""
    first, spare = jax.random.split(batch.key)
    size, alpha = len(batch.labels), batch.coefficients["alpha"]
    # The batch is drawn independently, so its next row is as random a partner as any.
    partners = (jnp.arange(size) + 1) % size
    return partners, symmetric_beta(first, alpha, size), spare


def rebalanced(batch: Batch) -> tuple[Array, Array]:
    """RF-Mixup of the embeddings, by the class counts in the method's memory."""
    partners, shares, _ = draw(batch)
    target, counts, ratio = batch.target, batch.memory["counts"], batch.coefficients["ratio"]
    return rf_mixup(target.embedding, target.probabilities, counts, partners, shares, ratio)


def inputs(batch: Batch) -> tuple[Array, Array]:
    """Mixup of the inputs."""
    partners, shares, _ = draw(batch)
    mixed = batch.embed(blend(batch.target_inputs, partners, shares))
    return mixed.embedding, blend(batch.target.probabilities, partners, shares)


def manifold(batch: Batch) -> tuple[Array, Array]:
    """Mixup after a randomly chosen trunk block, or of the embeddings."""
    partners, shares, key = draw(batch)
    chosen = jax.random.randint(key, (), 0, batch.depth + 1)

    def at(number: int) -> Array:
        return jnp.where(chosen == number, shares, 1)

    def hook(number: int, x: Array) -> Array:
        return blend(x.T, partners, at(number)).T

    embedding = blend(batch.embed(batch.target_inputs, hook).embedding, partners, at(batch.depth))
    return embedding, blend(batch.target.probabilities, partners, shares)


def pasted(batch: Batch) -> tuple[Array, Array]:
    """CutMix of the inputs."""
    partners, shares, key = draw(batch)
    places = jax.random.uniform(key, shares.shape)
    mixed, kept = cutmix(batch.target_inputs, partners, shares, places)
    return batch.embed(mixed).embedding, blend(batch.target.probabilities, partners, kept)
