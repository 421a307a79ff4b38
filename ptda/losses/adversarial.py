"""Gradient reversal, and the inputs and loss of a domain discriminator."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ptda.losses.shapes import require_shapes


@jax.custom_vjp
def reverse_gradient(x: Array, scale: ArrayLike) -> Array:
    """The identity going forward; going backward, the gradient times `-scale`.

    `scale` is a scalar, may be traced, and gets no gradient. `x` may be any pytree of arrays.

    Source: Ganin and Lempitsky (2015), Unsupervised Domain Adaptation by Backpropagation.
    """
    require_shapes("", scale=scale)
    return x


def _reverse(scale: ArrayLike, cotangent: Array) -> tuple[Array, None]:
    return jax.tree.map(lambda g: (-g * scale).astype(g.dtype), cotangent), None


reverse_gradient.defvjp(lambda x, scale: (x, scale), _reverse)


def ramp(progress: ArrayLike) -> Array:
    """2 / (1 + exp(-10 progress)) - 1: from 0 to nearly 1 as progress goes from 0 to 1.

    Source: Ganin and Lempitsky (2015), the schedule of the reversal. It is elementwise.
    """
    return jnp.tanh(5 * jnp.asarray(progress))


def multilinear_map(embedding: Array, probabilities: Array) -> Array:
    """CDAN's flattened outer product of (n, d) and (n, classes), as (n, classes * d).

    The probabilities carry no gradient.

    Source: Long et al. (2018), Conditional Adversarial Domain Adaptation.
    """
    require_shapes("n d, n classes", embedding=embedding, probabilities=probabilities)
    outer = jax.lax.stop_gradient(probabilities)[:, :, None] * embedding[:, None, :]
    return outer.reshape(len(embedding), -1)


def domain_loss(
    source_logits: Array,
    target_logits: Array,
    source_weights: ArrayLike = 1.0,
    target_weights: ArrayLike = 1.0,
) -> Array:
    """-mean(u log D(source)) - mean(v log(1 - D(target))), for (n,) and (m,) logits of "source".

    Source: Ganin and Lempitsky (2015), with the weights u and v of PTPAI (arXiv:2406.11023).
    """
    require_shapes("n, m", source_logits=source_logits, target_logits=target_logits)
    source = jax.nn.softplus(-source_logits) * source_weights
    return source.mean() + (jax.nn.softplus(target_logits) * target_weights).mean()
