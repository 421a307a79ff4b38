"""The simulator's impacts and modes, on top of a real healthy recording."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ptda.signal.bearing import CLASSES, Orders
from ptda.signal.spectra import widened
from ptda.simulation.draws import Draws
from ptda.simulation.shaft import Shaft, periodic
from ptda.simulation.structure import Modes, resonance
from ptda.simulation.trains import EARLY, Train, force

Range = tuple[float, float]
BALL = CLASSES.index("ball")


@dataclass(frozen=True)
class Simulator:
    """The ranges from which each window draws its machine. Levels are in dB.

    Attributes:
        resonance: centre of each of up to three resonances, as a fraction of the sample rate.
        quality: their Q.
        slip: the largest relative error of a fault's order.
        jitter: the largest random walk in timing, per impact, for races and for balls.
        fault_db: a fault's level over the healthy recording's, through the same resonances.
        roughness_db: a race fault's rubbing noise over its impacts.
        ball_roughness_db: the same for a ball, which often misses the races altogether.
        knock_db: knocks at shaft harmonics, in every class, over the rest of the signal.
        surrogate: how far the recording is blended with a copy of random phases, 1 for wholly.
        colour_db: the largest smooth change to the healthy spectrum, in every class.
        gain_db: the largest change of overall level, in every class.
    """

    resonance: Range = (0.06, 0.42)
    quality: Range = (3.0, 25.0)
    slip: float = 0.012
    jitter: Range = (0.01, 0.05)
    fault_db: Range = (10.0, 36.0)
    roughness_db: Range = (-20.0, 0.0)
    ball_roughness_db: Range = (-5.0, 25.0)
    knock_db: Range = (-30.0, -3.0)
    surrogate: Range = (0.0, 1.0)
    colour_db: float = 3.0
    gain_db: float = 4.0


def _unit(spectrum: Array) -> Array:
    return spectrum / jnp.maximum(jnp.linalg.norm(spectrum), 1e-30)


def _fault(draw: Draws, orders: Orders, label: Array, simulator: Simulator) -> Train:
    is_ball = (label == BALL).astype(int)
    order = jnp.array([1, orders.inner, orders.ball, orders.outer])[label]
    return Train(
        order * (1 + draw.between(-simulator.slip, simulator.slip)),
        walk=draw.between(0, jnp.array(simulator.jitter)[is_ball]),
        scatter=draw.between(0.05, 0.5 + 0.5 * is_ball),
        zone_order=jnp.where(is_ball, orders.cage, 1),
        zone_depth=draw.between(0, jnp.array([0, 3.0, 3.0, 0.7])[label]),
        second_weaker=is_ball * draw.between(),
    )


def _freshened(key: Array, healthy: Array, inside: Array, share: Array) -> Array:
    """Blended with a copy of random phases, which is fresh noise of the same spectrum.

    Without it a network learns the few healthy windows by heart, and calls other noise a fault.
    """
    spectrum = jnp.fft.rfft(healthy)
    spectrum *= jnp.exp(2j * jnp.pi * jax.random.uniform(key, spectrum.shape))
    copy = jnp.fft.irfft(spectrum, len(healthy)) * inside / inside.mean() ** 0.5
    return jnp.cos(jnp.pi / 2 * share) * healthy + jnp.sin(jnp.pi / 2 * share) * copy


def simulate_fault(
    key: Array,
    healthy: Array,
    revolutions: Array,
    orders: Orders,
    label: ArrayLike,
    span: float,
    simulator: Simulator = Simulator(),
) -> Array:
    """Add one class's fault, on a randomly drawn machine, to a healthy window.

    Impacts come at the fault's order, with slip, jitter and log-normal strengths. The load zone
    modulates them at shaft rate (inner, and weakly outer) or cage rate (ball). Every class,
    healthy too, also gets shaft-rate modulation, knocks, and a change of colour and level.

    Args:
        key: draws the machine.
        healthy: (n,) real recording; anything past `span` revolutions is padding.
        revolutions: (n,) shaft angle rising from 0, at any speed.
        orders: of the bearing (static).
        label: the class, numbered as in `CLASSES`.
        span: revolutions to simulate (static).
        simulator: the ranges to draw from (static).

    Returns:
        (n,).
    """
    healthy, shaft = widened(healthy), Shaft.at(widened(revolutions))
    draws_key, fault_key, knocks_key, noise_key, phase_key = jax.random.split(key, 5)
    draw, length, label = Draws(draws_key, 64, 4), len(healthy), jnp.asarray(label)
    frequency = np.fft.rfftfreq(length).astype(np.float32)
    inside, count = shaft.angle <= span, int(1.1 * span * max(*orders, 4)) + 2 * EARLY

    gains = (draw.gain(-20, 0, 3) * draw.chance(0.7, 3)).at[0].set(1)
    modes = Modes(draw.between(*simulator.resonance, 3), draw.between(*simulator.quality, 3), gains)
    response = modes.response(frequency)
    impacts = force(fault_key, fault_key, _fault(draw, orders, label, simulator), shaft, count)
    noise = jax.random.uniform(noise_key, (length,), minval=-1)
    roughness = jnp.array([simulator.roughness_db, simulator.ball_roughness_db])[
        1 * (label == BALL)
    ]
    struck = _unit(impacts * inside) + draw.gain(*roughness) * _unit(noise * inside)

    unit = jnp.maximum(jnp.abs(healthy).max(), 1e-30)
    fresh = _freshened(phase_key, healthy / unit, inside, draw.between(*simulator.surrogate))
    colour = sum(draw.between(-1, 1) * jnp.cos(2 * np.pi * wave * frequency) for wave in (1, 2, 3))
    spectrum = jnp.fft.rfft(fresh) * 10 ** (simulator.colour_db * colour / 40)
    level = jnp.linalg.norm(spectrum * response) * draw.gain(*simulator.fault_db)
    spectrum += (label > 0) * level * _unit(jnp.fft.rfft(struck) * response)

    knocks = force(knocks_key, knocks_key, Train(draw.whole(1, 4), scatter=0.3), shaft, count)
    ringing = resonance(frequency, draw.between(*simulator.resonance), draw.between(1, 10))
    level = jnp.linalg.norm(spectrum * ringing) * draw.gain(*simulator.knock_db)
    spectrum += level * _unit(jnp.fft.rfft(knocks * inside) * ringing)

    depths = np.array([0.4, 0.2]) * draw.between(0, 1, 2) ** 2
    swell = 1 + periodic(shaft.angle, depths, draw.between(0, 1, 2))
    gain = unit * draw.gain(-simulator.gain_db, simulator.gain_db)
    return gain * swell * jnp.fft.irfft(spectrum, length)
