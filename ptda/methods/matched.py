"""The default ASY-WLB. Groups of the target's inputs suggest classes, and the network weighs in."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ptda.clustering.k_means import centres
from ptda.clustering.matching import Match, group_slots, match_groups
from ptda.methods import asy_wlb
from ptda.methods.base import (
    UNKNOWN,
    Batch,
    Memory,
    Method,
    Sizes,
    Survey,
    classification,
    most_likely_or_unknown,
)
from ptda.methods.plain import strength

ACCURACY_MARGIN, LEAST_SIMILARITY = 0.1, 0.15
"""Inputs are matched if they tell the classes about as well as features do, and match at all."""
DOUBTFUL = 2.0
"""A group trains the network in proportion as its log-odds reach this, either way."""
USUAL_MARGIN = 0.4
"""The network gives even a new class about this margin, so only more speaks for a known one."""
HIGH_CREDIT, CLEAR_MARGIN = 0.7, 0.6
"""Past both, the network may give an unmatched group a class that no other group has."""


def _loss(batch: Batch) -> dict[str, Array]:
    similarity, source_weights, target_weights, _ = asy_wlb.combined_weights(batch)
    guesses, trust = (batch.memory[name][batch.target_rows] for name in ("guesses", "trust"))
    familiar = batch.memory["familiar"][batch.target_rows]
    # The matching decides what is shared, so a margin of 0 cannot shut a class out.
    weights = (
        (1 + source_weights) / 2 * batch.memory["class_weights"][batch.labels],
        (1 + target_weights) / 2 * (guesses != UNKNOWN) * trust,
    )
    outputs = len(batch.present) + 1
    chosen = jax.nn.one_hot(guesses % outputs, outputs) * (trust * ~familiar)[:, None]
    surprise = -(chosen * jax.nn.log_softmax(batch.target.logits)).sum(1).mean()
    terms = {
        "classification": classification(batch),
        "similarity": similarity,
        "pseudo_labels": batch.coefficients["pseudo_labels"] * surprise,
    }
    return terms | asy_wlb.alignment(batch, guesses, weights, strength(batch, "discrepancy"))


def _init(sizes: Sizes) -> Memory:
    return (
        asy_wlb.empty_register(sizes)
        | {name: jnp.zeros(sizes.targets, jnp.int32) for name in ("classes", "groups", "guesses")}
        | {name: jnp.zeros(sizes.targets) for name in ("odds", "trust")}
        | {"familiar": jnp.zeros(sizes.targets, bool)}
        | {"class_weights": jnp.zeros(sizes.classes), "credit": jnp.zeros(())}
    )


def _match(survey: Survey) -> dict[str, Array]:
    """A network drops what the source classes do not need, the marks of a new class included.

    So the inputs are matched, unless they are not comparable bin by bin, as waveforms are not.
    """
    channels = survey.source_inputs.shape[2]

    def views(inputs: Array, hidden: Array) -> Array:
        """Both at one width, by repeating columns, so that the matching compiles once."""
        flat = inputs.reshape(len(inputs), -1)
        bins = max(inputs.shape[1], -(-hidden.shape[1] // channels))
        columns = jnp.arange(bins * channels)
        return jnp.stack([x[:, columns % x.shape[1]] for x in (flat, hidden)])

    source = views(survey.source_inputs, survey.source.hidden)
    target = views(survey.target_inputs, survey.target.hidden)
    both: Match = jax.lax.map(
        lambda pair: match_groups(pair[0], survey.members, pair[1], survey.valid, channels),
        (source, target),
    )
    on_inputs, on_features = both.accuracy
    comparable = (on_inputs > on_features - ACCURACY_MARGIN) & (
        both.similarity[0] > LEAST_SIMILARITY
    )
    chosen: dict[str, Any] = {
        name: jnp.where(comparable, *getattr(both, name)) for name in ("classes", "odds", "groups")
    }
    return chosen | {"familiar": both.familiar[0] & (comparable | both.familiar[1])}


def _opinion(survey: Survey, match: Mapping[str, Array]) -> Array:
    """(m, classes) the network's margin for each class over its best rival, in each group."""
    classes = survey.members.shape[1]
    groups = jax.nn.one_hot(match["groups"], group_slots(classes)) * survey.valid[:, None]
    probabilities = centres(jax.nn.softmax(survey.target.logits[:, :classes]), groups)
    rivals = jnp.where(jnp.eye(classes, dtype=bool)[None], 0, probabilities[:, None]).max(2)
    return (probabilities - rivals)[match["groups"]]


