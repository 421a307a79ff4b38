"""What strikes a machine: bearing faults, and the knocks that must not pass for them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ptda.signal.bearing import Orders
from ptda.simulation.draws import Draws
from ptda.simulation.trains import LONGEST_PATTERN, Train

NEAR_WHOLE = 0.08
"""An outer order this close to a whole number is one of the hard ones."""
CANDIDATES = 24
"""Bearings among which one of those is sought. All miss once in 60 times."""


class Bearing(NamedTuple):
    """Its orders and elements, and how often in a revolution each race's flaw passes the load.

    The flaw of a ring that stands has 0. `carried` is true of a planet's bearing.
    """

    orders: Orders
    elements: Any
    inner_passes: Any = 1.0
    outer_passes: Any = 0.0
    carried: Any = False

    @classmethod
    def of(cls, orders: Orders) -> "Bearing":
        """The outer ring turns if the cage makes over half a turn in each of the shaft's."""
        outer_turns = orders.cage > 0.5
        elements = jnp.clip(jnp.round(orders.inner + orders.outer), 3, LONGEST_PATTERN)
        return cls(orders, elements, 1.0 - outer_turns, 1.0 * outer_turns)


def is_near_whole(outer: Array | float) -> Array:
    return jnp.abs(outer - jnp.round(outer)) < NEAR_WHOLE


def random_bearing(draw: Draws) -> Bearing:
    """Of 7 to 22 elements. Orders near whole numbers are the hard ones, so they come more often."""
    elements = jnp.floor(draw.spread(7, 23, CANDIDATES))
    filling = draw.between(0.45, 0.8, CANDIDATES) * draw.between(1, 1.25, CANDIDATES)
    ratio = jnp.minimum(filling * jnp.sin(jnp.pi / elements), 0.32)
    each = elements * (1 + ratio) / 2, elements * (1 - ratio) / 2, 1 / ratio - ratio, ratio
    chosen = jnp.where(draw.chance(0.35), is_near_whole(each[1]).argmax(), 0)
    inner, outer, ball, ratio = (values[chosen] for values in each)
    # A planet spins on its pin some times in each turn of the carrier, whose speed is the stated.
    planet = draw.chance(0.04)
    outer_turns, spin = planet | draw.chance(0.06), jnp.where(planet, draw.between(1, 2.2), 1)
    cage = (1 + jnp.where(outer_turns, ratio, -ratio)) / 2
    orders = Orders._make(spin * order for order in (inner, outer, ball, cage))
    return Bearing(orders, elements[chosen], 1.0 - outer_turns, spin * outer_turns, planet)


def _spalled(draw: Draws, train: Train) -> Train:
    """A small spall clicks, once or on both edges. A wide one scrapes for a while."""
    return train._replace(
        scatter=train.scatter + draw.either(0.7, draw.between(0.03, 0.6), draw.spread(0.01, 0.1)),
        scrape=draw.either(0.3, draw.spread(0.05, 0.7)) * jnp.minimum(train.order / 2, 1),
        exit_delay=draw.between(0.02, 0.2) * jnp.minimum(train.order / 2, 1),
        exit_strength=draw.either(0.3, draw.between(0.2, 1)),
    )


def _race(draw: Draws, order: Array, passes: Array, bearing: Bearing, uneven: Array) -> Train:
    """A flaw on a turning ring passes through the load. A still one feels only unbalance."""
    turns, felt = passes > 0, draw.spread(0.02, draw.either(0.75, 0.5, 1.8))
    train = Train(
        order,
        walk=draw.spread(0.0002, 0.025),
        jitter=draw.spread(0.0003, 0.03),
        zone_order=jnp.where(turns, passes, 1),
        zone_depth=jnp.where(turns, draw.spread(0.3, 8), felt),
        far_side=turns * draw.either(0.3, draw.between(0.2, 1)),
        # A planet passes the sensor once in each turn of its carrier.
        sway_order=jnp.where(bearing.carried, 1, 2),
        sway_depth=jnp.where(bearing.carried, draw.spread(0.1, 2), draw.spread(0.01, 0.5)),
        pattern=bearing.elements,
        pattern_scatter=jnp.where(uneven, draw.spread(0.1, 1.2), draw.spread(0.01, 0.5)),
    )
    return _spalled(draw, train)


def _ball(draw: Draws, order: Array, cage: Array) -> Train:
    """A ball spins about a wandering axis, so its flaw meets the races in runs, or seldom."""
    train = Train(
        order,
        walk=draw.spread(0.003, 0.08),
        jitter=draw.spread(0.001, 0.03),
        zone_order=cage,
        zone_depth=draw.spread(0.3, 12),
        scatter=draw.either(0.4, draw.between(0, 0.8)),
        second_weaker=draw.between(0, 0.7),
        runs_scatter=draw.either(0.7, draw.between(0.5, 2)),
        runs_order=draw.spread(0.03, 1),
        skid=draw.either(0.5, draw.between()),
    )
    return _spalled(draw, train)


