"""The arrays of a run: what it is given, what it learns, and the network over them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from ptda.errors import require_choice
from ptda.methods.base import ABSENT, UNKNOWN, ApplyHead, Embed, Memory, Method, Params, Query
from ptda.networks.backbone import Features, Hook
from ptda.networks.heads import Perceptron, apply_own_head, own_head_weights
from ptda.networks.initialisation import draw_kernels, xavier_limit
from ptda.networks.seeds import branch
from ptda.networks.trunks import OWN, Trunk, Widths, make_trunk
from ptda.training.config import Config

CHUNK = 128
"""Samples in one forward pass outside training."""


class Problem(NamedTuple):
    """Which rows of a shared pool of inputs a run uses. Runs that differ only here compile once.

    Attributes:
        source_rows: (n,) rows of the pool.
        source_labels: (n,) integers; -1 marks padding.
        target_rows: (m,) rows of the pool; -1 marks padding, which comes last.
        coefficients: a scalar for each of the method's coefficients.
        source_domains: (n,) integers below the network's `domains`, if there are several.
        target_labels: (m,) those that the user gave, if any; -1 is unlabelled.
        target_domains: (m,) where source domains stand in for the target. Runs set it themselves.
        start: what an earlier run learned, to go on from.
    """

    source_rows: Any
    source_labels: Any
    target_rows: Any
    coefficients: Mapping[str, Any]
    source_domains: Any = None
    target_labels: Any = None
    target_domains: Any = None
    start: Any = None


def pooled(
    source_x: Array, source_y: Array, target_x: Array, coefficients: Mapping[str, Any]
) -> tuple[Array, Problem]:
    """The pool and problem of one run on (n, length) or (n, length, channels) arrays."""
    pool = jnp.atleast_3d(jnp.concatenate([source_x, target_x])).astype(jnp.float32)
    rows = np.arange(len(pool), dtype=np.int32)
    values = {name: jnp.float32(value) for name, value in coefficients.items()}
    labels = jnp.asarray(source_y, jnp.int32)
    return pool, Problem(rows[: len(source_x)], labels, rows[len(source_x) :], values)


class Learned(NamedTuple):
    """All that prediction needs.

    Attributes:
        params: of the "backbone" and of each head.
        statistics: running means and variances of batch normalisation.
        scaling: (2, channels) mean and standard deviation of the source inputs.
        present: (classes,) which classes the source has.
        memory: the method's running state.
        coefficients: the values that the method ran with.
    """

    params: dict[str, Any]
    statistics: dict[str, Any]
    scaling: Array
    present: Array
    memory: Memory
    coefficients: Mapping[str, Array]


class State(NamedTuple):
    """A run between steps. Every step's randomness comes from `key` and the step's number."""

    learned: Learned
    optimizer: optax.OptState
    key: Array


class Prediction(NamedTuple):
    """For each sample: its label (-1 is unknown), novelty, class probabilities and embedding.

    The label is always the most probable class. An `open_set` method has a last column for
    unknown; under any other, an unknown sample has a probability of 0 for every class.
    """

    labels: Any
    novelty: Any
    probabilities: Any
    embedding: Any


def _agreeing(probabilities: Array, labels: Array, classes: int) -> Array:
    """Where a method's rule overrules the (n, columns) probabilities, its label is certain."""
    column = jnp.where(labels == UNKNOWN, classes, labels)
    chosen = jax.nn.one_hot(column, probabilities.shape[1])
    return jnp.where((probabilities.argmax(1) == column)[:, None], probabilities, chosen)


def in_chunks(function: Callable[[Array], Any], rows: Array) -> Any:
    """`function(rows)`, computed `CHUNK` rows at a time."""
    size = min(CHUNK, len(rows))
    padded = jnp.pad(rows, (0, -len(rows) % size)).reshape(-1, size)
    results = jax.lax.map(function, padded)
    return jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:])[: len(rows)], results)


def standardise(learned: Learned, x: Array) -> Array:
    """Scale (n, length, channels) inputs as the source was scaled."""
    mean, deviation = learned.scaling[:, None, None]
    return (x - mean) / deviation