def _found(guesses: Array, survey: Survey) -> Array:
    """(classes,) which of them some of the (m,) guesses name."""
    return jax.nn.one_hot(guesses, survey.members.shape[1]).any(0, where=survey.valid[:, None])


def _with_network(survey: Survey, match: dict[str, Array]) -> tuple[dict[str, Array], Array]:
    """The match with the network's credit, and the (m,) log-odds once the network has spoken."""
    first, memory, weight = survey.round == 0, survey.memory, survey.coefficients["network"]
    opinion = _opinion(survey, match)
    margins = (opinion * jax.nn.one_hot(match["classes"], opinion.shape[1])).sum(1)

    # It is heeded as far as it names the sure groups before it has been taught them.
    sure = survey.valid & (match["odds"] > DOUBTFUL)
    credit = jnp.maximum(margins @ sure / jnp.maximum(sure.sum(), 1), 0)
    credit = jnp.where(first, credit, memory["credit"])
    shared = jnp.where(first, 1, memory["margins"] / jnp.maximum(memory["margins"].max(), 1e-6))
    support = jnp.minimum(margins, margins * shared[match["classes"]]) - USUAL_MARGIN
    odds = match["odds"] + weight * credit * support

    named, taken = opinion.argmax(1), _found(jnp.where(odds > 0, match["classes"], UNKNOWN), survey)
    may_give = first & (credit > HIGH_CREDIT) & (weight > 0)
    given = may_give & (odds <= 0) & (opinion.max(1) > CLEAR_MARGIN) & ~taken[named]
    changes = {
        "classes": jnp.where(given, named, match["classes"]),
        "odds": jnp.where(given, DOUBTFUL, match["odds"]),
        "credit": credit,
    }
    return match | changes, jnp.where(given, DOUBTFUL, odds)


def _refresh(survey: Survey) -> Memory:
    """Match once, after the first round: later the features only repeat the pseudo-labels."""
    first, memory, classes = survey.round == 0, survey.memory, survey.members.shape[1]
    kept = {name: memory[name] for name in ("classes", "odds", "groups", "familiar")}
    match, odds = _with_network(survey, jax.lax.cond(first, lambda: _match(survey), lambda: kept))
    guesses = jnp.where(odds > 0, match["classes"], UNKNOWN)
    guesses = jnp.where(match["familiar"], survey.target.logits[:, :classes].argmax(1), guesses)
    # A doubtful group waits a round, so that the network's opinion of it is its own.
    trust = jnp.minimum(jnp.abs(odds) / DOUBTFUL, 1)
    trust = jnp.where(first, trust == 1, jnp.maximum(trust, 0.5))
    return {
        **memory,
        **match,
        "guesses": guesses,
        "trust": jnp.where(match["familiar"], 1, trust),
        "class_weights": _found(guesses, survey).astype(float),
    }


BY_MATCHING = Method(
    "asy-wlb",
    _loss,
    asy_wlb.HEADS,
    {"reversal": 0.1, "discrepancy": 1.0, "pseudo_labels": 1.0, "network": 3.0},
    _init,
    asy_wlb.update_register,
    _refresh,
    most_likely_or_unknown,
    open_set=True,
    family="asy-wlb",
)
