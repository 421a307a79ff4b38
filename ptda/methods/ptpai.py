"""PTPAI: partial transfer learning based on physics-informed artificial intelligence.

Its ablations each change one part: PAIP has no RF-Mixup (rebalanced feature mixup), PAIR has no
weights, and PAIM has MK-MMD for MK-MMSD (multi-kernel maximum mean discrepancy, and mean square
discrepancy). CWATN, the class-weighted alignment-based transfer network, shares its class weights.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import itemgetter

import jax
import jax.numpy as jnp
from jax import Array

from ptda.clustering.k_means import directions
from ptda.losses import weights
from ptda.losses.adversarial import domain_loss, multilinear_map, reverse_gradient
from ptda.losses.discrepancy import lmmd, mk_mmd, mk_mmsd
from ptda.methods import mixers
from ptda.methods.base import Batch, Head, Memory, Method, Sizes, Survey, classification
from ptda.methods.plain import strength

PRINTED = {
    "reversal": 1.0,
    "discrepancy": 0.05,
    "alpha": 0.5,
    "ratio": 0.5,
    "floor": 0.5,
    "share_power": 0.0,
    "sharpness": 1.0,
}
"""The paper's mu, gamma, alpha and m, and three coefficients of ours for its class weights.

`floor` is the least weight in the cross-entropy. Without one, a class that starts with little
recall loses its weight, and with it the rest of its recall. The weights also enter the alignment,
to the `share_power`. They come from the target's logits times `sharpness`. At 0 and 1, these last
two leave the method as printed.
"""
WARM_UP = 5 / 200
"""The share of the run in which the class weights stay at 1."""


@dataclass(frozen=True)
class Parts:
    """The choices within PTPAI.

    Attributes:
        coefficients: as in `PRINTED`. With a `delay`, the alignment waits for that share of the
            run and then ramps up; without one it is constant.
        bandwidths: the kernels' sigmas.
        layers: the `Features` that the kernels compare.
        radius: the kernels and heads read features scaled to this length; None leaves them.
    """

    coefficients: Mapping[str, float]
    bandwidths: tuple[float, ...] = (0.001, 0.01, 1.0, 10.0, 100.0)
    layers: tuple[str, ...] = ("hidden", "embedding")
    radius: float | None = None

    def scaled(self, features: Array) -> Array:
        """(n, d) features as the kernels and heads read them."""
        return features if self.radius is None else self.radius * directions(features)


def _init(sizes: Sizes) -> Memory:
    return {"class_weights": jnp.ones(sizes.classes), "counts": jnp.ones(sizes.classes)}


def _refresh(survey: Survey, weighted: bool = True) -> Memory:
    logits = survey.target.logits * survey.coefficients.get("sharpness", 1)
    probabilities = jax.nn.softmax(logits) * survey.valid[:, None]
    votes = jax.nn.one_hot(probabilities.argmax(1), probabilities.shape[1]) * survey.valid[:, None]
    started = survey.progress >= WARM_UP
    return {
        "class_weights": jnp.where(weighted & started, weights.class_weights(probabilities), 1),
        "counts": votes.sum(0) + 1,
    }


def _sample_weights(batch: Batch, parts: Parts, omega: Array) -> tuple[Array, Array, Array]:
    """The auxiliary head's loss, and the (n,) weights u of the source and v of the target."""
    source, target = batch.source, batch.target
    both = jax.lax.stop_gradient(jnp.concatenate([source.embedding, target.embedding]))
    on_source, on_target = jnp.split(batch.head("auxiliary", parts.scaled(both)), 2)
    # A batch of absent classes alone would otherwise have no weight at all.
    shares = (omega + 1e-9) ** batch.coefficients["share_power"]
    source_weights = weights.bounded_source_weights(on_source) * shares
    return (
        weights.auxiliary_loss(on_source, batch.labels, on_target),
        source_weights / source_weights.mean(),
        weights.target_weights(target.probabilities),
    )


def _loss(
    batch: Batch,
    parts: Parts,
    weighted: bool,
    discrepancy: Callable[..., Array],
    mixer: mixers.Mixer | None,
) -> dict[str, Array]:
    source, target, size = batch.source, batch.target, len(batch.labels)
    terms = {}
    class_weights = source_weights = target_weights = jnp.ones(size)
    if weighted:
        omega = batch.memory["class_weights"][batch.labels]
        class_weights = jnp.maximum(omega, batch.coefficients["floor"])
        terms["auxiliary"], source_weights, target_weights = _sample_weights(batch, parts, omega)
    terms["classification"] = classification(batch, class_weights)

    def scale(name: str) -> Array:
        return strength(batch, name) if "delay" in batch.coefficients else batch.coefficients[name]

    def distance(layer: str) -> Array:
        sides = (parts.scaled(getattr(side, layer)) for side in (source, target))
        return discrepancy(*sides, parts.bandwidths, source_weights, target_weights)

    terms["discrepancy"] = scale("discrepancy") * sum(map(distance, parts.layers))

    pairs = [(side.embedding, side.probabilities) for side in (source, target)]
    pairs += [] if mixer is None else [mixer(batch)]
    embeddings, labels = (jnp.concatenate(part) for part in zip(*pairs))
    inputs = multilinear_map(reverse_gradient(parts.scaled(embeddings), scale("reversal")), labels)
    on_source, on_target, *on_mixed = batch.head("discriminator", inputs).reshape(-1, size)
    terms["adversarial"] = domain_loss(on_source, on_target, source_weights, target_weights)
    if on_mixed:
        terms["mixup"] = jax.nn.softplus(on_mixed[0]).mean()
    return terms


def variant(
    name: str,
    parts: Parts,
    weighted: bool = True,
    discrepancy: Callable[..., Array] = mk_mmsd,
    mixer: mixers.Mixer | None = mixers.rebalanced,
) -> Method:
    """PTPAI, optionally without weights or with another discrepancy or mixup."""
    heads = {"discriminator": Head(conditional=True)}
    return Method(
        name,
        partial(_loss, parts=parts, weighted=weighted, discrepancy=discrepancy, mixer=mixer),
        heads | ({"auxiliary": Head(per_class=True)} if weighted else {}),
        parts.coefficients,
        init=_init,
        refresh=partial(_refresh, weighted=weighted),
        skips_padding=True,
    )


def variants(parts: Parts) -> list[Method]:
    """PTPAI and the six methods that each change one part of it."""
    return [
        variant("ptpai", parts),
        variant("paip", parts, mixer=None),
        variant("pair", parts, weighted=False),
        variant("paim", parts, discrepancy=mk_mmd),
        variant("mixup", parts, mixer=mixers.inputs),
        variant("manifold-mixup", parts, mixer=mixers.manifold),
        variant("cutmix", parts, mixer=mixers.pasted),
    ]


def _cwatn(batch: Batch) -> dict[str, Array]:
    source, target = batch.source.embedding, batch.target.embedding
    omega = batch.memory["class_weights"]
    local = lmmd(source, target, batch.labels, batch.target.probabilities, class_weights=omega)
    return {
        "classification": classification(batch, omega[batch.labels]),
        "discrepancy": strength(batch, "discrepancy") * (mk_mmd(source, target) + local),
    }


CWATN = Method(
    "cwatn",
    _cwatn,
    coefficients={"discrepancy": 1.0},
    init=_init,
    refresh=_refresh,
    kept_classes=itemgetter("class_weights"),
    skips_padding=True,
)
