"""One model of repeated impacts, which serves for every fault and every knock."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.simulation.draws import Draws
from ptda.simulation.shaft import Shaft, looked_up

EARLY = 8
"""Impacts before the recording begins, so that timing which strays leaves no gap."""
LONGEST_PATTERN = 40
SCRAPES = 8
"""Impulses that stand for one scrape."""


class Train(NamedTuple):
    """Times are in periods of the train. Each `scatter` is a deviation of log strength.

    Attributes:
        order: impacts in a revolution.
        walk, jitter: deviations of timing. The first adds up, as when a bearing slips.
        scatter: from one impact to the next.
        zone_order, zone_depth: strengths peak as the flaw passes the load, this often in a
            revolution. They fall to exp(-2 depth) on the far side.
        far_side: a second peak there, as a share of the first, as with little clearance.
        sway_order, sway_depth: another such swing, as from unbalance or a mating gear.
        pattern: impacts after which strengths and timing repeat: the elements, jaws or teeth.
        pattern_scatter, pattern_jitter: within the pattern.
        second_weaker: the share that every second impact lacks. A ball strikes two races.
        runs_scatter, runs_order: a slow random swing, with so many turns in a revolution.
        skid: the most that timing jumps between two passes through the load.
        scrape: how long a wide spall scrapes for. With 0 it clicks.
        exit_delay, exit_strength: the click at a small spall's far edge.
    """

    order: Any
    walk: Any = 0.0
    jitter: Any = 0.0
    scatter: Any = 0.0
    zone_order: Any = 1.0
    zone_depth: Any = 0.0
    far_side: Any = 0.0
    sway_order: Any = 1.0
    sway_depth: Any = 0.0
    pattern: Any = 1.0
    pattern_scatter: Any = 0.0
    pattern_jitter: Any = 0.0
    second_weaker: Any = 0.0
    runs_scatter: Any = 0.0
    runs_order: Any = 0.0
    skid: Any = 0.0
    scrape: Any = 0.0
    exit_delay: Any = 0.0
    exit_strength: Any = 0.0


def _load_zone(turns: Array, depth: Array) -> Array:
    return jnp.exp(depth * (jnp.cos(2 * jnp.pi * turns) - 1))


def force(pattern_key: Array, key: Array, train: Train, shaft: Shaft, count: int) -> Array:
    """The (n,) force of the first `count` impacts. One machine keeps its `pattern_key`."""
    draw, number = Draws(key, count + 8, 4 * count), np.arange(count)
    place = number % jnp.asarray(train.pattern, jnp.int32)
    own_strength, own_time = jax.random.normal(pattern_key, (2, LONGEST_PATTERN))[:, place]
    periods = number - EARLY + draw.between() + train.pattern_jitter * own_time
    periods += train.walk * jnp.cumsum(draw.noise(count)) + train.jitter * draw.noise(count)

    zone, sway = (
        periods * (order / train.order) + draw.between()
        for order in (train.zone_order, train.sway_order)
    )
    runs = looked_up(draw.noise(count), number * jnp.minimum(train.runs_order / train.order, 1))
    strengths = _load_zone(zone, train.zone_depth)
    strengths += train.far_side * _load_zone(zone + draw.between(0.4, 0.6), train.zone_depth)
    strengths *= _load_zone(sway, train.sway_depth) * (1 - train.second_weaker * (number % 2))
    strengths *= jnp.exp(
        train.scatter * draw.noise(count)
        + train.pattern_scatter * own_strength
        + train.runs_scatter * jnp.minimum(runs, 1.2)  # A run's loudness has a limit.
    )
    passes = jnp.floor(zone + 0.5).astype(jnp.int32) % count
    periods += train.skid * draw.between(0, 1, count)[passes]

    def clicking() -> Array:
        both = jnp.concatenate([periods, periods + train.exit_delay]) / train.order
        return shaft.impulses(both, jnp.concatenate([strengths, -train.exit_strength * strengths]))

    def scraping() -> Array:
        delays, sizes = jax.random.uniform(jax.random.fold_in(key, 1), (2, SCRAPES, count))
        angles = (periods[None] + train.scrape * delays) / train.order
        return shaft.impulses(angles.ravel(), (strengths[None] * (sizes - 0.5)).ravel())

    return jax.lax.cond(train.scrape > 0, scraping, clicking)
