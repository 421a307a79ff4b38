"""Strong methods that neither paper compares with.

AdaBN       adaptive batch normalisation (Li et al., 2016)
Deep CORAL  correlation alignment (Sun and Saenko, 2016)
MCC         minimum class confusion (Jin et al., 2020)
PADA        partial adversarial domain adaptation (Cao et al., 2018)
OVANet      one-versus-all network (Saito and Saenko, 2021)
"""

from operator import itemgetter

import jax
import jax.numpy as jnp
from jax import Array

from ptda.losses.confusion import class_confusion, one_versus_all, open_set_entropy
from ptda.losses.discrepancy import coral
from ptda.losses.weights import class_weights
from ptda.methods.base import UNKNOWN, Batch, Head, Memory, Method, Query, Survey, classification
from ptda.methods.plain import adversarial, strength


def _deep_coral(batch: Batch) -> dict[str, Array]:
    distance = coral(batch.source.embedding, batch.target.embedding)
    return {
        "classification": classification(batch),
        "discrepancy": batch.coefficients["discrepancy"] * distance,
    }


def _mcc(batch: Batch) -> dict[str, Array]:
    confusion = class_confusion(batch.target.logits, batch.present)
    return {
        "classification": classification(batch),
        "confusion": strength(batch, "confusion") * confusion,
    }


def _pada(batch: Batch) -> dict[str, Array]:
    weights = batch.memory["class_weights"][batch.labels]
    return {
        "classification": classification(batch, weights),
        "adversarial": adversarial(batch, batch.source.embedding, batch.target.embedding, weights),
    }


def _pada_weights(survey: Survey) -> Memory:
    weights = class_weights(survey.target.probabilities * survey.valid[:, None])
    started = survey.progress >= survey.coefficients.get("delay", 0)
    return {"class_weights": jnp.where(started, weights, 1)}


def _ovanet(batch: Batch) -> dict[str, Array]:
    both = jnp.concatenate([batch.source.embedding, batch.target.embedding])
    source, target = jnp.split(batch.head("one_versus_all", both), 2)
    return {
        "classification": classification(batch),
        "one_versus_all": one_versus_all(source, batch.labels, batch.present),
        "entropy": strength(batch, "entropy") * open_set_entropy(target, batch.present),
    }


def _own_or_unknown(query: Query) -> tuple[Array, Array]:
    """Unknown if the likeliest class's own classifier disowns the sample."""
    best = query.features.logits.argmax(1)
    each = query.head("one_versus_all", query.features.embedding)
    own = jnp.take_along_axis(each, best[:, None], 1)[:, 0]
    return jnp.where(own < 0, UNKNOWN, best), jax.nn.sigmoid(-own)


ADABN = Method(
    "adabn",
    lambda batch: {"classification": classification(batch)},
    coefficients={"target_share": 1.0},
    adapts=False,
    target_statistics=lambda coefficients: coefficients["target_share"],
)
DEEP_CORAL = Method("deep-coral", _deep_coral, coefficients={"discrepancy": 1.0})
MCC = Method("mcc", _mcc, coefficients={"confusion": 1.0})
PADA = Method(
    "pada",
    _pada,
    {"discriminator": Head()},
    {"reversal": 1.0},
    init=lambda sizes: {"class_weights": jnp.ones(sizes.classes)},
    refresh=_pada_weights,
    kept_classes=itemgetter("class_weights"),
    skips_padding=True,
)
OVANET = Method(
    "ovanet",
    _ovanet,
    {"one_versus_all": Head(per_class=True)},
    {"entropy": 0.1},
    predict=_own_or_unknown,
    family="asy-wlb",
)
