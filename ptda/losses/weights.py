"""PTPAI's class, source and target weights. No weight carries a gradient."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ptda.losses.shapes import require_shapes


def _leaky_logs(logits: Array) -> tuple[Array, Array]:
    """log g and log(1 - sum g): the log-softmax of the logits with log C appended."""
    leak = jnp.full((*logits.shape[:-1], 1), jnp.log(logits.shape[-1]))
    logs = jax.nn.log_softmax(jnp.concatenate([logits, leak], -1))
    return logs[..., :-1], logs[..., -1]


def leaky_softmax(logits: ArrayLike) -> Array:
    """g_c = exp(a_c) / (C + sum_k exp(a_k)) over the last axis, of size C. It sums to below 1.

    Source: PTPAI (arXiv:2406.11023), after Cao et al. (2019).
    """
    logits = jnp.asarray(logits)
    require_shapes(" ".join([*map(str, range(logits.ndim - 1)), "classes"]), logits=logits)
    return jnp.exp(_leaky_logs(logits)[0])


def auxiliary_loss(source_logits: Array, labels: Array, target_logits: Array) -> Array:
    """One-versus-rest cross-entropy of the leaky softmax, plus the domain loss of its sum.

    Source: PTPAI (arXiv:2406.11023).

    Args:
        source_logits: (n, classes).
        labels: (n,) integers.
        target_logits: (m, classes).
    """
    require_shapes(
        "n classes, n, m classes",
        source_logits=source_logits,
        labels=labels,
        target_logits=target_logits,
    )
    classes = source_logits.shape[1]
    log_g, log_leak = _leaky_logs(source_logits)
    # 1 - g_c is summed from the other terms, so that it cannot round to 0.
    others = jnp.where(jnp.eye(classes, dtype=bool)[None], -1e30, log_g[:, None, :])
    log_rest = jnp.logaddexp(jax.nn.logsumexp(others, -1), log_leak[:, None])
    own = jax.nn.one_hot(labels, classes, dtype=bool)
    classification = -jnp.where(own, log_g, log_rest).sum(1).mean()
    domain = -jax.nn.logsumexp(log_g, 1).mean() - _leaky_logs(target_logits)[1].mean()
    return classification + domain


def source_weights(auxiliary_logits: Array) -> Array:
    """u = 1 - sum(leaky softmax), scaled to mean 1. (n, classes) gives (n,).

    Source: PTPAI (arXiv:2406.11023).
    """
    require_shapes("n classes", auxiliary_logits=auxiliary_logits)
    log_leak = _leaky_logs(jax.lax.stop_gradient(auxiliary_logits))[1]
    return jax.nn.softmax(log_leak) * len(log_leak)


def bounded_source_weights(auxiliary_logits: Array) -> Array:
    """u = 1 - sum(leaky softmax) / 2, from 1/2 to 1. (n, classes) gives (n,).

    Once the head tells the domains apart, 1 - sum is nearly 0 for every source sample, and
    `source_weights` gives nearly all the weight to one of them. This gives equal weights then.

    Source: our change to the weights of PTPAI (arXiv:2406.11023).
    """
    require_shapes("n classes", auxiliary_logits=auxiliary_logits)
    return 1 - leaky_softmax(jax.lax.stop_gradient(auxiliary_logits)).sum(1) / 2


def target_weights(probabilities: Array) -> Array:
    """v = the largest class probability. (m, classes) gives (m,).

    Source: PTPAI (arXiv:2406.11023).
    """
    require_shapes("m classes", probabilities=probabilities)
    return jax.lax.stop_gradient(probabilities).max(1)


def class_weights(probabilities: Array, top: int | None = None) -> Array:
    """omega = each class's mean target probability, divided by the largest such mean.

    Source: PTPAI (arXiv:2406.11023), after Cao et al. (2018).

    Args:
        probabilities: (m, classes); rows of zeros are padding.
        top: average only each class's `top` largest probabilities. The paper averages all,
            which makes a rare class look like an absent one.

    Returns:
        (classes,).
    """
    require_shapes("m classes", probabilities=probabilities)
    columns = jax.lax.stop_gradient(probabilities).T
    if top is not None:
        columns = jax.lax.top_k(columns, min(top, columns.shape[1]))[0]
    totals = columns.sum(1)
    return totals / jnp.maximum(totals.max(), 1e-30)
