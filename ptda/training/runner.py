"""Many runs of one network, spread over the local devices, with progress and checkpoints."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from ptda.progress import Advance
from ptda.storage import checkpoint
from ptda.training import resuming
from ptda.training.config import Config
from ptda.training.programs import programs
from ptda.training.state import Learned, Network, Problem
from ptda.training.step import METRIC, ON_SOURCE

Callback = Callable[[dict[str, Any]], object]
CHECKPOINT_SECONDS = 30.0
"""A run is saved after any round that ends this long after its last save."""
COLLAPSE = 1 / 3
"""Alignment costs the source a few hundredths of accuracy. Losing this much is a failure."""


class Outcome(NamedTuple):
    """One finished run: what it learned, and the mean of each loss and metric by round."""

    learned: Learned
    history: dict[str, np.ndarray]

    @property
    def diverged(self) -> bool:
        """Whether a weight or loss is not finite, or it ended far below its best on the source."""
        losses = [values for name, values in self.history.items() if not name.startswith(METRIC)]
        finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((self.learned, losses)))
        accuracy = self.history.get(ON_SOURCE, np.zeros(1))
        return not finite or bool(np.nanmax(accuracy) - accuracy[-1] > COLLAPSE)


def _lanes(network: Network, pool: np.ndarray, runs: int, devices: int) -> int:
    """How many runs to batch on each device: one on CPU, where batching is slower."""
    statistics = jax.local_devices()[0].memory_stats()
    if jax.default_backend() == "cpu" or not statistics:
        return 1
    # Generous guesses: a few copies of the pool, a step's activations, and the optimizer.
    each = 6 * pool.nbytes + 4000 * network.config.batch_size * pool.shape[1] + 2**27
    most = max(1, statistics["bytes_limit"] // 2 // each)
    turns = -(-runs // (devices * most))
    return -(-runs // (devices * turns))


def _groups(reached: Sequence[int], width: int) -> Iterator[list[int]]:
    """Up to `width` runs in a row that have `reached` the same round, and so can share a call."""
    for _, alike in itertools.groupby(range(len(reached)), reached.__getitem__):
        members = list(alike)
        yield from (members[first : first + width] for first in range(0, len(members), width))


def _metrics(config: Config, seed: int, history: resuming.History, lane: int) -> dict[str, Any]:
    """Plain numbers about one run's latest round."""
    means = {name: float(values[lane]) for name, values in history[-1].items()}
    loss = sum(value for name, value in means.items() if not name.startswith(METRIC))
    step = min(len(history) * config.round_steps, config.steps)
    return {"loss": loss, **means, "seed": seed, "round": len(history), "step": step}


def run_all(
    network: Network,
    pool: np.ndarray,
    problems: Sequence[Problem],
    seeds: Sequence[int],
    advance: Advance = lambda runs: None,
    checkpoints: Path | None = None,
    lanes: int | None = None,
    report: Callable[[int, dict[str, Any]], object] | None = None,
) -> Iterator[Outcome]:
    """Train one run for each problem and seed, yielding them in order as they finish.

    Args:
        network: the method, config and class count.
        pool: (N, length, channels) float32 inputs that all problems index.
        problems: of equal shapes.
        seeds: one for each problem.
        advance: called after each round with the work done, in runs.
        checkpoints: where long runs are saved, and resumed from. Each run has its own, so
            the lanes and devices may change. It is removed once the run has been yielded.
        lanes: runs batched by `vmap` on each device; by default as many as pay off.
        report: called after each round of each run, with the run's place and its `_metrics`.
    """
    devices = jax.local_devices()[: len(seeds)]
    lanes = lanes or _lanes(network, pool, len(seeds), len(devices))
    mesh, width, rounds = Mesh(devices, ("runs",)), len(devices) * lanes, network.config.rounds
    run = programs(network, mesh, lanes)
    shared = jax.device_put(pool, NamedSharding(mesh, P()))
    place = partial(jax.device_put, device=NamedSharding(mesh, P("runs")))
    folders = (
        resuming.run_folders(checkpoints, network, pool, problems, seeds) if checkpoints else []
    )
    reached = [checkpoint.rounds_done(folder) for folder in folders] or [0] * len(seeds)

    for members in _groups(reached, width):
        padded, done = np.resize(members, width), reached[members[0]]
        problem, seed = place(resuming.stack([(problems[i], np.uint32(seeds[i])) for i in padded]))
        state = run.start(shared, problem, seed)
        history: resuming.History = []
        if done:
            terms = run.term_shapes(shared, problem, state)
            state, history = resuming.resume([folders[i] for i in padded], state, terms)
            state = place(state)
        advance(len(members) * done / rounds)

        due = time.monotonic() + CHECKPOINT_SECONDS
        for number in range(done, rounds):
            state, terms = run.round(shared, problem, state, number)
            history.append(jax.device_get(terms))
            advance(len(members) / rounds)
            if report:
                for lane, member in enumerate(members):
                    report(member, _metrics(network.config, seeds[member], history, lane))
            if folders and number + 1 < rounds and time.monotonic() >= due:
                resuming.save_lanes([folders[i] for i in members], state, history)
                due = time.monotonic() + CHECKPOINT_SECONDS

        curves = {name: values.T for name, values in resuming.stack(history).items()}
        finished = Outcome(jax.device_get(state.learned), curves)
        for lane, member in enumerate(members):
            yield jax.tree.map(itemgetter(lane), finished)
            if folders:
                checkpoint.discard(folders[member])
