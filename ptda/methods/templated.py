"""What the default PTPAI adds: it moves the source's lines to the target's, and self-trains.

Two judges label the target: the network, and each class's stretched mean spectrum. The second
does not learn, so the network cannot talk itself into a mistake.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array

from ptda.clustering.k_means import centres, principal_components
from ptda.clustering.neighbours import anchors, closeness, gap_within, gaps_across, smoothed
from ptda.clustering.templates import SAME_FACTOR, fit_templates
from ptda.losses.adversarial import ramp
from ptda.methods.base import ABSENT, Batch, Inputs, Memory, Method, Sizes, Survey
from ptda.signal.stretching import stretch, without_trend

COEFFICIENTS = {"pseudo_labels": 0.5, "templates": 10.0, "stretched": 0.6, "contrast": 0.5}
"""The weight of self-training; of a template's cosine beside the network's log-probability; the
share of the source that is stretched; and the most that its contrast changes, as a logarithm."""
STRONG = 0.4
"""Past this `evidence` a class's cosines are scaled down, lest one template draw every sample."""
LIKELY, SURE = 0.25, 0.35
"""A class that has moved recruits from the first `prominence`, and fully from the second."""
UNSHIFTED, SHIFTED = 0.03, 0.1
"""How much farther the target is from the source than either is from itself, over the classes'
spread. Between these all that is added here comes in."""
TARGET_SAY = 0.15
"""The weight of the target's own spacing in that, beside 1 for the source's."""
COMPONENTS = 24
"""Neighbours are sought on so many main axes."""
JITTER = 0.015
"""The most that a stretch varies from sample to sample, as a logarithm."""
SUREST_LOG = 6.0
"""The network's log-probabilities count down to minus this, so that it can be outvoted."""
RECRUITING_LOG, FAIR_SHARE, BALANCING_STEPS = 6.0, 0.8, 20
"""A class found at other orders gains up to so much, until it has this of an equal share."""
SHARPNESS, SMALLEST_CLASS = 2.0, 5.0


def _recruited(logs: Array, most: Array, density: Array, classes: Array) -> Array:
    """(m, classes) `logs` with a bias of up to (classes,) `most` for each class that is starved.

    Shares are taken with each sample weighted by its (m,) inverse `density`, as if none were rare.
    """
    weights = 1 / density / (1 / density).sum()

    def balance(_: int, bias: Array) -> Array:
        shares = weights @ jax.nn.softmax(logs + bias[None])
        return jnp.clip(bias + jnp.log(FAIR_SHARE / classes / (shares + 1e-9)), 0, most)

    return logs + jax.lax.fori_loop(0, BALANCING_STEPS, balance, jnp.zeros_like(most))[None]


def _shift(source: Array, members: Array, target: Array) -> Array:
    """From 0, for a target that lies among the source, to 1. Unshifted, all this would harm."""
    present = members.any(0)
    spread = centres(source, members).var(0, where=present[:, None]).sum()
    known = source[anchors(members.any(1))]
    # A target that lacks classes is denser than the source, so its own spacing says less.
    apart = gaps_across(known, target).mean() - jnp.array([gap_within(known), gap_within(target)])
    apart = (apart * jnp.array([1, TARGET_SAY])).max() / jnp.maximum(spread, 1e-30)
    return jnp.clip((apart - UNSHIFTED) / (SHIFTED - UNSHIFTED), 0, 1)


def _main_axes(survey: Survey) -> Array:
    """The target's (m, `COMPONENTS`) coordinates, on which neighbours are sought."""
    flat = survey.target_inputs.reshape(len(survey.valid), -1)
    axes = principal_components(flat, survey.valid, COMPONENTS)
    return jnp.pad(axes, ((0, 0), (0, COMPONENTS - axes.shape[1])))


