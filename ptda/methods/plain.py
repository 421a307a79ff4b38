"""Methods with no running state.

source-only  no adaptation
DTLCNN       deep transfer learning convolutional neural network
SDSAN        simulation-driven subdomain adaptation network
DANN         domain-adversarial neural network
CDAN         conditional domain-adversarial network
OSBP         open-set domain adaptation by backpropagation
"""

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from ptda.errors import require_choice
from ptda.losses.adversarial import domain_loss, multilinear_map, ramp, reverse_gradient
from ptda.losses.discrepancy import lmmd, mk_mmd
from ptda.methods.base import Batch, Head, Method, classification, most_likely_or_unknown


def strength(batch: Batch, coefficient: str) -> Array:
    """A coefficient, ramped up from 0 once the share `delay` of the run is over, if it has one."""
    require_choice("coefficient", coefficient, batch.coefficients)
    waited = jnp.maximum(batch.progress - batch.coefficients.get("delay", 0), 0)
    return batch.coefficients[coefficient] * ramp(waited)


def adversarial(
    batch: Batch,
    source: Array,
    target: Array,
    source_weights: ArrayLike = 1.0,
    target_weights: ArrayLike = 1.0,
) -> Array:
    """The discriminator's loss on (n, d) inputs, behind a ramped gradient reversal.

    The method needs a head named "discriminator", and a coefficient named "reversal".
    """
    both = reverse_gradient(jnp.concatenate([source, target]), strength(batch, "reversal"))
    source_logits, target_logits = jnp.split(batch.head("discriminator", both), 2)
    if source_logits.ndim == 2:
        surprise = optax.softmax_cross_entropy_with_integer_labels
        on_source = surprise(source_logits, batch.source_domains) * source_weights
        return (
            on_source.mean()
            + (surprise(target_logits, batch.target_domains) * target_weights).mean()
        )
    return domain_loss(source_logits, target_logits, source_weights, target_weights)


def _dtlcnn(batch: Batch) -> dict[str, Array]:
    source, target = batch.source, batch.target
    distance = mk_mmd(source.hidden, target.hidden) + mk_mmd(source.embedding, target.embedding)
    return {
        "classification": classification(batch),
        "discrepancy": strength(batch, "discrepancy") * distance,
    }


def _sdsan(batch: Batch) -> dict[str, Array]:
    source, target = batch.source, batch.target
    distance = lmmd(source.embedding, target.embedding, batch.labels, target.probabilities)
    return {
        "classification": classification(batch),
        "discrepancy": strength(batch, "discrepancy") * distance,
    }


def _dann(batch: Batch) -> dict[str, Array]:
    return {
        "classification": classification(batch),
        "adversarial": adversarial(batch, batch.source.embedding, batch.target.embedding),
    }


def _cdan(batch: Batch) -> dict[str, Array]:
    source, target = (
        multilinear_map(side.embedding, side.probabilities) for side in (batch.source, batch.target)
    )
    return {
        "classification": classification(batch),
        "adversarial": adversarial(batch, source, target),
    }


def _osbp(batch: Batch) -> dict[str, Array]:
    """The classifier holds the target's P(unknown) at 1/2, and the backbone pulls it away.

    The original starts from pretrained features, and normalises its last layers over the target
    batch alone. The delay stands in for the first. The second keeps the backbone from moving the
    whole target at once, which here is done by taking the batch mean out of the gradient.
    Without it every sample is pulled to "known".
    """
    embedding = reverse_gradient(batch.target.embedding, strength(batch, "reversal"))
    mean = embedding.mean(0, keepdims=True)
    embedding = embedding - mean + jax.lax.stop_gradient(mean)
    logs = jax.nn.log_softmax(batch.head("classifier", embedding))
    log_unknown, log_known = logs[:, -1], jax.nn.logsumexp(logs[:, :-1], 1)
    boundary = -(log_unknown + log_known).mean() / 2
    return {"classification": classification(batch), "adversarial": boundary}


SOURCE_ONLY = Method(
    "source-only", lambda batch: {"classification": classification(batch)}, adapts=False
)
DTLCNN = Method("dtlcnn", _dtlcnn, coefficients={"discrepancy": 1.0})
SDSAN = Method("sdsan", _sdsan, coefficients={"discrepancy": 0.5})
DANN = Method("dann", _dann, {"discriminator": Head(per_domain=True)}, {"reversal": 1.0})
CDAN = Method(
    "cdan", _cdan, {"discriminator": Head(conditional=True, per_domain=True)}, {"reversal": 1.0}
)
OSBP = Method(
    "osbp",
    _osbp,
    coefficients={"reversal": 1.0, "delay": 1 / 3},
    predict=most_likely_or_unknown,
    open_set=True,
    family="asy-wlb",
)
