"""The one train step, and the pure run built from it. It sees only the labels that it is given."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from ptda.errors import InputError
from ptda.methods.base import Batch, Inputs, Params, Sizes, Survey
from ptda.networks.backbone import Features
from ptda.training.config import Config, optimizer
from ptda.training.sampling import drawn, in_round, randomness, running_odds, source_odds
from ptda.training.starting import as_start, started
from ptda.training.state import CHUNK, Learned, Network, Problem, State, in_chunks, standardise

Terms = dict[str, Array]
METRIC = "metric/"
"""Begins the name of each logged value that is no part of the loss."""
ON_SOURCE = METRIC + "source accuracy"
LABELLED_SHARE = 4
"""Labelled target samples are few, so their batch is this many times smaller."""


def _scaling(pool: Array, problem: Problem) -> Array:
    """The source's mean and standard deviation in each channel."""
    used = (problem.source_labels >= 0)[:, None]
    means = in_chunks(lambda rows: pool[rows].mean(1), problem.source_rows)
    mean = means.mean(0, where=used, keepdims=True)
    # Dividing by the range first keeps the squares of huge or tiny units within float32.
    unit = jnp.maximum(pool.max((0, 1)) - pool.min((0, 1)), 1e-30)[None]
    unit = 2 ** jnp.round(jnp.log2(unit))
    squares = in_chunks(
        lambda rows: (((pool[rows] - mean[None]) / unit[None]) ** 2).mean(1), problem.source_rows
    )
    deviation = unit * jnp.sqrt(squares.mean(0, where=used, keepdims=True))
    return jnp.concatenate([mean, jnp.where(deviation > 1e-6 * jnp.abs(mean), deviation, 1)])


def initialise(network: Network, pool: Array, problem: Problem, key: Array) -> State:
    """The state before the first step, for an (N, length, channels) pool of inputs."""
    run_key, weights_key = jax.random.split(key)
    params, statistics, (hidden, width) = network.initial_weights(weights_key, pool[:1])
    sizes = Sizes(network.classes, width, len(problem.target_rows), params, pool[0].size, hidden)
    learned = Learned(
        params=params,
        statistics=statistics,
        scaling=_scaling(pool, problem),
        present=jax.nn.one_hot(problem.source_labels, network.classes).any(0),
        memory=network.method.init(sizes),
        coefficients=problem.coefficients,
    )
    if problem.start is not None:
        learned = started(learned, problem.start)
        present = learned.present if network.method.needs_source else problem.start.present
        memory = network.method.init(sizes._replace(params=learned.params))
        learned = learned._replace(present=present, memory=memory)
    return State(
        learned, optimizer(network.config).init(learned.params), jax.random.key_data(run_key)
    )


def forward(
    network: Network,
    learned: Learned,
    source_x: Array,
    labels: Array,
    target_x: Array,
    target_rows: Array,
    progress: Array,
    key: Array,
    seeds: Array | None,
    labelled_x: Array | None = None,
) -> tuple[Batch, dict[str, Any], Array]:
    """What a loss reads of two equal batches of standardised inputs, and the new statistics.

    `key` is the method's own. `seeds` are three uint32 for dropout, or None for no dropout.
    Last come the logits of `labelled_x`, which share the pass, and which the method does not see.
    """
    backbone_seed, heads_seed, embed_seed = [None] * 3 if seeds is None else seeds
    if network.method.augment:
        given = labels, target_rows, learned.memory, learned.coefficients, progress, key
        source_x, target_x = network.method.augment(Inputs(source_x, target_x, *given))
    size = len(labels) * network.method.needs_source
    end = size + len(target_x) * network.method.adapts
    extra = [] if labelled_x is None else [labelled_x]
    inputs = jnp.concatenate([source_x[:size], target_x[: end - size], *extra])
    features, statistics = network.embed(learned, inputs, backbone_seed, learn=True)
    if network.method.target_statistics:
        of_target = network.embed(learned, target_x, learn=True)[1]
        share = network.method.target_statistics(learned.coefficients)
        statistics = optax.incremental_update(of_target, statistics, share)

    head, embed = network.bound(learned, heads_seed, embed_seed)
    batch = Batch(
        source=Features(*(part[:size] for part in features)),
        target=Features(*(part[size:end] for part in features)),
        labels=labels,
        present=learned.present,
        target_inputs=target_x,
        target_rows=target_rows,
        memory=learned.memory,
        coefficients=learned.coefficients,
        progress=progress,
        key=key,
        head=head,
        embed=embed,
        depth=network.depth,
        source_inputs=source_x,
        params=learned.params,
    )
    return batch, statistics, features.logits[end:]


