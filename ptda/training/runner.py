"""Many runs of one network, spread over the local devices, with progress and checkpoints."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from ptda.errors import InputError
from ptda.progress import Advance
from ptda.storage import checkpoint
from ptda.training import resuming
from ptda.training.config import Config
from ptda.training.padding import padded
from ptda.training.programs import programs
from ptda.training.state import Learned, Network, Problem, State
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


class _Placement:
    """Runs laid over the local devices, `width` at a time, and the programs that train them."""

    def __init__(
        self, network: Network, pool: np.ndarray, runs: int, lanes: int | None, batch_devices: int
    ) -> None:
        devices, size = jax.local_devices(), network.config.batch_size
        if batch_devices not in range(1, len(devices) + 1) or size % batch_devices:
            raise InputError(
                f"Expected batch_devices to divide the batch size of {size}, and to be from 1 to "
                f"the {len(devices)} local device(s); it is {batch_devices!r}."
            )
        groups = min(len(devices) // batch_devices, runs)
        self.mesh = Mesh(devices[:groups], ("runs",))
        if batch_devices > 1:
            grid = np.reshape(devices[: groups * batch_devices], (groups, batch_devices))
            self.mesh, network = Mesh(grid, ("runs", "batch")), replace(network, batch_axis="batch")
        lanes = lanes or _lanes(network, pool, runs, groups)
        self.width, self.programs = groups * lanes, programs(network, self.mesh, lanes)

    def shared(self, pool: np.ndarray) -> jax.Array:
        return jax.device_put(pool, NamedSharding(self.mesh, P()))

    def by_run(self, stacked: Any) -> Any:
        return jax.device_put(stacked, NamedSharding(self.mesh, P("runs")))


def _outcomes(state: State, history: resuming.History, count: int) -> list[Outcome]:
    """Of the first lanes."""
    curves = {name: values.T for name, values in resuming.stack(history).items()}
    finished = Outcome(jax.device_get(state.learned), curves)
    return [jax.tree.map(itemgetter(lane), finished) for lane in range(count)]


def run_all(
    network: Network,
    pool: np.ndarray,
    problems: Sequence[Problem],
    seeds: Sequence[int],
    advance: Advance = lambda runs: None,
    checkpoints: Path | None = None,
    lanes: int | None = None,
    report: Callable[[int, dict[str, Any]], object] | None = None,
    batch_devices: int = 1,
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
        batch_devices: how many devices share each run's batch.
    """
    folders = (
        resuming.run_folders(checkpoints, network, pool, problems, seeds) if checkpoints else []
    )
    pool, problems = padded(network.method, pool, problems)
    placement = _Placement(network, pool, len(seeds), lanes, batch_devices)
    run, width, place = placement.programs, placement.width, placement.by_run
    shared, rounds = placement.shared(pool), network.config.rounds
    reached = [checkpoint.rounds_done(folder) for folder in folders] or [0] * len(seeds)

    for members in _groups(reached, width):
        filled, done = np.resize(members, width), reached[members[0]]
        problem, seed = place(resuming.stack([(problems[i], np.uint32(seeds[i])) for i in filled]))
        state = run.start(shared, problem, seed)
        history: resuming.History = []
        if done:
            terms = run.term_shapes(shared, problem, state)
            state, history = resuming.resume([folders[i] for i in filled], state, terms)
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

        for member, outcome in zip(members, _outcomes(state, history, len(members))):
            yield outcome
            if folders:
                checkpoint.discard(folders[member])


def run_streamed(
    network: Network,
    rounds: Iterator[tuple[np.ndarray, Problem]],
    seeds: Sequence[int],
    advance: Advance,
    callback: Callback,
) -> tuple[list[Outcome], np.ndarray]:
    """Train all the seeds in step, on a new pool for each round. Also gives the last one's target.

    A round ends with a pass over the next pool, since a method's memory may be about its rows.
    """
    pool, problem = next(rounds)
    placement, config = _Placement(network, pool, len(seeds), None, 1), network.config
    run, groups = placement.programs, list(_groups([0] * len(seeds), placement.width))

    def placed(pool: np.ndarray, problem: Problem) -> tuple[jax.Array, Problem]:
        return placement.shared(pool), placement.by_run(resuming.stack([problem] * placement.width))

    def begun(members: list[int]) -> State:
        own = np.resize(np.array(seeds, np.uint32)[members], placement.width)
        state = run.start(*data, placement.by_run(own))
        # A class that the first pool lacks may come later.
        present = placement.by_run(np.ones(state.learned.present.shape, bool))
        return state._replace(learned=state.learned._replace(present=present))

    data = placed(pool, problem)
    states = list(map(begun, groups))
    histories: list[resuming.History] = [[] for _ in groups]
    for number in range(config.rounds):
        trained = [run.train(*data, state, number) for state in states]
        if number + 1 < config.rounds:  # The devices work while it is read.
            pool, problem = next(rounds)
            data = placed(pool, problem)
        for place, (state, terms) in enumerate(trained):
            states[place], tested = run.survey(*data, state, number)
            histories[place].append(jax.device_get(terms | tested))
            for lane, member in enumerate(groups[place]):
                callback(_metrics(config, seeds[member], histories[place], lane))
        advance(1 / config.rounds)
    each = map(_outcomes, states, histories, map(len, groups))
    return [outcome for group in each for outcome in group], pool[
        problem.target_rows[problem.target_rows >= 0]
    ]
