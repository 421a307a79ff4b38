"""ASY-WLB's weights for classes that only one side has (Eqs. 2-18, reconstructed)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ptda.losses.shapes import require_shapes

SMOOTHING = 0.08
"""The deviation of the Gaussian that turns scores into a density. At half of it, chance makes
valleys in a known class's tail; at twice, a new class near a known one makes none."""
GRID = 128
"""Points at which that density is found. Scores span a few units, so this resolves `SMOOTHING`."""


def normalised_entropy(logits: Array, classes: ArrayLike) -> Array:
    """H = -sum(p log p) / log(classes), in [0, 1], for the softmax of (n, C) logits.

    Source: Universal Domain Adaptation (You et al., 2019).
    """
    require_shapes("n classes", logits=logits)
    logs = jax.nn.log_softmax(logits)
    return -(jnp.exp(logs) * logs).sum(-1) / jnp.log(jnp.maximum(classes, 2))


def source_transferability(logits: Array, similarity: Array, classes: ArrayLike) -> Array:
    """w_s = H(softmax(logits / 10)) - d, with (n,) `similarity` d = P(source). No gradient.

    Source: Universal Domain Adaptation (You et al., 2019).
    """
    require_shapes("n classes, n", logits=logits, similarity=similarity)
    return jax.lax.stop_gradient(normalised_entropy(logits / 10, classes) - similarity)


def target_transferability(logits: Array, similarity: Array, classes: ArrayLike) -> Array:
    """w_t = d - H(softmax(logits)), low for a class that the source lacks. No gradient.

    Source: Universal Domain Adaptation (You et al., 2019).
    """
    require_shapes("n classes, n", logits=logits, similarity=similarity)
    return jax.lax.stop_gradient(similarity - normalised_entropy(logits, classes))


def normalise_weights(weights: Array) -> Array:
    """Shift (n,) weights to a minimum of 0 and scale them to mean 1. Equal weights give ones.

    Source: the code of Universal Domain Adaptation (You et al., 2019).
    """
    require_shapes("n", weights=weights)
    shifted = weights - weights.min()
    varies = shifted.mean() > 1e-8
    return jnp.where(varies, shifted / jnp.where(varies, shifted.mean(), 1), 1)


def prediction_margin(probabilities: Array) -> Array:
    """The prediction margin index: the largest of (m, classes) probabilities less the second.

    Source: ASY-WLB (doi:10.3390/s25092818).
    """
    require_shapes("m classes", probabilities=probabilities)
    first, second = jax.lax.top_k(jax.lax.stop_gradient(probabilities), 2)[0].T
    return first - second


class Register(NamedTuple):
    """The running mean of each class's margin, (classes,), and how many batches it has seen."""

    margins: Array
    updates: Array


def update_register(register: Register, probabilities: Array) -> Register:
    """V <- (n V + M) / (n + 1), where M is the mean margin of each pseudo-class in the batch.

    A class that no row of the (m, classes) probabilities predicts has M = 0.

    Source: ASY-WLB (doi:10.3390/s25092818), reconstructed from the code of I-UAN.
    """
    require_shapes("classes, m classes", margins=register.margins, probabilities=probabilities)
    members = jax.nn.one_hot(probabilities.argmax(1), probabilities.shape[1])
    margins = prediction_margin(probabilities) @ members / (members.sum(0) + 1e-6)
    count = register.updates
    return Register((count * register.margins + margins) / (count + 1), count + 1)


def first_valley(novelty: Array, valid: Array, start: Array) -> Array:
    """A threshold from no labels: where the density of the scores first rises again after `start`.

    A new class makes a hump of its own. Where the density only falls, the result lies above every
    sample, so a mere tail is not cut off.

    Source: ours, in place of ASY-WLB's fixed threshold.

    Args:
        novelty: (m,) scores, on the scale of w_t.
        valid: (m,) which of them count.
        start: a scalar.
    """
    require_shapes("m, m", novelty=novelty, valid=valid)
    end = jnp.maximum(novelty.max(where=valid, initial=-jnp.inf) + 3 * SMOOTHING, start)
    grid = jnp.linspace(start, end, GRID)
    exponents = -0.5 * ((grid[:, None] - novelty[None]) / SMOOTHING) ** 2
    rises = jnp.diff(jax.nn.logsumexp(exponents, 1, where=valid[None])) > 0
    return grid[:-1].min(where=rises, initial=end)
