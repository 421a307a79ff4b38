"""PTPAI, its ablations (PAIP, PAIR, PAIM), its other kinds of mixup, and CWATN."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from ptda.losses import weights
from ptda.losses.adversarial import domain_loss, multilinear_map, ramp, reverse_gradient
from ptda.losses.discrepancy import lmmd, mk_mmd, mk_mmsd
from ptda.losses.universal import normalised_entropy
from ptda.methods import mixers
from ptda.methods.base import Batch, Head, Memory, Method, Sizes, Survey, classification
from ptda.methods.plain import strength

PAPER_BANDWIDTHS = (0.001, 0.01, 1.0, 10.0, 100.0)
WARM_UP = 5 / 200
"""The share of the run in which the class weights stay at 1."""


@dataclass(frozen=True)
class Recipe:
    """Where the two recipes differ.

    Attributes:
        coefficients: of the gradient reversal (mu), MK-MMSD (gamma) and the target's entropy.
        top: a class's weight averages this many of the target's probabilities; None is all.
        match_shares: weight the source batch to the class shares predicted for the target's.
        adaptive: fit the kernel bandwidths to each batch.
        delay: the share of the run before the coefficients ramp up; None keeps them constant.
    """

    coefficients: Mapping[str, float]
    top: int | None = None
    match_shares: bool = False
    adaptive: bool = False
    delay: float | None = None


PAPER = Recipe({"reversal": 1.0, "discrepancy": 0.05})
DEFAULT = Recipe(
    {"reversal": 0.03, "discrepancy": 0.003, "entropy": 0.3},
    top=5,
    match_shares=True,
    adaptive=True,
    delay=1 / 3,
)


def _init(sizes: Sizes) -> Memory:
    return {"class_weights": jnp.ones(sizes.classes), "counts": jnp.ones(sizes.classes)}


def _refresh(survey: Survey, top: int | None, weighted: bool = True) -> Memory:
    probabilities = survey.target.probabilities * survey.valid[:, None]
    votes = jax.nn.one_hot(probabilities.argmax(1), probabilities.shape[1]) * survey.valid[:, None]
    omega = weights.class_weights(probabilities, top)
    return {
        "class_weights": jnp.where(weighted & (survey.progress >= WARM_UP), omega, 1),
        "counts": votes.sum(0) + 1,
    }


def _loss(
    batch: Batch,
    recipe: Recipe,
    weighted: bool,
    discrepancy: Callable[..., Array],
    mixer: mixers.Mixer | None,
) -> dict[str, Array]:
    source, target, size = batch.source, batch.target, len(batch.labels)
    terms = {}
    omega = u = v = jnp.ones(size)
    if weighted:
        both = jax.lax.stop_gradient(jnp.concatenate([source.embedding, target.embedding]))
        on_source, on_target = jnp.split(batch.head("auxiliary", both), 2)
        terms["auxiliary"] = weights.auxiliary_loss(on_source, batch.labels, on_target)
        omega = batch.memory["class_weights"][batch.labels]
        u, v = weights.source_weights(on_source), weights.target_weights(target.probabilities)
    if weighted and recipe.match_shares:
        # Align the target with a source of the same class shares, not with a balanced one.
        v = v / v.mean()
        shares = v @ jax.nn.one_hot(target.logits.argmax(1), len(batch.present))
        u = weights.prior_weights(batch.labels, shares, u)
    terms["classification"] = classification(batch, omega)

    def scale(name: str) -> Array:
        if recipe.delay is None:
            return batch.coefficients[name]
        # Aligning before the class shares are known spreads one class over all of them.
        return batch.coefficients[name] * ramp(jnp.maximum(batch.progress - recipe.delay, 0))

    bandwidths = None if recipe.adaptive else PAPER_BANDWIDTHS
    terms["discrepancy"] = scale("discrepancy") * (
        discrepancy(source.hidden, target.hidden, bandwidths, u, v)
        + discrepancy(source.embedding, target.embedding, bandwidths, u, v)
    )

    if "entropy" in recipe.coefficients:
        terms["entropy"] = (
            scale("entropy") * normalised_entropy(target.logits, batch.present.sum()).mean()
        )

    pairs = [(side.embedding, side.probabilities) for side in (source, target)]
    pairs += [] if mixer is None else [mixer(batch)]
    embeddings, labels = (jnp.concatenate(part) for part in zip(*pairs))
    inputs = multilinear_map(reverse_gradient(embeddings, scale("reversal")), labels)
    logits = batch.head("discriminator", inputs).reshape(-1, size)
    terms["adversarial"] = domain_loss(logits[0], logits[1], u, v)
    if mixer is not None:
        terms["mixup"] = jax.nn.softplus(logits[2]).mean()
    return terms


def variant(
    name: str,
    recipe: Recipe,
    weighted: bool = True,
    discrepancy: Callable[..., Array] = mk_mmsd,
    mixer: mixers.Mixer | None = mixers.rebalanced,
) -> Method:
    """PTPAI in either recipe, optionally without weights or with another discrepancy or mixup."""
    heads = {"discriminator": Head(conditional=True)}
    return Method(
        name,
        partial(_loss, recipe=recipe, weighted=weighted, discrepancy=discrepancy, mixer=mixer),
        heads | ({"auxiliary": Head(per_class=True)} if weighted else {}),
        {**recipe.coefficients, "alpha": 0.5, "ratio": 0.5},
        init=_init,
        refresh=partial(_refresh, top=recipe.top, weighted=weighted),
    )


def variants(recipe: Recipe) -> list[Method]:
    """PTPAI and the six methods that each change one part of it."""
    return [
        variant("ptpai", recipe),
        variant("paip", recipe, mixer=None),
        variant("pair", recipe, weighted=False),
        variant("paim", recipe, discrepancy=mk_mmd),
        variant("mixup", recipe, mixer=mixers.inputs),
        variant("manifold-mixup", recipe, mixer=mixers.manifold),
        variant("cutmix", recipe, mixer=mixers.pasted),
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
    refresh=partial(_refresh, top=None),
)