def _cage(draw: Draws, order: Array) -> Train:
    """A cracked or worn cage knocks once in each of its turns, and keeps poor time."""
    walk, jitter = draw.spread(0.008, 0.04), draw.spread(0.003, 0.03)
    return Train(order, walk, jitter, scatter=draw.between(0.05, 0.5))


def faults(draw: Draws, bearing: Bearing, damaged_ball: Array) -> list[Train]:
    """One for each of `FAULTS`. A damaged ball strikes a race's flaw harder than the others."""
    deviation = jnp.where(draw.chance(0.7, 4), 0.004, 0.012)
    slip = 1 + jnp.clip(deviation * draw.noise(4), -0.022, 0.022)
    inner, outer, ball, cage = (order * slip[n] for n, order in enumerate(bearing.orders))
    return [
        _race(draw, inner, bearing.inner_passes, bearing, damaged_ball),
        _race(draw, outer, bearing.outer_passes, bearing, damaged_ball),
        _ball(draw, ball, bearing.orders.cage * slip[2]),
        _cage(draw, cage),
    ]


def _foreign_order(draw: Draws, orders: Orders) -> Array:
    """Any order but the bearing's own. Those close by, or a half or a third, are the harder."""
    own, tries = jnp.stack([*orders[:3], orders.ball / 2]), 6
    divided = own[draw.between(0, 2, tries).astype(int)] / jnp.floor(draw.between(2, 4, tries))
    close = own[draw.between(0, 3, tries).astype(int)] * draw.between(0.88, 1.12, tries)
    found = jnp.select(
        [draw.chance(0.15, tries), draw.chance(0.3, tries)],
        [divided, close],
        draw.spread(1.5, 2 * orders.inner, tries),
    )
    return found[(jnp.abs(jnp.log(found[:, None] / own[None])).min(1) > 0.04).argmax()]


def foreign_fault(draw: Draws, orders: Orders, kind: Array) -> Train:
    """Another bearing's inner, outer or ball fault, for a `kind` of 0, 1 or 2."""
    order, other = _foreign_order(draw, orders), Bearing(orders, draw.whole(7, 20))
    passes = (kind == 0) * draw.either(0.75, 1, draw.spread(0.3, 3))
    race = _race(draw, order, passes, other, jnp.array(False))
    ball = _ball(draw, order, draw.spread(0.1, 1))
    return jax.tree.map(lambda a, b: jnp.where(kind == 2, a, b), ball, race)


def knocks(draw: Draws, ratio: Array | float) -> Train:
    """Looseness, a rub, blades or teeth, on a shaft at `ratio` times the speed."""
    count = draw.either(0.55, draw.whole(1, 2), jnp.floor(draw.spread(3, LONGEST_PATTERN)))
    count = jnp.minimum(count, jnp.floor(LONGEST_PATTERN / ratio))
    train = Train(
        count * ratio,
        jitter=draw.spread(0.0003, 0.01) * count,
        pattern=count,
        pattern_scatter=draw.between(0.2, 1.2),
        pattern_jitter=draw.either(0.4, 1),
    )
    return _spalled(draw, train)


def coupling(draw: Draws, orders: Orders) -> Train:
    """Nearly equal jaws, blades or vanes, of a number that is often next to a fault's order."""
    beside = jnp.round(jnp.stack(orders[:3])[draw.whole(0, 2).astype(int)])
    count = draw.either(0.7, beside, draw.whole(2, 8))
    train = Train(
        count, jitter=draw.spread(0.001, 0.03), pattern=count, pattern_scatter=draw.between(0, 0.5)
    )
    return _spalled(draw, train)


def gear_rattle(draw: Draws, ratio: Array) -> Train:
    """Teeth strike in step with the shaft, and hardest once in each turn of the mating gear."""
    count = draw.either(0.6, draw.whole(1, 10), draw.whole(11, LONGEST_PATTERN))
    train = Train(
        count,
        jitter=draw.spread(0.003, 0.1),
        zone_order=ratio,
        zone_depth=draw.spread(0.5, 8),
        sway_order=ratio / draw.whole(2, 7),
        sway_depth=draw.spread(0.05, 2),
        pattern=count,
        pattern_scatter=draw.spread(0.05, 1),
    )
    return _spalled(draw, train)


def strays(draw: Draws) -> Train:
    """Impulses at random times, alone or in flurries: dirt, cavitation, a tap, or interference."""
    order = draw.spread(0.03, 8)
    return Train(
        order,
        jitter=2.0,  # Impacts that stray past their neighbours come at random.
        scatter=draw.between(0.2, 1.2),
        runs_scatter=draw.either(0.4, 2),
        runs_order=draw.spread(0.05, 0.5) * order,
        scrape=draw.either(0.2, draw.spread(0.05, 1) * order),
    )
