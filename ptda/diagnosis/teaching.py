"""Lessons from simulated machines, and the network's training on them by the shared step."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import numpy as np
import optax
from jax import Array

from ptda.diagnosis.analysis import NO_BEARING
from ptda.diagnosis.baseline import Change, Tier
from ptda.diagnosis.findings import HEALTHY
from ptda.diagnosis.network import DAMAGE_DB, LAYOUT, LEVELS_DB, PAIRED, Weights, network_inputs
from ptda.diagnosis.pairing import beside_baseline
from ptda.diagnosis.profile import make_profile
from ptda.diagnosis.thresholds import Thresholds
from ptda.features.bands import Bands
from ptda.features.landmarks import Landmarks, measure
from ptda.features.lines import TOP
from ptda.io.recording import Recording
from ptda.methods.base import Batch, Method
from ptda.networks.comb_network import CombNetwork
from ptda.networks.trunks import OWN
from ptda.signal.bearing import Orders
from ptda.simulation.machines import (
    REVOLUTIONS,
    Damage,
    Machine,
    random_damage,
    random_machine,
)
from ptda.simulation.recorder import Recorded, record
from ptda.storage.trees import named_leaves
from ptda.training.config import Config
from ptda.training.programs import in_float32
from ptda.training.state import Network, Problem
from ptda.training.step import train

LENGTHS = {2**13: 0.08, 2**14: 0.12, 2**15: 0.22, 2**16: 0.33, 2**17: 0.25}
"""Samples in a simulated recording, and each length's share."""
WRONG_SPEED, KNOWN_SPEED = 0.25, 0.15
"""The share of clear faults whose stated speed is wrong, and of right speeds known to be exact."""
WITHOUT_BEARING, WITH_BASELINE, SAME_SPEED, OTHER_GAIN = 0.15, 0.55, 0.55, 0.12
MOVED_SENSOR = 0.2
"""The share of baselines that are of another place on the machine, and so show nothing new."""
BELOW_THE_RUB_DB = 6.0
"""Beside a baseline a fault counts by its level over the sound machine's noise, but by no more than
this above its level over today's, where it must still be seen."""
WRONG_RATIO, NEAR_RATIO, FAR_RATIO = 0.1, 0.005, 0.01
"""A stated speed is wrong from this share off; a found one is true within the others."""
ABNORMAL_DB = DAMAGE_DB - 2
"""Other impacts count a little sooner, so that a fault at a wrong speed is not called healthy."""
WORN_DB = 6.0
"""Added noise of this level is a change for the worse."""
RINGING_HZ = 3200, 4300
"""A recording must reach a housing's ringing to show faint impacts. It lies in this range."""
UNASKED = -1


class Lessons(NamedTuple):
    """(n, combs, channels) inputs, and the (n, outputs) true answers as 0, 1 or `UNASKED`."""

    inputs: np.ndarray
    truth: np.ndarray


_machine = jax.jit(lambda seed, samples: _drawn(jax.random.key(seed), samples), static_argnums=1)
_record = jax.jit(record, static_argnums=3)


def _drawn(key: Array, samples: int) -> tuple[Machine, Damage, Array, Array]:
    """With the keys of two recordings."""
    machine_key, damage_key, first, second = jax.random.split(key, 4)
    return random_machine(machine_key, samples), random_damage(damage_key), first, second


def _stated_speed(
    rng: np.random.Generator, orders: Orders, wrong_share: float
) -> tuple[float, bool]:
    """Its ratio to the true one, and whether it is known to be exact."""
    if rng.random() < wrong_share:
        first, second = rng.choice(orders[:3], 2, replace=False)
        misleading = [first / second] * 3 + [0.5, 2, *np.exp(rng.uniform(-0.83, 0.83, 2))]
        ratio = rng.choice(misleading) * rng.uniform(0.98, 1.02)
        if abs(np.log(ratio)) > 1.1 * WRONG_RATIO:
            return ratio, False
    if rng.random() < KNOWN_SPEED:
        return 1.0, True
    nameplate, careful = rng.uniform(-0.075, 0.075), rng.normal(0, 0.002 * 12.5 ** rng.random())
    return float(np.exp(np.clip(nameplate if rng.random() < 0.2 else careful, -0.08, 0.08))), False


def _levels(levels: np.ndarray, nameable: bool) -> list[bool]:
    return list(((levels[:, None] >= np.array(LEVELS_DB)) & nameable).ravel())


def _truth_alone(made: Recorded, found: Landmarks, ratio: float, has_bearing: bool) -> list[bool]:
    """At a wrong speed, or with no bearing, no fault may be named. It is then abnormal."""
    stated_off, near_off, far_off = np.abs(
        np.log(np.array([1, found.near_speed, found.far_speed]) * ratio)
    )
    wrong = stated_off > WRONG_RATIO
    nameable = has_bearing and not wrong
    other = made.other if nameable else max(made.other, *made.levels)
    races = np.maximum(made.levels[:2], made.foreign[:2]) >= DAMAGE_DB
    answers = [other >= ABNORMAL_DB, wrong, near_off < NEAR_RATIO, far_off < FAR_RATIO, *races]
    return _levels(made.levels, nameable) + answers