@dataclass(frozen=True)
class Network:
    """A method's backbone and heads. It holds no arrays, so it can be a static argument.

    Attributes:
        method, config: as for `fit`.
        classes: how many the source has.
        domains: how many source domains there are.
        has_target: if not, those are aligned with each other.
        batch_axis: the mesh axis over which each batch is split, if any.
    """

    method: Method
    config: Config
    classes: int
    domains: int = 1
    has_target: bool = True
    batch_axis: str | None = None

    @property
    def _trunk(self) -> Trunk:
        outputs = self.classes + self.method.open_set
        return make_trunk(self.config.backbone, outputs, self.config.convolution)

    @property
    def depth(self) -> int:
        """How many of the backbone's blocks a hook can rewrite."""
        return self._trunk.depth

    def _perceptron(self, name: str) -> Perceptron:
        head = self.method.heads[name]
        by_domain = head.per_domain and self.domains > 1
        outputs = self.classes if head.per_class else self.domains + 1 if by_domain else 1
        return Perceptron(self._trunk.head_widths, outputs)

    def initial_weights(self, key: Array, x: Array) -> tuple[Params, dict[str, Any], Widths]:
        """The first weights and batch statistics for inputs like `x`, and the layers' widths."""
        backbone, statistics, widths = self._trunk.init(key, x)
        params = {"backbone": backbone}
        for name, head in self.method.heads.items():
            example = jnp.zeros((1, widths[1] * (self.classes if head.conditional else 1)))
            if head.module is None:
                params[name] = self._perceptron(name).init(key, example)["params"]
            else:
                own_key = jax.random.fold_in(key, 1 + len(params))
                example = example if head.inputs is None else jnp.zeros((1, *head.inputs))
                params[name] = {OWN: own_head_weights(head.module, own_key, example)}
        limits = dict.fromkeys(params, xavier_limit) | {"backbone": self._trunk.kernel_limit}
        return draw_kernels(params, key, limits, spare=OWN), statistics, widths

    def _mask(self, learned: Learned, logits: Array) -> Array:
        present = jnp.pad(learned.present, (0, int(self.method.open_set)), constant_values=True)
        return jnp.where(present[None], logits, ABSENT)

    def embed(
        self,
        learned: Learned,
        x: Array,
        seed: Array | None = None,
        learn: bool = False,
        hook: Hook | None = None,
    ) -> tuple[Features, dict[str, Any]]:
        """The features of standardised inputs, and the batch statistics after seeing them."""
        params = learned.params["backbone"]
        if self.batch_axis and learn:
            x = jax.lax.with_sharding_constraint(x, jax.P(self.batch_axis))
        features, statistics = self._trunk.apply(params, learned.statistics, x, seed, learn, hook)
        return features._replace(logits=self._mask(learned, features.logits)), statistics

    def head(self, learned: Learned, seed: Array | None, name: str, x: Array) -> Array:
        """Apply one of the method's heads, or the backbone's "classifier", to (n, d) inputs."""
        require_choice("head", name, ["classifier", *self.method.heads])
        if name == "classifier":
            return self._mask(learned, self._trunk.classify(learned.params["backbone"], x, seed))
        seed = branch(seed, list(self.method.heads).index(name))
        if (module := self.method.heads[name].module) is not None:
            return apply_own_head(module, learned.params[name][OWN], x, seed)
        logits: Any = self._perceptron(name).apply({"params": learned.params[name]}, x, seed)
        return logits if self.method.heads[name].per_class or logits.shape[1] > 1 else logits[:, 0]

    def bound(
        self, learned: Learned, heads_seed: Array | None = None, embed_seed: Array | None = None
    ) -> tuple[ApplyHead, Embed]:
        """`head` and `embed` as a method is given them. A seed turns their dropout on."""

        def having(params: Params) -> Learned:
            return learned if params is None else learned._replace(params=params)

        def head(name: str, x: Array, params: Params = None) -> Array:
            return self.head(having(params), heads_seed, name, x)

        def embed(inputs: Array, hook: Hook | None = None, params: Params = None) -> Features:
            return self.embed(having(params), inputs, embed_seed, hook=hook)[0]

        return head, embed

    def predict(self, learned: Learned, x: Array) -> Prediction:
        """Label raw (n, length) or (n, length, channels) inputs, in one batch."""
        head, embed = self.bound(learned)
        with jax.default_matmul_precision(self.config.precision):
            inputs = standardise(learned, jnp.atleast_3d(x))
            features = embed(inputs)
            query = Query(
                features=features,
                present=learned.present,
                memory=learned.memory,
                coefficients=learned.coefficients,
                head=head,
                inputs=inputs,
                embed=embed,
                params=learned.params,
            )
            labels, novelty, *own = self.method.predict(query)
        probabilities = _agreeing(own[0] if own else features.probabilities, labels, self.classes)
        return Prediction(labels, novelty, probabilities, features.embedding)
