"""Discrepancies between a source and a target sample.

All but `coral` are built on the biased squared statistic, for weights a and b that each sum to 1:

    Disc(K; a, b) = a^T K_ss a + b^T K_tt b - 2 a^T K_st b
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ptda.errors import InputError
from ptda.losses.kernels import OCTAVES, kernel_products
from ptda.losses.shapes import require_shapes


def _samples(source: ArrayLike, target: ArrayLike) -> tuple[Array, Array]:
    source, target = jnp.asarray(source), jnp.asarray(target)
    require_shapes("n d, m d", source=source, target=target)
    if not source.size * target.size:
        raise InputError(f"Expected non-empty samples, not {source.shape} and {target.shape}.")
    return source, target


def _weights(weights: ArrayLike | None, count: int) -> Array:
    return jnp.ones(count) if weights is None else jnp.asarray(weights)


def _unit_sum(weights: Array) -> Array:
    total = weights.sum(0, keepdims=True)
    return weights / jnp.where(total > 0, total, 1)


def _discrepancy(
    source: ArrayLike,
    target: ArrayLike,
    bandwidths: ArrayLike | None,
    source_weights: ArrayLike | None,
    target_weights: ArrayLike | None,
    power: int,
) -> Array:
    source, target = _samples(source, target)
    require_shapes(
        "n d, m d, n, m",
        source=source,
        target=target,
        source_weights=source_weights,
        target_weights=target_weights,
    )
    a, b = _weights(source_weights, len(source)), _weights(target_weights, len(target))
    signed = jnp.concatenate([_unit_sum(a), -_unit_sum(b)])[:, None]
    value = kernel_products(jnp.concatenate([source, target]), signed, bandwidths, power)[0, 0]
    return value * ((a.sum() > 0) & (b.sum() > 0))


def mk_mmd(
    source: ArrayLike,
    target: ArrayLike,
    bandwidths: ArrayLike | None = None,
    source_weights: ArrayLike | None = None,
    target_weights: ArrayLike | None = None,
) -> Array:
    """Multi-kernel maximum mean discrepancy, Disc(K; a, b). Arguments are as for `mk_mmsd`.

    Source: Gretton et al. (2012), with several kernels as in Long et al. (2015).
    """
    return _discrepancy(source, target, bandwidths, source_weights, target_weights, 1)


def mk_mmsd(
    source: ArrayLike,
    target: ArrayLike,
    bandwidths: ArrayLike | None = None,
    source_weights: ArrayLike | None = None,
    target_weights: ArrayLike | None = None,
) -> Array:
    """Multi-kernel maximum mean square discrepancy, Disc(K * K; a, b).

    K is the sum over the bandwidths of exp(-d^2 / (2 sigma^2)), and is squared after summing.
    Large samples are tiled, so memory is linear in n + m for the value and the gradient.

    Source: PTPAI (arXiv:2406.11023), after the MMSD of Qian et al. (2023).

    Args:
        source: (n, d).
        target: (m, d).
        bandwidths: the sigmas, in the units of the features; None adapts them to the samples.
        source_weights: (n,), not negative; scaled to sum 1. None is uniform.
        target_weights: (m,), likewise.

    Returns:
        The biased squared statistic, a scalar; 0 if either side has no weight.
    """
    return _discrepancy(source, target, bandwidths, source_weights, target_weights, 2)


def coral(source: ArrayLike, target: ArrayLike) -> Array:
    """`|C_s - C_t|^2 / (4 d^2)`, for the unbiased covariances of (n, d) and (m, d) samples.

    The norm is Frobenius's.

    Source: Sun and Saenko (2016), Deep CORAL, Eq. 1.
    """
    source, target = _samples(source, target)
    return ((jnp.cov(source.T) - jnp.cov(target.T)) ** 2).mean() / 4


def _class_discrepancies(
    source: Array, target: Array, a: Array, b: Array, bandwidths: ArrayLike | None
) -> Array:
    """Disc(K; a[:, c], b[:, c']) for every pair of classes, as (classes, classes)."""
    classes = a.shape[1]
    weights = jax.scipy.linalg.block_diag(_unit_sum(a), _unit_sum(b))
    products = kernel_products(jnp.concatenate([source, target]), weights, bandwidths)
    own = jnp.diagonal(products)
    return own[:classes, None] + own[None, classes:] - 2 * products[:classes, classes:]


def _masked_mean(values: Array, mask: Array) -> Array:
    return (values * mask).sum() / jnp.maximum(mask.sum(), 1)


def lmmd(
    source: ArrayLike,
    target: ArrayLike,
    source_labels: Array,
    target_probabilities: Array,
    bandwidths: ArrayLike | None = None,
    class_weights: ArrayLike | None = None,
) -> Array:
    """Local MMD: the mean over classes of Disc(K; a_c, b_c), with a_c ~ [y = c] and b_c ~ p_c.

    Only classes among both the source labels and the target's argmaxes count; with none it is 0.

    Source: Zhu et al. (2020), Deep Subdomain Adaptation Network.

    Args:
        source: (n, d).
        target: (m, d).
        source_labels: (n,) integers.
        target_probabilities: (m, classes); they carry no gradient.
        bandwidths: the sigmas; None adapts them to the samples.
        class_weights: (classes,) factors on each class's term.
    """
    source, target = _samples(source, target)
    require_shapes(
        "n d, m d, n, m classes, classes",
        source=source,
        target=target,
        source_labels=source_labels,
        target_probabilities=target_probabilities,
        class_weights=class_weights,
    )
    b = jax.lax.stop_gradient(jnp.asarray(target_probabilities))
    classes = b.shape[1]
    a = jax.nn.one_hot(source_labels, classes)
    shared = a.any(0) & jax.nn.one_hot(b.argmax(1), classes).any(0)
    terms = jnp.diagonal(_class_discrepancies(source, target, a, b, bandwidths))
    return _masked_mean(terms * _weights(class_weights, classes), shared)


def wcdd(
    source: ArrayLike,
    target: ArrayLike,
    source_labels: Array,
    target_labels: Array,
    classes: int,
    source_weights: ArrayLike | None = None,
    target_weights: ArrayLike | None = None,
    bandwidths: ArrayLike | None = None,
) -> Array:
    """Weighted contrastive domain discrepancy.

    With D[c, c'] = Disc(mean of the kernels; source class c, target class c'), this is the mean
    of D's diagonal less the mean of the rest, so it may be negative. Only classes with two or
    more positively weighted samples on each side count; with none it is 0.

    Source: ASY-WLB (doi:10.3390/s25092818), Eqs. 19-24, reconstructed from Kang et al. (2019).

    Args:
        source: (n, d).
        target: (m, d).
        source_labels: (n,) integers.
        target_labels: (m,) pseudo-labels; a label outside 0..classes-1 leaves its sample out.
        classes: how many there are (static).
        source_weights: (n,), not negative. None is uniform.
        target_weights: (m,), likewise.
        bandwidths: the sigmas; None adapts them to the samples.
    """
    source, target = _samples(source, target)
    require_shapes(
        "n d, m d, n, m, n, m",
        source=source,
        target=target,
        source_labels=source_labels,
        target_labels=target_labels,
        source_weights=source_weights,
        target_weights=target_weights,
    )
    a = jax.nn.one_hot(source_labels, classes) * _weights(source_weights, len(source))[:, None]
    b = jax.nn.one_hot(target_labels, classes) * _weights(target_weights, len(target))[:, None]
    active = ((a > 0).sum(0) >= 2) & ((b > 0).sum(0) >= 2)
    kernels = OCTAVES if bandwidths is None else jnp.asarray(bandwidths).size
    pairs = _class_discrepancies(source, target, a, b, bandwidths) / kernels
    across = active[:, None] & active[None] & ~jnp.eye(classes, dtype=bool)
    return _masked_mean(jnp.diagonal(pairs), active) - _masked_mean(pairs, across)