def _truth_paired(made: Recorded, damage: Damage, gain_db: float, has_bearing: bool) -> list[bool]:
    damaged = made.levels_over_sound.max() >= DAMAGE_DB
    new_impacts = made.new_other >= ABNORMAL_DB or damaged and not has_bearing
    worse = new_impacts or damaged or max(damage.rubbing, gain_db) >= WORN_DB
    levels = np.minimum(made.levels_over_sound, made.levels + BELOW_THE_RUB_DB)
    return _levels(levels, has_bearing) + [new_impacts, worse]


def _change(now: Recording, then: Recording, orders: Orders) -> Change | None:
    bands = Bands.design(orders, then.sample_rate, then.shaft_hz)
    if min(now.turns, then.turns) < bands.span + 1:
        return None
    tier = Tier(bands, {HEALTHY: [make_profile(bands, [then])]})
    return Change.of(tier, make_profile(bands, [now]), Thresholds())


def lesson(seed: int) -> tuple[np.ndarray, list[int]]:
    """One random machine's inputs and true answers, often beside its sound recording."""
    rng = np.random.default_rng(seed)
    samples = int(rng.choice(list(LENGTHS), p=list(LENGTHS.values())))
    machine, damage, key, earlier_key = _machine(seed, samples)
    made: Recorded = jax.device_get(_record(key, machine, damage, samples, 1.0, False))
    hz, rate = float(machine.shaft_hz), float(machine.sample_rate)

    own, has_bearing = Orders(*map(float, machine.bearing.orders)), rng.random() > WITHOUT_BEARING
    orders = own if has_bearing else NO_BEARING
    ratio, known = _stated_speed(rng, own, WRONG_SPEED * (1 if made.levels.max() > 0 else 0.4))
    found = measure(made.signal, rate, hz * ratio, orders, known)[1]
    blind = TOP * rate * float(machine.band) < np.exp(rng.uniform(*np.log(RINGING_HZ)))
    truth = [*_truth_alone(made, found, ratio, has_bearing), blind]
    if abs(np.log(ratio)) > WRONG_RATIO or rng.random() > WITH_BASELINE:
        return network_inputs(found), [*map(int, truth), *[UNASKED] * PAIRED]

    # Where the shaft does not show, both recordings stay at their stated speeds.
    settled = found.near_speed if abs(np.log(found.near_speed * ratio)) < NEAR_RATIO else 1.0
    spread = 0.008 if rng.random() < SAME_SPEED else 0.3
    turns = samples * hz / rate
    speed = float(
        np.clip(np.exp(rng.normal(0, spread)), *np.array(REVOLUTIONS) / turns).clip(0.6, 1.6)
    )
    moved = rng.random() < MOVED_SENSOR
    before = machine._replace(key=earlier_key) if moved else machine
    earlier = np.asarray(_record(earlier_key, before, damage, samples, speed, True).signal)
    gain_db = rng.uniform(-45, 45) if rng.random() < OTHER_GAIN else moved * rng.normal(0, 6)
    rpm = 60 * hz * ratio * settled
    now = Recording.steady(made.signal * np.float32(10 ** (gain_db / 20)), rate, rpm)
    change = _change(now, Recording.steady(earlier, rate, rpm * speed), orders)
    if change is None:
        return network_inputs(found), [*map(int, truth), *[UNASKED] * PAIRED]
    if moved:
        truth += [*truth[: PAIRED - 1], UNASKED]
    else:
        truth += _truth_paired(made, jax.device_get(damage), gain_db, has_bearing)
    baseline = beside_baseline(change, found.orders / settled, orders.cage)
    return network_inputs(found, baseline), list(map(int, truth))


def simulated_lessons(seeds: Iterable[int]) -> Lessons:
    """One `lesson` for each seed."""
    inputs, truth = zip(*map(lesson, seeds))
    return Lessons(np.array(inputs, np.float16), np.array(truth, np.int8))


def answering(batch: Batch) -> dict[str, Array]:
    """The backbone's outputs are the logits, and the true answers travel as a coefficient."""
    truth = batch.coefficients["truth"][batch.source_rows]
    losses = optax.sigmoid_binary_cross_entropy(batch.source.embedding, truth)
    return {"answers": losses.sum(1, where=truth != UNASKED).mean()}


MODULE = CombNetwork(LAYOUT)
SUPERVISED = Method("diagnoser", answering, adapts=False)
_train = in_float32(jax.jit(train, static_argnums=0))


def pretrain(taught: Lessons, config: Config, networks: int) -> Weights:
    """Train some networks from nothing. The config's backbone is `MODULE`."""
    rows = np.arange(len(taught.inputs), dtype=np.int32)
    problem = Problem(rows, 0 * rows, rows[:1], {"truth": taught.truth.astype(np.float32)})
    arrays = jax.device_put((taught.inputs.astype(np.float32), problem))
    network = Network(SUPERVISED, config, 1)
    runs = [_train(network, *arrays, jax.random.key(seed))[0] for seed in range(networks)]
    each = [{"params": run.params["backbone"][OWN], "scaling": run.scaling} for run in runs]
    return named_leaves(jax.tree.map(lambda *leaves: np.stack(leaves), *each))
