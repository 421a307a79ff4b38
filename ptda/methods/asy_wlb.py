"""ASY-WLB and the network that it builds on. The paper's equations are reconstructed.

UniUDAN is the universal unsupervised domain adaptation network. ASY-WLB (asymmetric cross-domain
diagnosis with label position matching and boundary sparse learning) adds angular resampling, a
register of prediction margins, and WCDD (the weighted contrastive domain discrepancy).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from ptda.clustering.k_means import directions
from ptda.clustering.resemblance import blank_reference, reference, resemblance
from ptda.losses import universal
from ptda.losses.adversarial import domain_loss
from ptda.losses.discrepancy import wcdd
from ptda.losses.universal import Register, normalise_weights, normalised_entropy
from ptda.methods.base import (
    UNKNOWN,
    Batch,
    Head,
    Memory,
    Method,
    Query,
    Sizes,
    Survey,
    classification,
)
from ptda.methods.plain import adversarial, strength
from ptda.networks.backbone import Features, onto_sphere

GATE = 0.6
"""Source batch accuracy below which the register and the alignment wait."""
HEADS = {"discriminator": Head(), "similarity": Head()}
ENTROPY_SHARE = 0.25
"""The entropy's weight beside the resemblance. Alone it is much the weaker sign of a new class."""
Novelty = Callable[[Query], Array]
"""From samples to (n,) -w_t."""


def _transferability(batch: Batch) -> tuple[Array, Array, Array]:
    """The non-adversarial discriminator's loss, and the raw weights w_s and w_t."""
    both = jax.lax.stop_gradient(jnp.concatenate([batch.source.embedding, batch.target.embedding]))
    source, target = jnp.split(batch.head("similarity", both), 2)
    classes, sigmoid = batch.present.sum(), jax.nn.sigmoid
    return (
        domain_loss(source, target),
        universal.source_transferability(batch.source.logits, sigmoid(source), classes),
        universal.target_transferability(batch.target.logits, sigmoid(target), classes),
    )


def _uniudan(batch: Batch) -> dict[str, Array]:
    similarity, source, target = _transferability(batch)
    weights = normalise_weights(source), normalise_weights(target)
    return {
        "classification": classification(batch),
        "similarity": similarity,
        "adversarial": adversarial(batch, batch.source.embedding, batch.target.embedding, *weights),
    }


def _ready(batch: Batch) -> Array:
    return (batch.source.logits.argmax(1) == batch.labels).mean() > GATE


def _update_register(batch: Batch) -> Memory:
    """The memory with this batch's margins, once the source is learned."""
    old = Register(batch.memory["margins"], batch.memory["updates"])
    new = universal.update_register(old, batch.target.probabilities)
    return batch.memory | jax.tree.map(partial(jnp.where, _ready(batch)), new, old)._asdict()


def _asy_wlb(batch: Batch) -> dict[str, Array]:
    """Only samples that the last round took for known are aligned, so no new class is pulled in."""
    similarity, raw_source, raw_target = _transferability(batch)
    margins, confidence = batch.memory["margins"][batch.labels], batch.target.probabilities.max(1)
    known = batch.memory["known"][batch.target_rows]
    weights = (
        (normalise_weights(raw_source) + normalise_weights(margins)) / 2,
        (normalise_weights(raw_target) + normalise_weights(confidence)) / 2 * known,
    )
    source, target = batch.source.embedding, batch.target.embedding
    labels = batch.labels, batch.target.logits.argmax(1)
    distance = wcdd(onto_sphere(source), onto_sphere(target), *labels, len(batch.present), *weights)
    active = _ready(batch) & known.any()
    return {
        "classification": classification(batch),
        "similarity": similarity,
        "adversarial": active * adversarial(batch, source, target, *weights),
        "discrepancy": active * strength(batch, "discrepancy") * distance,
    }


def _by_discriminator(query: Query) -> Array:
    similarity = jax.nn.sigmoid(query.head("similarity", query.features.embedding))
    return -universal.target_transferability(query.features.logits, similarity, query.present.sum())


def _views(inputs: Array, features: Features) -> tuple[Array, Array]:
    """The inputs keep a new class's marks; the hidden layer serves where they are waveforms."""
    return jax.lax.collapse(inputs, 1), directions(features.hidden)


def _by_resemblance(query: Query) -> Array:
    entropy = normalised_entropy(query.features.logits, query.present.sum())
    similarity = resemblance(query.memory["reference"], _views(query.inputs, query.features))
    return ENTROPY_SHARE * entropy - similarity


def _init_threshold(sizes: Sizes) -> Memory:
    return {"threshold": jnp.zeros(())}


def _init(sizes: Sizes) -> Memory:
    register = {"margins": jnp.zeros(sizes.classes), "updates": jnp.zeros(())}
    return _init_threshold(sizes) | register | {"known": jnp.zeros(sizes.targets, bool)}


def _judge_target(survey: Survey, novelty: Novelty) -> tuple[Array, Array, Array]:
    """The target's (m,) novelty, its median, and the threshold, at least `margin` above that.

    Half or more of the target is taken to be of known classes, so its median is one of them.
    """
    present = survey.members.any(0)
    given = survey.target, present, survey.memory, survey.coefficients, survey.head
    scores = novelty(Query(*given, survey.target_inputs))
    median = jnp.nanmedian(jnp.where(survey.valid, scores, jnp.nan))
    start = median + survey.coefficients["margin"]
    return scores, median, universal.first_valley(scores, survey.valid, start)


def _refresh_threshold(survey: Survey) -> Memory:
    return {"threshold": _judge_target(survey, _by_discriminator)[2]}


def _refresh(survey: Survey, novelty: Novelty = _by_discriminator) -> Memory:
    """The threshold, and which samples are aligned: those within `trust` of the median."""
    scores, median, threshold = _judge_target(survey, novelty)
    known = scores <= jnp.minimum(threshold, median + survey.coefficients["trust"])
    return survey.memory | {"threshold": threshold, "known": known}


def _predict(query: Query, novelty: Novelty) -> tuple[Array, Array]:
    scores, best = novelty(query), query.features.logits.argmax(1)
    return jnp.where(scores > query.memory["threshold"], UNKNOWN, best), scores


def _init_reference(sizes: Sizes) -> Memory:
    columns = sizes.inputs + sizes.hidden
    return _init(sizes) | {"reference": blank_reference(sizes.classes, columns, sizes.targets)}


def _refresh_reference(survey: Survey) -> Memory:
    source = _views(survey.source_inputs, survey.source)
    target = _views(survey.target_inputs, survey.target)
    memory = survey.memory | {"reference": reference(source, survey.members, target, survey.valid)}
    return _refresh(replace(survey, memory=memory), _by_resemblance)


UNIUDAN = Method(
    "uniudan",
    _uniudan,
    HEADS,
    {"reversal": 1.0, "margin": 0.15},
    _init_threshold,
    refresh=_refresh_threshold,
    predict=partial(_predict, novelty=_by_discriminator),
    family="asy-wlb",
    skips_padding=True,
)
PRINTED = replace(
    UNIUDAN,
    name="asy-wlb",
    loss=_asy_wlb,
    coefficients={**UNIUDAN.coefficients, "trust": 0.0, "discrepancy": 1.0},
    init=_init,
    update=_update_register,
    refresh=_refresh,
)
BY_RESEMBLANCE = replace(
    PRINTED,
    init=_init_reference,
    refresh=_refresh_reference,
    predict=partial(_predict, novelty=_by_resemblance),
)
"""The same losses, but the similarity in the score for unknown is `resemblance`, and not D'."""