def _labelled(network: Network, problem: Problem, key: Array) -> tuple[Array, Array]:
    """The rows and labels of a batch of labelled target samples, with each class equally likely."""
    size = -(-network.config.batch_size // LABELLED_SHARE)
    uniform = jax.random.uniform(jax.random.fold_in(key, 1), (size,))
    chosen = drawn(running_odds(problem.target_labels, network.classes, True), uniform)
    return problem.target_rows[chosen], problem.target_labels[chosen]


def _domains(numbers: Array | None, chosen: Array, otherwise: int) -> Array:
    return jnp.full(len(chosen), otherwise) if numbers is None else numbers[chosen]


def _checked(method: str, terms: Mapping[str, Array]) -> Terms:
    if not isinstance(terms, Mapping):
        raise InputError(f'The loss of {method} must return a dict, such as {{"total": value}}.')
    for name, value in terms.items():
        if shape := jnp.shape(value):
            raise InputError(
                f"The term {name!r} of {method} has the shape {shape}, and must be one number. "
                "Take its mean."
            )
    return dict(terms)


def train_step(
    network: Network, pool: Array, problem: Problem, odds: Array, state: State, step: Array
) -> tuple[State, Terms]:
    """Draw a batch from each domain and descend the sum of the method's loss terms."""
    config, learned = network.config, state.learned
    key, seeds, source_draws, target_draws = randomness(state.key, step, config.batch_size)
    sources = drawn(odds, source_draws)
    count = (problem.target_rows >= 0).sum()
    targets = jnp.minimum((target_draws * count).astype(jnp.int32), count - 1)
    rows = jnp.concatenate([problem.source_rows[sources], problem.target_rows[targets]])
    source_x, target_x = jnp.split(
        standardise(learned, pool.at[rows].get(mode="promise_in_bounds")), 2
    )
    labels, progress = problem.source_labels[sources], step / config.steps
    labelled_x = labelled_y = None
    if problem.target_labels is not None:
        labelled_rows, labelled_y = _labelled(network, problem, key)
        labelled_x = standardise(learned, pool[labelled_rows])

    def loss(params: Params) -> tuple[Array, tuple[Terms, Learned]]:
        current = learned._replace(params=params)
        batch, statistics, on_labelled = forward(
            network, current, source_x, labels, target_x, targets, progress, key, seeds, labelled_x
        )
        batch = replace(
            batch,
            source_rows=sources,
            source_domains=_domains(problem.source_domains, sources, 0),
            target_domains=_domains(problem.target_domains, targets, network.domains),
        )
        terms = _checked(network.method.name, network.method.loss(batch))
        if labelled_y is not None:
            surprise = optax.softmax_cross_entropy_with_integer_labels(on_labelled, labelled_y)
            terms["target classification"] = surprise.mean()
        metrics = {METRIC + name: value for name, value in network.method.metrics(batch).items()}
        after = learned._replace(statistics=statistics, memory=network.method.update(batch))
        return jnp.asarray(sum(terms.values())), (terms | metrics, after)

    (value, (logged, after)), gradient = jax.value_and_grad(loss, has_aux=True)(learned.params)
    # Optimisers that search along a line, or watch for a plateau, ask for the loss as well.
    updates, moments = optimizer(config).update(
        gradient,
        state.optimizer,
        learned.params,
        value=value,
        grad=gradient,
        value_fn=lambda params: loss(params)[0],
        **({} if config.optimizer else {"progress": progress}),
    )
    params = optax.apply_updates(learned.params, updates)
    return State(after._replace(params=params), moments, state.key), logged


def _steps_done(config: Config, number: Array) -> Array:
    """By the end of the round with this number, from 0."""
    return jnp.minimum((number + 1) * config.round_steps, config.steps)


def _source_accuracy(network: Network, pool: Array, problem: Problem, learned: Learned) -> Array:
    """Of the classifier as it would predict, on `CHUNK` evenly spread samples."""
    places = (jnp.arange(CHUNK) * ((problem.source_labels >= 0).sum() / CHUNK)).astype(jnp.int32)
    features = network.embed(learned, standardise(learned, pool[problem.source_rows[places]]))[0]
    labels, kept = problem.source_labels[places], network.method.kept_classes
    right = features.logits[:, : network.classes].argmax(1) == labels
    return jnp.average(right, weights=kept(learned.memory)[labels] + 1e-9 if kept else None)


def refresh(
    network: Network, pool: Array, problem: Problem, state: State, number: Array
) -> tuple[State, Terms]:
    """End a round: renew the method's memory from a pass over both domains, and test the source."""
    following = in_round(network, problem, number + 1)  # The memory is for the next round's rows.
    with jax.default_matmul_precision(network.config.precision):
        memory = network.method.refresh(_survey(network, pool, following, state, number))
        learned = state.learned._replace(memory=memory)
        tested = {ON_SOURCE: _source_accuracy(network, pool, problem, learned)}
    return state._replace(learned=learned), tested if network.method.needs_source else {}


def _survey(network: Network, pool: Array, problem: Problem, state: State, number: Array) -> Survey:
    learned, step = state.learned, _steps_done(network.config, number)

    def embed(rows: Array) -> Features:
        return network.embed(learned, standardise(learned, pool[rows]))[0]

    # Padding repeats a real row, so that no other run's samples can reach this one.
    valid = problem.target_rows >= 0
    target_rows = jnp.where(valid, problem.target_rows, problem.target_rows[0])
    return Survey(
        source=in_chunks(embed, problem.source_rows),
        target=in_chunks(embed, target_rows),
        source_inputs=standardise(learned, pool[problem.source_rows]),
        target_inputs=standardise(learned, pool[target_rows]),
        members=jax.nn.one_hot(problem.source_labels, network.classes),
        valid=valid,
        memory=learned.memory,
        coefficients=learned.coefficients,
        progress=step / network.config.steps,
        key=jax.random.fold_in(jax.random.wrap_key_data(state.key), network.config.steps + step),
        params=learned.params,
        round=number,
        head=network.bound(learned)[0],
    )


def train_steps(
    network: Network, pool: Array, problem: Problem, state: State, number: Array
) -> tuple[State, Terms]:
    """Scan over one round of steps, and give the mean terms too."""
    config, problem = network.config, in_round(network, problem, number)
    step = partial(train_step, network, pool, problem, source_odds(network, problem))
    steps = number * config.round_steps + jnp.arange(config.round_steps)
    done = _steps_done(config, number)

    def step_if_due(state: State, index: Array) -> tuple[State, Terms]:
        idle = optax.tree.zeros_like(jax.eval_shape(step, state, index)[1])
        return jax.lax.cond(index < done, step, lambda state, _: (state, idle), state, index)

    with jax.default_matmul_precision(config.precision):
        uneven = config.steps % config.round_steps
        state, terms = jax.lax.scan(step_if_due if uneven else step, state, steps)
    return state, {name: values.sum() / (done - steps[0]) for name, values in terms.items()}


def train(
    network: Network, pool: Array, problem: Problem, key: Array, start: Learned | None = None
) -> tuple[Learned, Terms]:
    """A whole run, as a pure function for `jax.jit`, `jax.vmap` and `jax.pmap`.

    Args:
        network: the method, config and class count (static).
        pool: (N, length, channels) inputs of both domains.
        problem: which rows are source and target, and the method's coefficients.
        key: `jax.random.key(seed)` gives the run that `fit` makes for that seed.
        start: an earlier run of any method, whose weights and input scaling to go on from.

    Returns:
        What was learned, and each loss term's mean in every round.
    """
    problem = problem if start is None else problem._replace(start=as_start(start))
    pool, problem = jax.tree.map(jnp.asarray, (pool, problem))
    state = initialise(network, pool, problem, key)

    def train_round(state: State, number: Array) -> tuple[State, Terms]:
        state, terms = train_steps(network, pool, problem, state, number)
        state, tested = refresh(network, pool, problem, state, number)
        return state, terms | tested

    state, history = jax.lax.scan(train_round, state, jnp.arange(network.config.rounds))
    return state.learned, history
