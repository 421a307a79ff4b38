"""How a machine's structure rings, and how far something stands over its noise.

Frequencies are fractions of the sample rate. A *level* is a power over that of the noise, in dB.
It is the mean of two ratios: in the octave where it stands out most, and over all that is analysed.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ptda.signal.spectra import widened
from ptda.simulation.draws import Draws
from ptda.simulation.shaft import looked_up

BANDS, TOP = 12, 0.46
COLOUR_KNOTS, LOWEST_KNOT = 14, -8.0
"""The noise's colour is drawn at up to so many frequencies, from the exponential of this one."""


def resonance(frequency: ArrayLike, centre: ArrayLike, quality: ArrayLike) -> Array:
    """The complex response of one damped mode, 1 at its centre. Frequencies share any unit."""
    ratio = widened(frequency) / centre
    real, imaginary = 1 - ratio**2, ratio / quality
    return jax.lax.complex(imaginary, real) * (imaginary / (real**2 + imaginary**2))


class Modes(NamedTuple):
    """(k,) each."""

    centres: Array
    qualities: Array
    gains: Array

    def response(self, frequency: ArrayLike) -> Array:
        return jnp.asarray(sum(gain * resonance(frequency, *mode) for *mode, gain in zip(*self)))


def random_modes(draw: Draws, lowest: Array, most: int) -> Modes:
    """From one to `most`, of which the first is the loudest."""
    low_ones, anywhere = draw.spread(lowest, 0.45, most), draw.between(lowest, 0.45, most)
    gains = draw.gain(-15, 0, most).at[0].set(1) * (np.arange(most) < draw.whole(1, most))
    centres = jnp.where(draw.chance(0.6, most), low_ones, anywhere)
    return Modes(centres, draw.spread(2, 25, most), gains)


def random_colour(draw: Draws, frequency: Array, modes: Array) -> Array:
    """The noise's (bins,) amplitude: a slope, bumps, the modes' response and the sensor's floor."""
    logs = jnp.log(jnp.clip(frequency, np.exp(LOWEST_KNOT), 0.5))
    share = (logs - LOWEST_KNOT) / (np.log(0.5) - LOWEST_KNOT)
    bumps = looked_up(draw.noise(COLOUR_KNOTS), share * (draw.whole(4, COLOUR_KNOTS) - 1))
    smooth = jnp.exp(draw.between(0, 0.8) * bumps + draw.between(-0.7, 0.3) * (logs + 3))
    return smooth * (1 + draw.gain(-6, 26) * jnp.abs(modes)) + draw.gain(-30, 0)


class Octaves(NamedTuple):
    """Each bin's band, and the (BANDS + 1, BANDS + 1) sums that make octaves and the whole."""

    band: Array
    sums: Array

    @classmethod
    def above(cls, lowest: Array, frequency: Array) -> "Octaves":
        per_octave = BANDS / jnp.log2(TOP / lowest)
        band = jnp.floor(per_octave * jnp.log2(frequency / lowest + 1e-9))
        width, number = jnp.clip(jnp.round(per_octave), 1, BANDS - 1), np.arange(BANDS + 1)
        first = jnp.minimum(number, BANDS - width)[:, None]
        sums = (
            jnp.logical_and(number[None] >= first, number[None] < first + width)
            .at[-1]
            .set(number < BANDS)
        )
        return cls(
            jnp.where((band < 0) | (band > BANDS), BANDS, band).astype(jnp.int32), 1.0 * sums
        )

    def powers(self, spectrum: Array) -> Array:
        """Of a (bins,) spectrum, in each octave, and last in all of them."""
        power = jnp.real(spectrum) ** 2 + jnp.imag(spectrum) ** 2
        return (self.sums * jax.ops.segment_sum(power, self.band, BANDS + 1)[None]).sum(1) + 1e-20


def level_db(powers: Array, noise: Array) -> Array:
    """From two results of `Octaves.powers`."""
    ratios = 10 * (jnp.log10(powers) - jnp.log10(noise))
    return (ratios[:-1].max() + ratios[-1]) / 2


class Structure(NamedTuple):
    """A machine's frame, drawn within what its recorder passes.

    Attributes:
        frequency: (bins,) scaled so that the recorder passes up to 0.5.
        lowest: no mode is below this.
        path, colour: (bins,) the frame's response, and the sound machine's noise.
        octaves: from `lowest` up.
    """

    frequency: Array
    lowest: Array
    path: Array
    colour: Array
    octaves: Octaves

    @classmethod
    def random(cls, draw: Draws, samples: int, band: Array, fastest_impacts: Array) -> "Structure":
        """Impacts ring it well above the rate at which they come, on the same scale."""
        frequency = jnp.asarray(np.fft.rfftfreq(samples), jnp.float32) / band
        lowest = jnp.clip(4 * fastest_impacts, 0.008, 0.25)
        path = random_modes(draw, lowest, 4).response(frequency)
        colour = random_colour(draw, frequency, path)
        return cls(frequency, lowest, path, colour, Octaves.above(lowest, frequency))
