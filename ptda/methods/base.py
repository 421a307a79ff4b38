"""What a method is: data plus pure functions, run by the one train step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import flax.linen as nn
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from ptda.errors import InputError
from ptda.networks.backbone import Features, Hook

UNKNOWN = -1
ABSENT = -1e4
"""The logit of a class that the source lacks. It is finite, as all that a run keeps must be."""
Memory = Any
"""A method's running state: any pytree of arrays. It is saved with checkpoints and models."""
Params = Any
"""All the weights: a pytree under "backbone", and one under each head's name."""
_UNSET: Any = None


class Head(NamedTuple):
    """A perceptron on the embedding, or any module.

    Attributes:
        conditional: it reads the multilinear map of embedding and class probabilities.
        per_class: it gives (n, classes) logits rather than (n,).
        per_domain: with several source domains it gives (n, domains + 1), the target's last.
        module: a Linen module with `__call__(x)` or `__call__(x, train)`, in place of all that.
        inputs: the shape of one of that module's inputs, if it is not the embedding's.
    """

    conditional: bool = False
    per_class: bool = False
    per_domain: bool = False
    module: nn.Module | None = None
    inputs: tuple[int, ...] | None = None


class Embed(Protocol):
    """Runs the backbone and classifier on standardised (n, length, channels) inputs.

    It uses the running batch statistics. `params` replaces the current weights, say by a copy.
    """

    def __call__(
        self, inputs: Array, hook: Hook | None = None, params: Params = None
    ) -> Features: ...


class ApplyHead(Protocol):
    """Applies one of the method's heads, or the "classifier", to (n, d) inputs."""

    def __call__(self, name: str, x: Array, params: Params = None) -> Array: ...


@dataclass(frozen=True)
class Batch:
    """All that a loss may read in one step. The target's labels are not among it.

    Attributes:
        source: features of the source batch.
        target: features of the target batch.
        labels: (n,) source labels.
        present: (classes,) which classes the source has; the others' logits are very negative.
        target_inputs: (n, length, channels), for losses that mix inputs.
        target_rows: (n,) each target sample's position in a `Survey`.
        memory: the method's running state.
        coefficients: the method's coefficients, as traced scalars.
        progress: from 0 to 1 over the run.
        key: fresh in every step.
        head: `head(name, inputs)` applies one of the method's heads, or the "classifier".
        embed: `embed(inputs)` runs the backbone again, on its running statistics.
        depth: how many blocks the trunk has.
        source_inputs: (n, length, channels), standardised as `target_inputs` are.
        source_rows: (n,) each source sample's position in a `Survey`.
        params: the weights being trained. `head` and `embed` take others as `params=`.
        source_domains: (n,) each source sample's domain; 0 if there is only one.
        target_domains: (n,) the count of source domains. Where some of those stand in for the
            target, their own numbers.
    """

    source: Features
    target: Features
    labels: Array
    present: Array
    target_inputs: Array
    target_rows: Array
    memory: Memory
    coefficients: Mapping[str, Array]
    progress: Array
    key: Array
    head: ApplyHead
    embed: Embed
    depth: int
    source_inputs: Array = _UNSET
    source_rows: Array = _UNSET
    params: Params = _UNSET
    source_domains: Array = _UNSET
    target_domains: Array = _UNSET


@dataclass(frozen=True)
class Survey:
    """Both whole domains, without dropout. What a method does not read is never computed.

    Attributes:
        source: features of every source sample.
        target: features of every target sample.
        source_inputs: (n, length, channels), standardised.
        target_inputs: (m, length, channels).
        members: (n, classes) one-hot source labels; rows of padding are zero.
        valid: (m,) which target rows are not padding.
        memory, coefficients, progress, key, params, head: as in `Batch`.
        round: the number of the round that has just ended, from 0. Runs that share a device share
            it, so `lax.cond` on it skips work even under `vmap`.
    """

    source: Features
    target: Features
    source_inputs: Array
    target_inputs: Array
    members: Array
    valid: Array
    memory: Memory
    coefficients: Mapping[str, Array]
    progress: Array
    key: Array
    params: Params = _UNSET
    round: Array = _UNSET
    head: ApplyHead = _UNSET


@dataclass(frozen=True)
class Query:
    """Samples to label. The fields are as in `Batch`."""

    features: Features
    present: Array
    memory: Memory
    coefficients: Mapping[str, Array]
    head: ApplyHead
    inputs: Array = _UNSET
    embed: Embed = _UNSET
    params: Params = _UNSET


