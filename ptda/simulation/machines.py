"""Draws whole machines, and what has happened to them. `recorder.record` makes their signals."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.signal.bearing import FAULTS
from ptda.simulation import impacts
from ptda.simulation.draws import Draws
from ptda.simulation.impacts import Bearing

ABSENT_DB = -60.0
LEVELS_DB = (-20.0, 26.0)
"""The range of faults, from the faint lines that sound bearings have too."""
FAULT_ODDS = (1.0, 1.0, 1.0, 0.3)
"""Cages seldom fail first."""
REVOLUTIONS = 11, 150
SLOW_HZ = 4.0


class Machine(NamedTuple):
    """`band` is the share of half the sample rate that the recorder's filter passes."""

    key: Array
    bearing: Bearing
    shaft_hz: Any
    sample_rate: Any
    mains_hz: Any
    band: Any = 1.0


class Damage(NamedTuple):
    """What has happened to a machine since it was sound.

    Attributes:
        levels: (4,) of the `FAULTS` over the noise of the same recording, or `ABSENT_DB`.
        rubbing: the level of added noise over the sound machine's.
        new_knocks: the share of its other impacts that the sound machine lacks.
    """

    levels: Any = np.full(len(FAULTS), ABSENT_DB, np.float32)
    rubbing: Any = ABSENT_DB
    new_knocks: Any = 0.0


def random_machine(key: Array, samples: int) -> Machine:
    """Any bearing and speed, at a rate at which so many samples hold 11 to 150 revolutions."""
    own_key, key = jax.random.split(key)
    draw = Draws(key)
    bearing = impacts.random_bearing(draw)
    orders, mains_hz = bearing.orders, draw.either(0.5, 50, 60) * draw.between(0.999, 1.001)
    fewest_per_rev = 8 * jnp.maximum(orders.inner, orders.ball)
    most = jnp.minimum(REVOLUTIONS[1], samples / fewest_per_rev)
    short = draw.spread(REVOLUTIONS[0], jnp.minimum(50, most))
    per_rev = samples / draw.either(0.4, short, draw.between(jnp.minimum(50, most), most))

    induction_motor = mains_hz / draw.whole(1, 4) * draw.between(0.95, 0.999)
    on_the_buzz = 2 * mains_hz / jnp.stack(orders)[draw.whole(0, 2).astype(int)]
    usual = draw.either(0.15, on_the_buzz * draw.between(0.99, 1.01), draw.spread(SLOW_HZ, 70))
    slow = draw.chance(0.25 * (per_rev > 2500))
    hz = jnp.where(slow, draw.spread(0.5, SLOW_HZ), draw.either(0.35, induction_motor, usual))
    narrowest = jnp.clip(1.5 * fewest_per_rev / per_rev, 1 / 24, 1)
    band = draw.either(0.22, draw.spread(narrowest, jnp.maximum(narrowest, 0.6)), 1)
    return Machine(own_key, bearing, hz, hz * per_rev, mains_hz, band)


def random_damage(key: Array) -> Damage:
    """No fault, one or two. A fault often rubs as well, and wear or poor lubrication only rubs."""
    draw = Draws(key)
    count = jnp.searchsorted(np.array([0.32, 0.86]), draw.between())
    ranks = jnp.argsort(jnp.argsort(-jnp.log(draw.between(0, 1, 4)) / np.array(FAULT_ODDS)))
    levels = jnp.where(ranks < count, draw.between(*LEVELS_DB, 4), ABSENT_DB)
    rubs = jnp.where(ranks[FAULTS.index("ball")] < count, 0.6, jnp.where(count > 0, 0.4, 0.25))
    rubbing = draw.either(rubs, draw.between(0, 28), ABSENT_DB)
    return Damage(levels, rubbing, draw.either(0.3, 1))
