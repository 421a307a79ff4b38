"""Domain consensus clustering (DCC): target clusters that match no source class are unknown."""

import jax
import jax.numpy as jnp
from jax import Array

from ptda.clustering.consensus import Consensus, consensus
from ptda.clustering.k_means import directions, k_means
from ptda.losses.discrepancy import wcdd
from ptda.methods.base import UNKNOWN, Batch, Memory, Method, Query, Sizes, Survey, classification

TEMPERATURE = 0.1
CLUSTERS_PER_CLASS = 3
"""The most that are tried."""


def _init(sizes: Sizes) -> Memory:
    slots = CLUSTERS_PER_CLASS * sizes.classes
    return {
        "prototypes": jnp.zeros((slots, sizes.embedding)),
        "classes": jnp.full(slots, UNKNOWN),
        "used": jnp.zeros(slots, bool),
        "clusters": jnp.zeros(sizes.targets, jnp.int32),
        "k": jnp.zeros((), jnp.int32),
        "frozen": jnp.zeros((), bool),
    }


def _refresh(survey: Survey) -> Memory:
    source, target = directions(survey.source.embedding), directions(survey.target.embedding)
    memory, slots = survey.memory, len(survey.memory["used"])

    def attempt(k: Array) -> tuple[Consensus, Array]:
        clusters = k_means(target, survey.valid, slots, k)
        return consensus(source, survey.members, target, clusters), clusters.argmax(1)

    candidates = jnp.arange(2, slots + 1)
    attempts = jax.lax.map(attempt, candidates)
    allowed = candidates <= CLUSTERS_PER_CLASS * survey.members.any(0).sum()
    allowed = jnp.where(memory["frozen"], candidates == memory["k"], allowed)
    # Of equal scores take the most clusters: two clusters always agree with two classes.
    best = jnp.where(allowed, attempts[0].score + 1e-6 * candidates, -1).argmax()
    found, clusters = jax.tree.map(lambda a: a[best], attempts)
    return {
        "prototypes": found.prototypes,
        "classes": found.classes,
        "used": found.used,
        "clusters": clusters,
        "k": candidates[best],
        "frozen": candidates[best] == memory["k"],
    }


def _affinity(embedding: Array, memory: Memory) -> Array:
    cosines = directions(embedding) @ memory["prototypes"].T
    return jnp.where(memory["used"][None], cosines / TEMPERATURE, -1e4)


def _loss(batch: Batch) -> dict[str, Array]:
    memory, target = batch.memory, batch.target.embedding
    clusters = memory["clusters"][batch.target_rows]
    features = directions(batch.source.embedding), directions(target)
    # The factor undoes the mean over five kernels, where DCC sums them.
    distance = 5 * wcdd(*features, batch.labels, memory["classes"][clusters], len(batch.present))
    logs = jax.nn.log_softmax(_affinity(target, memory))
    surprise = -jnp.take_along_axis(logs, clusters[:, None], 1)[:, 0] * memory["used"][clusters]
    started = batch.progress >= batch.coefficients["delay"]
    return {
        "classification": classification(batch),
        "discrepancy": started * batch.coefficients["discrepancy"] * distance,
        "clusters": started * jnp.exp(-3 * (1 - batch.progress)) * surprise.mean(),
    }


def _predict(query: Query) -> tuple[Array, Array]:
    shares = jax.nn.softmax(_affinity(query.features.embedding, query.memory))
    unmatched = (query.memory["classes"] == UNKNOWN) & query.memory["used"]
    labels = jnp.where(unmatched[shares.argmax(1)], UNKNOWN, query.features.logits.argmax(1))
    return labels, shares @ unmatched.astype(float)


DCC = Method(
    "dcc",
    _loss,
    # Its authors cluster pretrained features. The delay stands in for the pretraining.
    coefficients={"discrepancy": 0.1, "delay": 1 / 3},
    init=_init,
    refresh=_refresh,
    predict=_predict,
    family="asy-wlb",
)
