"""Labels an unlabelled target by its groups: finds them, and compares them with the classes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.clustering.assignment import MERGE, NEAR, assign
from ptda.clustering.grouping import find_groups
from ptda.clustering.k_means import centres, distances
from ptda.clustering.neighbours import anchors, gap_within, gaps_across
from ptda.signal.stretching import without_trend

FAMILIAR = 0.6
"""A group no more than this farther from the source than that is from itself lies among it.
It is a share of the least squared distance between two source classes."""
VIEWS = np.array([[0, 0], [1.5, 0.7]], np.float32)
"""Each is how much a feature's variance between groups lowers its weight, and the share of the
trend that is removed. The first view is led by a few large marks, and the second by many small."""
SUREST = 8.0
"""The most that one view's log-odds count, either way."""
BETTER_VIEW = 0.65
"""The weight of the view in which a group fits a class better, since one may miss its marks."""


class Match(NamedTuple):
    """How a target matches a source.

    Attributes:
        classes: (m,) the class that each sample's group is most like.
        odds: (m,) the log-odds that it is that class, rather than a new one.
        groups: (m,) the number of its group.
        familiar: (m,) its group lies among the source's own samples.
        similarity: the best cosine of any group.
        accuracy: of the nearest class mean, on the source.
    """

    classes: Array
    odds: Array
    groups: Array
    familiar: Array
    similarity: Array
    accuracy: Array

    @property
    def labels(self) -> Array:
        """(m,) each sample's class, or -1 for none."""
        return jnp.where((self.odds > 0) | self.familiar, self.classes, -1)


def group_slots(classes: int) -> int:
    """The most groups that there can be."""
    return 2 * classes + 6


def _spacing(means: Array, present: Array) -> Array:
    """The least squared distance between two of the (classes, d) means that are present."""
    pairs = jnp.triu(jnp.outer(present, present), 1)
    return jnp.where(pairs, distances(means, means), jnp.inf).min()


def _compare(
    groups: Array, sizes: Array, means: Array, room: Array, residuals: Array, channels: int
) -> tuple[Array, Array]:
    """The (slots, classes) log-odds, from both views, and the first view's best cosine.

    `residuals` are some of the source less their class means. The rest is as for `assign`.
    """
    present = room > 0
    shares = sizes / sizes.sum()
    among_groups = shares @ (groups - (shares @ groups)[None]) ** 2
    between = (among_groups + present @ means**2 / present.sum()) / 2
    rows = jnp.concatenate([groups, means, residuals])

    def in_view(view: Array) -> tuple[Array, Array]:
        evening, detrending = view
        x = (rows * jax.lax.rsqrt(1 + evening * between)[None]).reshape(len(rows), -1, channels)
        # On the mean of three bins, lines a bin apart overlap.
        x = (jnp.roll(x, 1, 1) + x + jnp.roll(x, -1, 1)) / 3
        x = (x + detrending * (without_trend(x) - x)).reshape(rows.shape)
        own_groups, own_means, left = jnp.split(x, [len(groups), len(groups) + len(means)])
        spacing, noise = _spacing(own_means, present), (left**2).sum(1).mean()
        best, odds, cosine = assign(own_groups, sizes, own_means, room, spacing, noise)
        is_best = jax.nn.one_hot(best, len(means), dtype=bool)
        return jnp.where(is_best, jnp.clip(odds, -SUREST, SUREST)[:, None], -SUREST), cosine

    odds, cosines = jax.lax.map(in_view, VIEWS)
    odds = BETTER_VIEW * odds.max(0) + (1 - BETTER_VIEW) * odds.min(0)
    return jnp.where(present[None], odds, -jnp.inf), cosines[0]


@jax.default_matmul_precision("float32")
def match_groups(
    source: Array, members: Array, target: Array, valid: Array, channels: int = 1
) -> Match:
    """Label the target by its groups.

    Args:
        source: (n, d).
        members: (n, classes) one-hot labels; rows of zeros are padding, which comes last.
        target: (m, d).
        valid: (m,) which rows are not padding.
        channels: the d columns are taken for a spectrum's bins, with so many to each.
    """
    sizes, labelled, slots = members.sum(0), members.any(1), group_slots(members.shape[1])
    present = sizes > 0
    source, target = (a - a.mean(1, keepdims=True) for a in (source, target))
    means = centres(source, members)
    variance = ((source - members @ means) ** 2).mean(0, where=labelled[:, None], keepdims=True)
    # Features that vary within a class count for less.
    scale = jax.lax.rsqrt(variance + 0.3 * variance.mean() + 1e-4)
    middle = means.mean(0, where=present[:, None], keepdims=True)
    source, target, means = ((a - middle) * scale for a in (source, target, means))
    noise = (variance * scale**2).sum()

    spacing = _spacing(means, present)
    # Leaving each sample out of its own class's mean moves that mean away by n / (n - 1).
    apart = distances(source, means) * (1 + members / jnp.maximum(sizes - 1, 1)[None]) ** 2
    nearest = jnp.where(present[None], apart, jnp.inf).argmin(1)
    accuracy = (nearest == members.argmax(1)).mean(where=labelled)

    # Both domains go through one loop, which compiles once.
    rows = max(len(source), len(target))
    both = [_stacked(pair, rows) for pair in ((source, target), (labelled, valid))]
    modes, groups = jax.lax.map(
        lambda side: find_groups(side[0], side[1], slots, noise, side[2] * spacing),
        (*both, jnp.array([NEAR, MERGE])),
    )
    modes, groups = modes[: len(source)], groups[: len(target)]
    # A class that the source holds in several groups, say at two speeds, may claim as many.
    room = jnp.maximum((centres(modes, members) > 0.15).sum(1), 1) * present
    known = source[anchors(labelled)]
    apart = centres(gaps_across(known, target)[:, None], groups)[:, 0] - gap_within(known)
    familiar = apart < FAMILIAR * spacing

    residuals = known - members[anchors(labelled)] @ means
    odds, similarity = _compare(
        centres(target, groups), groups.sum(0), means, room, residuals, channels
    )
    group = groups.argmax(1)
    return Match(
        odds.argmax(1)[group], odds.max(1)[group], group, familiar[group], similarity, accuracy
    )


def _stacked(pair: tuple[Array, Array], rows: int) -> Array:
    return jnp.stack([jnp.pad(a, [(0, rows - len(a))] + [(0, 0)] * (a.ndim - 1)) for a in pair])
