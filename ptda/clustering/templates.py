"""Finds each source class's lines in a target, where another geometry has moved them.

A bearing with other dimensions has its faults at other orders, each by a factor of its own. So
each class's mean spectrum is stretched until some of the target fits it best.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.clustering.k_means import centres, directions
from ptda.signal.stretching import stretch

FACTORS = np.geomspace(0.8, 1.25, 61, dtype=np.float32)
"""The stretches that are tried. Beyond them an outer race's lines would pass for an inner's."""
SAME_FACTOR = 0.02
MOVING_COST, PROMINENT = 0.1, 0.2
"""A stretch that is more than an error of speed must gain so much in cosine over staying, and so
much over the mean of all stretches. A broad template fits anywhere, even if its class is absent."""
OUTDONE = 1.5
"""Witnesses are another class's if it stands out in them so many times more."""
LEEWAY = 1
"""A sample may lie so many of `FACTORS` from its class, since each recording's speed errs."""
WITNESSES = 3
"""A stretch is judged by the samples that fit it best, so a rare class counts as a common one."""


class Fit(NamedTuple):
    """How the classes fit a target.

    Attributes:
        factors: (classes,) the stretch of each.
        evidence: (classes,) the mean cosine of its witnesses, less any cost of moving.
        prominence: (classes,) how far that cosine is above the mean of all its stretches;
            0 for a class without lines, or whose witnesses fit another class far better.
        similarity: (m, classes) each target sample's cosine with each stretched class.
        accuracy: of the unstretched classes on the source itself.
    """

    factors: Array
    evidence: Array
    prominence: Array
    similarity: Array
    accuracy: Array


@jax.default_matmul_precision("float32")
def fit_templates(source: Array, members: Array, target: Array, valid: Array) -> Fit:
    """For (n, length) and (m, length) lines, with (n, classes) labels and (m,) flags of padding."""
    present = members.any(0)
    means = directions(centres(source, members))
    # Lines that all the classes have, such as the shaft's, say nothing of the class.
    templates = directions(means - means.mean(0, where=present[:, None], keepdims=True))
    on_source = jnp.where(present[None], source @ templates.T, -jnp.inf).argmax(1)
    accuracy = (on_source == members.argmax(1)).mean(where=members.any(1))

    every = jnp.broadcast_to(templates.T, (len(FACTORS), *templates.T.shape))
    stretched = directions(stretch(every, jnp.asarray(FACTORS)).transpose(2, 0, 1))
    cosines = jnp.where(valid[None, None], stretched @ directions(target).T, -1)
    highest, witnesses = jax.lax.top_k(cosines, min(WITNESSES, len(target)))
    fits = highest.mean(2)

    # A class that is known by the lines that it lacks, as healthy is, has none to move.
    has_lines = (templates**3).sum(1, keepdims=True) > 0
    prominence = has_lines * (fits - fits.mean(1, keepdims=True))
    moved = (np.abs(np.log(FACTORS)) > SAME_FACTOR)[None]
    evidence = jnp.where(moved & (prominence < PROMINENT), -2, fits - MOVING_COST * moved)
    best = evidence.argmax(1)

    steps_away = jnp.abs(jnp.arange(len(FACTORS))[None] - best[:, None])
    similarity = cosines.max(1, where=(steps_away <= LEEWAY)[..., None], initial=-1)
    # An absent class can fit some harmonics of another, whose samples then are its witnesses.
    classes, best_fits = jnp.arange(len(best)), (similarity - cosines.mean(1)).max(0)
    prominence, rivals = prominence[classes, best], best_fits[witnesses[classes, best]].mean(1)
    similarity -= MOVING_COST / 2 * jnp.asarray(moved[0])[best, None]
    return Fit(
        factors=jnp.asarray(FACTORS)[best],
        evidence=evidence.max(1),
        prominence=jnp.where(rivals > OUTDONE * prominence, 0, prominence),
        similarity=similarity.T,
        accuracy=accuracy,
    )