@dataclass(frozen=True)
class Inputs:
    """One step's standardised inputs, before the backbone sees them. The rest is as in `Batch`."""

    source: Array
    target: Array
    labels: Array
    target_rows: Array
    memory: Memory
    coefficients: Mapping[str, Array]
    progress: Array
    key: Array


class Sizes(NamedTuple):
    """A run's count of classes, embedding dimensions and target samples, and its first weights.

    `inputs` counts the values in one sample, and `hidden` the dimensions of that layer.
    """

    classes: int
    embedding: int
    targets: int
    params: Params
    inputs: int = 0
    hidden: int = 0


def classification(batch: Batch, weights: ArrayLike = 1.0) -> Array:
    """The mean source cross-entropy, with optional (n,) weights."""
    losses = optax.softmax_cross_entropy_with_integer_labels(batch.source.logits, batch.labels)
    return (losses * weights).mean()


def most_likely(query: Query) -> tuple[Array, Array]:
    """Never say unknown; novelty is one less the largest probability."""
    return query.features.logits.argmax(1), 1 - query.features.probabilities.max(1)


def most_likely_or_unknown(query: Query) -> tuple[Array, Array]:
    """For an `open_set` method: the last logit is unknown, and novelty is its log-odds."""
    known, unknown = query.features.logits[:, :-1], query.features.logits[:, -1]
    novelty = unknown - known.max(1)
    return jnp.where(novelty > 0, UNKNOWN, known.argmax(1)), novelty


@dataclass(frozen=True, eq=False)
class Method:
    """A way of training. Only `name` and `loss` are needed.

    Attributes:
        name: what results call it.
        loss: named scalar terms, whose sum is minimised. Each is logged.
        heads: the networks that `batch.head` offers.
        coefficients: default values of the numbers that a sweep may vary without recompiling.
        init: the first memory.
        update: the memory after a step.
        refresh: the memory after each round of steps, from a pass over both domains.
        predict: (n,) labels, -1 for unknown, and (n,) novelty, higher for a likelier new class.
            It may add (n, classes) probabilities, if they are not the classifier's.
        open_set: give the classifier one more logit, for unknown.
        adapts: False keeps the target out of the network, batch statistics included.
        family: which paper's backbone and schedule `fit` uses under the `paper` recipe.
        metrics: named scalars that are logged as "metric/<name>", and not minimised.
        augment: the source and target inputs that the backbone is given in place of those drawn.
        target_statistics: from the coefficients, the share of the running batch statistics that
            comes from a pass over the target alone, as in AdaBN.
        kept_classes: from the memory, (classes,) weights for the test of whether a run has
            forgotten the source. It is for a method that drops absent classes on purpose.
        needs_source: False is for `adapt`. The batch's `source` is then empty.
        skips_padding: True promises that `refresh` passes over the rows that `Survey.valid` and
            `Survey.members` mark as padding. Data of nearly equal size then shares a compilation,
            as it always does for a method with no `init` or `refresh`.
    """

    name: str
    loss: Callable[[Batch], Mapping[str, Array]]
    heads: Mapping[str, Head] = field(default_factory=dict)
    coefficients: Mapping[str, float] = field(default_factory=dict)
    init: Callable[[Sizes], Memory] = lambda sizes: {}
    update: Callable[[Batch], Memory] = lambda batch: batch.memory
    refresh: Callable[[Survey], Memory] = lambda survey: survey.memory
    predict: Callable[[Query], tuple[Array, ...]] = most_likely
    open_set: bool = False
    adapts: bool = True
    family: Literal["ptpai", "asy-wlb"] = "ptpai"
    metrics: Callable[[Batch], Mapping[str, Array]] = lambda batch: {}
    augment: Callable[[Inputs], tuple[Array, Array]] | None = None
    target_statistics: Callable[[Mapping[str, Array]], Array] | None = None
    kept_classes: Callable[[Memory], Array] | None = None
    needs_source: bool = True
    skips_padding: bool = False

    def __post_init__(self) -> None:
        for name, head in self.heads.items():
            if not isinstance(head, Head):
                raise InputError(
                    f"The head {name!r} of {self.name} must be a ptda.Head, not {head!r}. Pass "
                    "numbers as coefficients={...}."
                )
