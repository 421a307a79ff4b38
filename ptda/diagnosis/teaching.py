"""Trains the diagnoser's network by the shared step: on simulation alone, or on to one machine."""

from collections.abc import Iterable, Sequence
from functools import cache
from operator import itemgetter
from typing import NamedTuple

import jax
import numpy as np
import optax
from jax import Array

from ptda.diagnosis.network import DAMAGE_DB, LEVELS_DB, MODULE, Weights, pretrained
from ptda.features.landmarks import measure
from ptda.io.recording import Recording
from ptda.methods.base import Batch, Method
from ptda.networks.trunks import OWN
from ptda.progress import progress_bar
from ptda.signal.bearing import Orders
from ptda.simulation.machines import Simulated, over_healthy, random_machine
from ptda.training.config import Config
from ptda.training.programs import in_float32
from ptda.training.state import Learned, Network, Problem
from ptda.training.step import initialise, train

WRONG_RATIO, NEAR_RATIO, FAR_RATIO = 0.1, 0.005, 0.01
"""A stated speed is wrong from this share off; a found one is true within the others."""
ABNORMAL_DB = DAMAGE_DB - 2
"""Other impacts count a little sooner, so that a fault at a wrong speed is not called healthy."""
OVER_HEALTHY, REHEARSED = 320, 256
"""Simulations for adapting: over the machine's own recordings, and of whole other machines."""
ADAPTATION_STEPS, ADAPTATION_RATE = 120, 5e-5
REHEARSAL_SEED = 2**30
"""Pretraining and its checks use the seeds below this."""


class Lessons(NamedTuple):
    """(n, combs * bands, channels) landmarks, and the (n, outputs) true answers as 0 and 1."""

    inputs: np.ndarray
    truth: np.ndarray


def lessons(machines: Iterable[Simulated]) -> Lessons:
    """Measure simulated machines. At a wrong speed no fault may be named; it is then abnormal."""
    inputs, truth = [], []
    for machine in machines:
        stated = machine.sample_rate, machine.stated_hz, machine.orders, machine.known_speed
        found = measure(machine.signal, *stated)[1]
        guesses = np.array([1, found.near_speed, found.far_speed])
        stated_off, near_off, far_off = np.abs(
            np.log(guesses * machine.stated_hz / machine.true_hz)
        )
        wrong = stated_off > WRONG_RATIO
        reached = (machine.levels[:, None] >= np.array(LEVELS_DB)) & ~wrong
        other = max(machine.other_level, *machine.levels) if wrong else machine.other_level
        answers = [other >= ABNORMAL_DB, wrong, near_off < NEAR_RATIO, far_off < FAR_RATIO]
        inputs.append(found.inputs.astype(np.float16))
        truth.append([*reached.ravel(), *answers])
    return Lessons(np.stack(inputs), np.array(truth, np.float32))


def simulated_lessons(seeds: Iterable[int]) -> Lessons:
    """One random machine for each seed."""
    return lessons(random_machine(np.random.default_rng(seed)) for seed in seeds)


def answering(batch: Batch) -> dict[str, Array]:
    """The backbone's outputs are the logits, and the true answers travel as a coefficient."""
    truth = batch.coefficients["truth"][batch.source_rows]
    losses = optax.sigmoid_binary_cross_entropy(batch.source.embedding, truth)
    return {"answers": losses.sum(1).mean()}


SUPERVISED = Method("diagnoser", answering, adapts=False)
_train = in_float32(jax.jit(train, static_argnums=0))
_initialise = in_float32(jax.jit(initialise, static_argnums=0))


def _problem(
    groups: Sequence[Lessons], unlabelled: np.ndarray | None
) -> tuple[np.ndarray, Problem]:
    """Each group is a source class, so that batches draw equally from them."""
    inputs = [group.inputs for group in groups]
    target = inputs[0][:1] if unlabelled is None else unlabelled
    pool = np.concatenate([*inputs, target], dtype=np.float32)
    source_rows, target_rows = np.split(np.arange(len(pool), dtype=np.int32), [-len(target)])
    labels = np.repeat(np.arange(len(groups), dtype=np.int32), list(map(len, inputs)))
    truth = np.concatenate([group.truth for group in groups])
    return pool, Problem(source_rows, labels, target_rows, {"truth": truth})


def _stacked(runs: list[Learned]) -> Weights:
    each = [{"params": run.params["backbone"][OWN], "scaling": run.scaling} for run in runs]
    return dict(jax.tree.map(lambda *leaves: np.stack(leaves), *each))


def pretrain(taught: Lessons, config: Config, networks: int) -> Weights:
    """Train some networks from nothing. The config's backbone is `MODULE`."""
    network, arrays = Network(SUPERVISED, config, 1), jax.device_put(_problem([taught], None))
    return _stacked([_train(network, *arrays, jax.random.key(seed))[0] for seed in range(networks)])


@cache
def _adapting(method: Method, steps: int) -> Network:
    optimizer = optax.adam(optax.cosine_decay_schedule(ADAPTATION_RATE, steps))
    return Network(method, Config(MODULE, steps, round_steps=steps, optimizer=optimizer), 2)


def machine_lessons(healthy: Sequence[Recording], orders: Orders) -> list[Lessons]:
    """Faults simulated over steady healthy pieces; and other machines, lest they be forgotten."""
    with progress_bar("Simulating", OVER_HEALTHY) as advance:

        def one(seed: int) -> Simulated:
            advance(1)
            stretch, rng = healthy[seed % len(healthy)], np.random.default_rng(seed)
            return over_healthy(
                rng, stretch.signal[:, 0], stretch.sample_rate, stretch.shaft_hz, orders
            )

        own = lessons(map(one, range(OVER_HEALTHY)))
    return [own, _rehearsal()]


@cache
def _rehearsal() -> Lessons:
    return simulated_lessons(range(REHEARSAL_SEED, REHEARSAL_SEED + REHEARSED))


def adapt(
    groups: Sequence[Lessons],
    networks: int,
    steps: int | None = None,
    method: Method = SUPERVISED,
    unlabelled: np.ndarray | None = None,
) -> Weights:
    """Train the shipped networks on from `machine_lessons`, each in turn for so many `networks`.

    A `method` that adapts may also read the landmarks of `unlabelled` recordings, as its target.
    """
    network, shipped = _adapting(method, steps or ADAPTATION_STEPS), pretrained()
    arrays, runs = jax.device_put(_problem(groups, unlabelled)), []
    blank = _initialise(network, *arrays, jax.random.key(0)).learned
    for seed in range(networks):
        weights = jax.tree.map(itemgetter(seed % len(shipped["scaling"])), shipped)
        params = blank.params | {"backbone": blank.params["backbone"] | {OWN: weights["params"]}}
        start = blank._replace(params=params, scaling=weights["scaling"])
        runs.append(_train(network, *arrays, jax.random.key(seed), start)[0])
    return _stacked(runs)
