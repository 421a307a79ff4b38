"""The tones of a sound machine: shafts, gears, the mains, a drive, and the bearing's waviness."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.signal.bearing import Orders
from ptda.simulation.draws import Draws
from ptda.simulation.shaft import Shaft, periodic

HARMONICS, SIDEBANDS = np.arange(1, 401), np.arange(1, 13)
REFERENCE_REVOLUTIONS = 100
"""A tone's height is drawn as it would stand over the noise in a recording of this length."""
SILENT_DB = -200.0


class Tones(NamedTuple):
    """Harmonics of one order, times `steady` plus a sway, which gives them sidebands.

    Attributes:
        present: the machine has them.
        order: at the mean speed.
        heights_db: (HARMONICS,) over the noise beside them.
        follows: they wander with the shaft, as the mains does not.
        steady, sway_order, sway: the last is (SIDEBANDS,) amplitudes.
    """

    present: Any
    order: Any
    heights_db: Any
    follows: Any = True
    steady: Any = 1.0
    sway_order: Any = 1.0
    sway: Any = np.zeros(len(SIDEBANDS), np.float32)


def _falling(draw: Draws, count: Array | int, low_db: float, high_db: float) -> Array:
    """Heights of so many harmonics, which fall off, each in its own way."""
    heights = draw.between(low_db, high_db) - draw.between(0, 15) * np.log10(HARMONICS)
    heights += draw.between(3, 9) * draw.noise(len(HARMONICS))
    return jnp.where(count >= HARMONICS, heights, SILENT_DB)


def _shaft_and_gears(draw: Draws, unheard: Array) -> list[Tones]:
    """Shaft harmonics, and a gear mesh or blade pass, which the mating gear's runout sways."""
    heights = _falling(draw, len(HARMONICS), -5, 35) - 30 * (draw.spread(3, 400) < HARMONICS)
    heights += draw.between(-15, 20) * (HARMONICS == 1)
    heights += draw.either(0.3, draw.between(0, 15)) * (HARMONICS % 2 == 0)
    heights -= unheard * draw.between(25, 50)

    geared, teeth = draw.chance(0.45), draw.either(0.3, draw.whole(3, 12), draw.whole(13, 60))
    offset = jnp.abs((HARMONICS + teeth // 2) % teeth - teeth // 2)
    mesh = draw.between(20, 50) - draw.between(5, 20) * (offset > 0) - draw.between(1, 5) * offset
    mesh += 5 * draw.noise(len(HARMONICS)) - draw.between(0, 8) * HARMONICS / teeth
    mesh = jnp.where(geared, mesh - 40 * (teeth // 2 >= HARMONICS), SILENT_DB)
    runout = draw.between(0.1, 0.8) * draw.between(0.4, 0.95) ** (SIDEBANDS - 1)
    swayed = Tones(geared & draw.chance(0.6), 1.0, mesh - 10 * (offset > 0), steady=0.0)
    return [
        Tones(True, 1.0, jnp.maximum(heights, mesh)),
        swayed._replace(sway_order=draw.gear_ratio(), sway=runout * draw.noise(len(SIDEBANDS))),
    ]


def _other_shaft(draw: Draws, share: Array, mains_order: Array) -> Tones:
    """Or a belt, or an induction motor that drives the shaft by one."""
    motor = mains_order / draw.whole(1, 3) * draw.between(0.96, 0.999)
    ratio = draw.either(
        0.4, draw.gear_ratio(), draw.either(0.5, draw.spread(0.3, 2.5), draw.spread(0.8, 1.25))
    )
    return Tones(
        draw.chance(share),
        draw.either(0.2, motor, ratio),
        _falling(draw, draw.spread(2, 80), 0, 35),
    )


def _hum(draw: Draws, mains_order: Array) -> Tones:
    heights = _falling(draw, draw.spread(2, 40), 0, 35)
    heights -= draw.between(0, 25) * (draw.whole(0, 1) == HARMONICS % 2)
    return Tones(draw.chance(0.5), mains_order, heights, follows=False)


def _drive(draw: Draws, mains_order: Array, top_order: Array) -> Tones:
    """A drive's or a motor's tone, swayed at twice the frequency of the mains or the inverter."""
    supply = draw.either(0.65, mains_order, draw.whole(1, 4) * draw.between(1.003, 1.05))
    sway = draw.between(0.3, 1.5) * draw.between(0.1, 0.8) ** (SIDEBANDS - 1)
    return Tones(
        draw.chance(0.3),
        draw.between(0.1, 0.9) * top_order,
        jnp.where(HARMONICS == 1, draw.between(15, 60), SILENT_DB),
        follows=False,
        steady=draw.between(),
        sway_order=2 * supply,
        sway=sway * (draw.whole(1, 8) >= SIDEBANDS),
    )


def _waviness(draw: Draws, order: Array | float, spacing: Array | float) -> Tones:
    """A sound bearing is never quite round, and sings at its own orders."""
    sway = draw.between(0, 1.2) * draw.noise(len(SIDEBANDS)) * (draw.whole(1, 6) >= SIDEBANDS)
    heights = _falling(draw, draw.spread(3, 80), 0, 35)
    order = order * draw.between(0.99, 1.01)
    return Tones(draw.chance(0.3), order, heights, sway_order=spacing, sway=sway)


def machine_tones(
    draw: Draws, orders: Orders, mains_order: Array, top_order: Array, is_slow: Array
) -> list[Tones]:
    """`top_order` is the highest that is recorded."""
    # A shaft that is slow, well balanced or far off may go unheard, where its neighbours do not.
    unheard = draw.chance(jnp.where(is_slow, 0.6, 0.17))
    return [
        *_shaft_and_gears(draw, unheard),
        *(_other_shaft(draw, jnp.where(unheard, 0.45, 0.25), mains_order) for _ in range(2)),
        _hum(draw, mains_order),
        *(_drive(draw, mains_order, top_order) for _ in range(2)),
        _waviness(draw, orders.outer, 1.0),
        _waviness(draw, orders.inner, 1.0),
        _waviness(draw, orders.ball / 2, orders.cage),
    ]


def wave(tones: Tones, phases: Array, shaft: Shaft, colour: Array) -> Array:
    """(n,) over unit white noise that is filtered by the (bins,) `colour`.

    `phases` are in turns, one for each harmonic and then one for each sideband.
    """
    steady_angle = np.linspace(0, 1, len(shaft.angle), dtype=np.float32) * shaft.revolutions
    angle = jnp.where(tones.follows, shaft.angle, steady_angle)
    bins = (tones.order * HARMONICS * shaft.revolutions).astype(jnp.int32)
    noise = colour[jnp.minimum(bins, len(colour) - 1)] * (bins < 0.94 * len(colour))
    unit = 2 / jnp.sqrt(REFERENCE_REVOLUTIONS * shaft.samples_per_rev)
    own, of_sway = jnp.split(phases, [len(HARMONICS)])
    carrier = periodic(angle * tones.order, noise * unit * 10 ** (tones.heights_db / 20), own)
    return carrier * (tones.steady + periodic(angle * tones.sway_order, tones.sway, of_sway))
