"""Says which source class each group of a target is, and how sure that is.

A change of domain moves every class a long way, and in much the same direction. So groups are
compared with classes by how each differs from its own domain's centre. A class takes only as
many groups as it has in the source.
"""

import jax
import jax.numpy as jnp
from jax import Array

from ptda.clustering.k_means import directions, distances

# Squared distances, as shares of the least between two source classes:
MERGE = 0.15
"""Clusters this close are one group."""
NEAR = 0.4
"""Groups this close may be one class."""
CLOSE = 0.3
"""A group this close to a class is that class, however weak its similarity."""
# A group's fit is its cosine with its class, as a share of that of the better groups:
EVEN, SOFTNESS = 0.475, 0.1
"""It is as likely known as not at this fit, and its log-odds change by 1 over so much."""
FIRM = 0.6
"""The groups that fit so well show how much is usually left unexplained."""
UNEXPLAINED = 0.3
"""What the fit loses for each factor of e by which more than that is left."""
CROWDED = 3.0
"""A group whose class is taken by better ones has log-odds of minus this, or less."""
RECENTRINGS = 4


def _median(values: Array, counts: Array) -> Array:
    """Of (slots,) values, each counted so many times; the upper one of two."""
    below = (values[None] <= values[:, None]) @ counts
    return jnp.where(2 * below > counts.sum(), values, values.max()).min()


def assign(
    groups: Array, sizes: Array, means: Array, room: Array, spacing: Array, noise: Array
) -> tuple[Array, Array, Array]:
    """Each group's likeliest class, the log-odds of that against a new one, and the best cosine.

    Args:
        groups: (slots, d) centres.
        sizes: (slots,) how many samples each has.
        means: (classes, d), centred.
        room: (classes,) how many groups each may take.
        spacing: the least squared distance between two of the means.
        noise: the mean squared distance of a sample from its class's mean.
    """
    used, chance = sizes > 0, noise / jnp.maximum(sizes, 1)
    near = distances(groups, groups) - chance[:, None] - chance[None] < NEAR * spacing
    # A fragment counts for less than a group, but a large group for no more than a usual one.
    shares = jnp.minimum(sizes / _median(sizes, sizes), 1)
    weights = shares / shares.sum()
    centred = groups - (weights @ groups)[None]

    def judge(_: int, state: tuple[Array, ...]) -> tuple[Array, ...]:
        shifted, kept = state[:2]
        cosines = jnp.where((room > 0)[None], directions(shifted) @ directions(means).T, -2)
        best, cosine = cosines.argmax(1), cosines.max(1)
        better = used[None] & (cosine[None] > cosine[:, None])
        seated = used & (
            room[best] - (better & (best[:, None] == best[None]) & ~near) @ shares > 0.25
        )
        leading = seated & (2 * (better & seated[None]).sum(1) + 2 <= jnp.maximum(seated.sum(), 2))
        fit = cosine / jnp.maximum(cosine.mean(where=leading), 1e-6)

        left = ((shifted - kept * means[best]) ** 2).sum(1) - chance
        left = jnp.maximum(left, MERGE * spacing)
        usual = _median(left, 1.0 * (seated & (fit > FIRM)))
        odds = (fit - UNEXPLAINED * jnp.log(left / usual) - EVEN) / SOFTNESS
        odds = jnp.where(seated, odds, jnp.minimum(odds, -CROWDED))
        # The shift was fitted to this group too, which flatters its distance by this factor.
        gaps = (((shifted - means[best]) ** 2).sum(1) - chance) / jnp.maximum(1 - weights, 0.5) ** 2
        odds = jnp.where(gaps < CLOSE * spacing, jnp.maximum(odds, 2 * CROWDED), odds)
        return *recentred(means[best] * (odds > 0)[:, None]), best, odds, cosine

    def recentred(expected: Array) -> tuple[Array, Array]:
        """The groups without the shift, and the share of the classes' contrast that they keep."""
        middle = (weights @ expected)[None]
        contrast, doubt = expected - middle, 0.01 * spacing  # One class alone keeps it all.
        seen, whole = (weights @ (x * contrast).sum(1) + doubt for x in (centred, contrast))
        kept = jnp.clip(seen / whole, 0, 1)
        return centred + kept * middle, kept

    # A lone group has no centre to be compared with, so it starts as if there were no shift.
    start = centred + jnp.clip(2 - shares.sum(), 0, 1) * (weights @ groups)[None]
    blank = start, jnp.full((), 0.5), jnp.zeros(len(sizes), jnp.int32), sizes, sizes
    *_, best, odds, cosine = jax.lax.fori_loop(0, RECENTRINGS, judge, blank)
    return best, odds, jnp.where(used, cosine, -1).max()
