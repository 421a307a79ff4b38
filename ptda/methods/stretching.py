"""Our own addition to any method, for envelope order spectra from bearings of unknown geometry.

A bearing of other dimensions has its faults at other orders, each by a factor of its own. So each
class's mean spectrum is stretched until some of the target fits it best, and the class's source
samples are then trained on at that stretch too.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.clustering.k_means import centres, directions
from ptda.errors import InputError
from ptda.methods.base import Inputs, Memory, Method, Survey
from ptda.signal.stretching import stretch, without_trend

FACTORS = np.geomspace(0.8, 1.25, 61, dtype=np.float32)
"""The stretches that are tried. Beyond them an outer race's lines would pass for an inner's."""
WITNESSES = 3
"""A stretch is judged by the samples that fit it best, so a rare class counts as a common one."""
MOVING_COST = 0.1
"""What a stretch must gain in cosine over none: the best of 61 gains something by chance."""


@jax.default_matmul_precision("float32")
def class_stretches(source: Array, members: Array, target: Array, valid: Array) -> Array:
    """(classes,) the factor that takes each class's lines to where the target has them.

    Args:
        source: (n, length, channels) spectra whose first bin is order 0.
        members: (n, classes) one-hot labels; rows of zeros are padding.
        target: (m, length, channels).
        valid: (m,) which rows are not padding.
    """
    source, target = (without_trend(x.mean(2)) for x in (source, target))
    means = directions(centres(source, members))
    # Lines that all the classes have, such as the shaft's, say nothing of the class.
    templates = means - means.mean(0, where=members.any(0)[:, None], keepdims=True)
    every = jnp.broadcast_to(templates.T, (len(FACTORS), *templates.T.shape))
    tried = directions(stretch(every, jnp.asarray(FACTORS)).transpose(2, 0, 1))
    cosines = jnp.where(valid[None, None], tried @ directions(target).T, -1)
    fits = jax.lax.top_k(cosines, min(WITNESSES, len(target)))[0].mean(2)
    # A class that is known by the lines that it lacks, as healthy is, has none to move.
    has_lines = (templates**3).sum(1) > 0
    moves = has_lines & (fits.max(1) > fits[:, len(FACTORS) // 2] + MOVING_COST)
    return jnp.where(moves, jnp.asarray(FACTORS)[fits.argmax(1)], 1)


def stretched(method: Method) -> Method:
    """`method`, with each source class also trained on where its lines lie in the target.

    It is for envelope order spectra of two bearings whose orders differ by up to a quarter. The
    coefficient `stretched` is the share of each source batch that is moved.
    """
    if not isinstance(method, Method):
        raise InputError(f"stretched takes a Method, such as ptda.get_method({method!r}).")

    def refresh(survey: Survey) -> Memory:
        inputs = survey.source_inputs, survey.members, survey.target_inputs, survey.valid
        kept = survey.memory["stretches"]
        found = jax.lax.cond(survey.round == 0, lambda: class_stretches(*inputs), lambda: kept)
        return {**method.refresh(survey), "stretches": found}

    def augment(inputs: Inputs) -> tuple[Array, Array]:
        size = len(inputs.labels)  # A batch is drawn at random, so its first rows are too.
        chosen = jnp.arange(size) < size * inputs.coefficients["stretched"]
        factors = jnp.where(chosen, inputs.memory["stretches"][inputs.labels], 1)
        moved = replace(inputs, source=stretch(inputs.source, factors))
        return method.augment(moved) if method.augment else (moved.source, moved.target)

    return replace(
        method,
        name=f"stretched {method.name}",
        coefficients={**method.coefficients, "stretched": 0.5},
        init=lambda sizes: {**method.init(sizes), "stretches": jnp.ones(sizes.classes)},
        update=lambda batch: {**method.update(batch), "stretches": batch.memory["stretches"]},
        refresh=refresh,
        augment=augment,
    )
