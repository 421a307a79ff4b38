"""Mixup and its variants. The caller draws the partners and the Beta-distributed shares."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ptda.losses.shapes import require_shapes


def symmetric_beta(key: Array, alpha: ArrayLike, count: int) -> Array:
    """(count,) draws from Beta(alpha, alpha), without the rejection loop of `jax.random.beta`.

    They are (1 + t / sqrt(t^2 + 2 alpha)) / 2 for Student's t with 2 alpha degrees of freedom,
    which the polar method gives in closed form.
    """
    radial, angular = jax.random.uniform(key, (2, count))
    rest = (1 - radial) ** (1 / jnp.asarray(alpha))
    t = jnp.sqrt(1 - rest) * jnp.cos(jnp.pi * angular)
    return 0.5 + 0.5 * t / jnp.sqrt(t * t + rest + 1e-30)


def blend(x: Array, partners: Array, shares: Array) -> Array:
    """share * x_i + (1 - share) * x_partner, for (n, ...) `x` and (n,) partners and shares."""
    shares = shares.reshape(-1, *[1] * (x.ndim - 1))
    return shares * x + (1 - shares) * x[partners]


def rf_mixup(
    embedding: Array,
    probabilities: Array,
    counts: Array,
    partners: Array,
    shares: Array,
    ratio: ArrayLike = 0.5,
) -> tuple[Array, Array]:
    """PTPAI's rebalanced feature mixup: mix embeddings, and tilt the label to the rarer class.

    The label's share is max(share, 1 - share) where n_i / n_j <= ratio, the smaller of the two
    where n_i / n_j >= 1 / ratio, and the embedding's share otherwise.

    Source: PTPAI (arXiv:2406.11023).

    Args:
        embedding: (n, d).
        probabilities: (n, classes); their argmax is the pseudo-label.
        counts: (classes,) positive sizes of the target's classes.
        partners: (n,) row to mix with each row, usually a permutation.
        shares: (n,) each row's own share of its mixed embedding, usually Beta(alpha, alpha).
        ratio: the paper's m, below 1.

    Returns:
        The mixed embeddings, (n, d), and labels, (n, classes).
    """
    require_shapes(
        "n d, n classes, classes, n, n",
        embedding=embedding,
        probabilities=probabilities,
        counts=counts,
        partners=partners,
        shares=shares,
    )
    own = jnp.asarray(counts)[probabilities.argmax(1)]
    other = own[partners]
    larger = jnp.maximum(shares, 1 - shares)
    tilted = jnp.select([own <= ratio * other, other <= ratio * own], [larger, 1 - larger], shares)
    return blend(embedding, partners, shares), blend(probabilities, partners, tilted)


def cutmix(x: Array, partners: Array, shares: Array, places: Array) -> tuple[Array, Array]:
    """Paste a stretch of each partner, 1 - share of the length, into (n, length, channels) `x`.

    `places`, (n,) in [0, 1), says where. Returns the result and the share actually kept.
    """
    length = x.shape[1]
    widths = jnp.round((1 - shares) * length)[:, None]
    starts = jnp.floor(places[:, None] * (length - widths + 1))
    position = jnp.arange(length)[None]
    pasted = (position >= starts) & (position < starts + widths)
    return jnp.where(pasted[..., None], x[partners], x), 1 - pasted.mean(1)
