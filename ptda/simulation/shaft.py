"""A simulated shaft, and the waves and impulses that follow it. Angles are in revolutions."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

KNOTS = 1024
"""Points at which the speed is given. It is steady between them."""


def looked_up(table: Array, places: ArrayLike) -> Array:
    """A (k,) table at fractional places from 0 to k - 1, by straight lines."""
    before = jnp.clip(jnp.floor(places), 0, len(table) - 2).astype(jnp.int32)
    first, second = (table.at[at].get(mode="promise_in_bounds") for at in (before, before + 1))
    return first + (second - first) * (places - before)


class Shaft(NamedTuple):
    """The (n,) angle at each sample, rising from 0, and the sample at (KNOTS,) equal angles."""

    angle: Array
    places: Array

    @classmethod
    def at(cls, angle: Array) -> "Shaft":
        samples = np.linspace(0, len(angle) - 1, 2 * KNOTS, dtype=np.float32)
        even = jnp.linspace(0, angle[-1], KNOTS)
        return cls(angle, jnp.interp(even, looked_up(angle, samples), samples))

    @property
    def revolutions(self) -> Array:
        return self.angle[-1]

    @property
    def samples_per_rev(self) -> Array:
        return (len(self.angle) - 1) / self.revolutions

    def impulses(self, angles: Array, strengths: Array) -> Array:
        """(n,) impulses where the shaft passes (k,) `angles`, each shared between two samples."""
        strengths = strengths * ((angles > 0) & (angles < self.revolutions))
        knots = jnp.clip(angles / self.revolutions, 0, 1) * (KNOTS - 1)
        places = jnp.minimum(looked_up(self.places, knots), len(self.angle) - 2)
        before, share = places.astype(jnp.int32), places % 1
        force = jnp.zeros(len(self.angle)).at[before].add(strengths * (1 - share))
        return force.at[before + 1].add(strengths * share)


def periodic(cycles: Array, amplitudes: Array, phases: Array) -> Array:
    """After (n,) `cycles`, a wave whose harmonics have (k,) amplitudes, and phases in turns."""
    # With 32 points to the shortest wave, straight lines between them are right to 0.5%.
    size = 2 ** int(np.ceil(np.log2(32 * len(amplitudes))))
    spectrum = jnp.pad(amplitudes * jnp.exp(2j * jnp.pi * phases), (1, 0))
    table = jnp.fft.irfft(spectrum, size) * (size / 2)
    return looked_up(jnp.append(table, table[0]), cycles % 1 * size)