def _read_templates(survey: Survey, near: Array) -> Memory:
    """What the inputs alone say, given the `closeness` of the target's samples."""
    valid, present, coefficients = survey.valid, survey.members.any(0), survey.coefficients
    source, target = (x.reshape(len(x), -1) for x in (survey.source_inputs, survey.target_inputs))
    source_lines, target_lines = (
        without_trend(x.mean(2)) for x in (survey.source_inputs, survey.target_inputs)
    )
    fit = fit_templates(source_lines, survey.members, smoothed(target_lines, near, valid), valid)

    # Templates mean nothing for inputs such as waveforms, where they cannot even tell the source.
    # Nor are such inputs' neighbours of one class, so then nothing here is used.
    chance = 1 / present.sum()
    telling = fit.accuracy > (1 + chance) / 2
    shift = telling * _shift(source, survey.members, target[anchors(valid)])
    scales = coefficients["templates"] * STRONG / jnp.maximum(fit.evidence, STRONG)
    factors = jnp.where((shift > 0) & (coefficients["stretched"] > 0), fit.factors, 1)
    moved = jnp.abs(jnp.log(factors)) > 1.5 * SAME_FACTOR
    sureness = jnp.clip((fit.prominence - LIKELY) / (SURE - LIKELY), 0, 1)
    return {
        "factors": factors,
        "shift": shift,
        "votes": jnp.where(present[None], fit.similarity * scales[None], ABSENT),
        "recruiting": RECRUITING_LOG * moved * sureness,
    }


def _label(survey: Survey) -> Memory:
    """Label the target anew. What depends on the inputs alone is found after the first round."""
    valid, first, memory = survey.valid, survey.round == 0, survey.memory
    axes = jax.lax.cond(first, lambda: _main_axes(survey), lambda: memory["axes"])
    near = closeness(axes, valid)
    kept = {name: memory[name] for name in ("factors", "shift", "votes", "recruiting")}
    read = jax.lax.cond(first, lambda: _read_templates(survey, near), lambda: kept)

    own = jnp.maximum(jax.nn.log_softmax(survey.target.logits), -SUREST_LOG)
    logs = smoothed(own, near, valid) + read["votes"]
    density = jnp.where(valid, 1 + jnp.cbrt(near).sum(1), jnp.inf)
    logs = _recruited(logs, read["recruiting"], density, survey.members.any(0).sum())
    labels = jax.nn.softmax(SHARPNESS * logs)

    weights = labels @ jax.lax.rsqrt(valid @ labels + SMALLEST_CLASS)
    labels *= (weights / weights.mean(where=valid))[:, None]
    return read | {"axes": axes, "labels": labels}


def _augment(inputs: Inputs) -> tuple[Array, Array]:
    """Stretch some of the source as its class lies in the target, and vary its contrast."""
    key, shift = jax.random.fold_in(inputs.key, 1), inputs.memory["shift"]
    chosen, jitter, contrast = jax.random.uniform(key, (3, len(inputs.labels)), minval=-1)
    factors = inputs.memory["factors"][inputs.labels] * jnp.exp(shift * JITTER * jitter)
    factors = jnp.where(jnp.abs(chosen) < inputs.coefficients["stretched"], factors, 1)
    source = stretch(inputs.source, factors)
    mean = source.mean(1, keepdims=True)
    gains = jnp.exp(shift * inputs.coefficients["contrast"] * contrast)
    return mean + gains[:, None, None] * (source - mean), inputs.target


def templated(method: Method, delay: float) -> Method:
    """`method` with these parts. Self-training starts after the share `delay` of the run."""

    def init(sizes: Sizes) -> Memory:
        return method.init(sizes) | {
            "axes": jnp.zeros((sizes.targets, COMPONENTS)),
            "factors": jnp.ones(sizes.classes),
            "shift": jnp.ones(()),
            "votes": jnp.zeros((sizes.targets, sizes.classes)),
            "recruiting": jnp.zeros(sizes.classes),
            "labels": jnp.zeros((sizes.targets, sizes.classes)),
        }

    def loss(batch: Batch) -> dict[str, Array]:
        labels, logs = (
            batch.memory["labels"][batch.target_rows],
            jax.nn.log_softmax(batch.target.logits),
        )
        started = ramp(2 * jnp.maximum(batch.progress - delay, 0)) * batch.memory["shift"]
        surprise = -(labels * logs).sum(1).mean()
        return {
            **method.loss(batch),
            "pseudo_labels": started * batch.coefficients["pseudo_labels"] * surprise,
        }

    return replace(
        method,
        loss=loss,
        coefficients={**method.coefficients, **COEFFICIENTS},
        init=init,
        refresh=lambda survey: method.refresh(survey) | _label(survey),
        augment=_augment,
    )
