"""Labelled simulated machines, drawn on the device, as a source domain."""

from collections.abc import Mapping
from functools import partial
from numbers import Integral
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.errors import InputError
from ptda.signal.bearing import CLASSES, FAULTS, Orders
from ptda.signal.specification import check_orders
from ptda.simulation.impacts import Bearing
from ptda.simulation.machines import ABSENT_DB, REVOLUTIONS, Damage, random_machine
from ptda.simulation.recorder import record

SHORTEST, LONGEST = 2**12, 2**21
ON_AN_ACCELERATOR = 2**23
"""Samples that are simulated at once. A CPU takes one machine, and skips what that one lacks."""


class Machines(NamedTuple):
    """Simulated recordings, and the truth about each.

    Attributes:
        signals: (count, samples), each with a deviation of 1.
        labels: (count,) 0 for healthy, 1 for inner, 2 for ball and 3 for outer, in turn.
        levels_db: (count,) of the fault's impacts over the noise; -60 for healthy.
        orders: `Orders` of (count,) arrays.
        rpm, sample_rate: (count,).
    """

    signals: Array
    labels: Array
    levels_db: Array
    orders: Orders
    rpm: Array
    sample_rate: Array


@partial(jax.jit, static_argnums=(1, 2))
def _drawn(
    key: Array, count: int, samples: int, rig: tuple[Orders, Array, Array] | None, levels: Array
) -> Machines:
    def one(row: tuple[Array, Array]) -> Machines:
        (machine_key, level_key, key), label = jax.random.split(row[0], 3), row[1]
        machine = random_machine(machine_key, samples)
        if rig is not None:
            bearing, (rpm, rate) = Bearing.of(rig[0]), rig[1:]
            machine = machine._replace(bearing=bearing, shaft_hz=rpm / 60, sample_rate=rate, band=1)
        level = jax.random.uniform(level_key, minval=levels[0], maxval=levels[1])
        has = jnp.array([[name == fault for fault in FAULTS] for name in CLASSES])[label]
        damage = Damage(jnp.where(has, level, ABSENT_DB))
        signal = record(key, machine, damage, samples).signal
        about = machine.bearing.orders, 60 * machine.shaft_hz, machine.sample_rate
        return Machines(signal / signal.std(), label, damage.levels.max(), *about)

    rows = jax.random.split(key, count), jnp.arange(count) % len(CLASSES)
    at_once = None if jax.default_backend() == "cpu" else min(ON_AN_ACCELERATOR // samples, count)
    return jax.lax.map(one, rows, batch_size=at_once)


def simulate_machines(
    key: Array,
    count: int,
    samples: int,
    bearing: str | Orders | Mapping[str, float] | None = None,
    rpm: float | None = None,
    sample_rate: float | None = None,
    levels_db: tuple[float, float] = (0.0, 20.0),
) -> Machines:
    """Record `count` random machines of the kind that the diagnoser was trained on.

    Each has its own modes, noise, gears, hum and knocks. It needs no real recording.

    Args:
        key: draws them.
        count: how many (static).
        samples: in each recording, 4096 or more (static).
        bearing, rpm, sample_rate: all three, to make them like your rig; or none, to draw them.
        levels_db: the range of a fault's impacts over the noise.
    """
    if not all(isinstance(n, Integral) for n in (count, samples)) or count < 1:
        raise InputError(f"Expected whole numbers from 1 up, not {count!r} and {samples!r}.")
    if not SHORTEST <= samples <= LONGEST:
        raise InputError(f"Expected {SHORTEST} to {LONGEST} samples, not {samples}.")
    if bearing is None and rpm is None and sample_rate is None:
        return _drawn(key, count, samples, None, np.array(levels_db, np.float32))
    if bearing is None or not (rpm and sample_rate and min(rpm, sample_rate) > 0):
        raise InputError("Give the bearing, and an rpm and a sample rate above 0; or none of them.")
    orders, turns = check_orders(bearing), samples * rpm / 60 / sample_rate
    if not 1 <= turns <= min(REVOLUTIONS[1], samples / max(orders) / 6):
        raise InputError(
            f"These samples hold {turns:.3g} revolutions. Expected 1 to {REVOLUTIONS[1]}, and six "
            "samples or more from one impact to the next."
        )
    rig = orders, 1.0 * rpm, 1.0 * sample_rate
    return _drawn(key, count, samples, rig, np.array(levels_db, np.float32))
