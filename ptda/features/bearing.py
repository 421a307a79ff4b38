"""The default front end for bearings: envelope order spectra in four bands, real or simulated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.features.bands import Bands as Layout
from ptda.features.batching import map_windows
from ptda.io.recording import Recording, spread_windows
from ptda.signal.bearing import CLASSES, Orders
from ptda.signal.resampling import power_of_two
from ptda.signal.spectra import Bands, band_envelopes, order_spectrum
from ptda.simulation.faults import Simulator, simulate_fault


@dataclass(frozen=True)
class BearingFrontEnd:
    """How windows become network inputs.

    Attributes:
        orders: of the bearing.
        sample_rate: Hz; every recording is brought to it first.
        bands: demodulation bands, as fractions of that rate.
        span: revolutions in a window.
        bins: how many to keep; bin k is order k / span.
        reference: each band's level on the healthy machine, from `calibrate`. Without it
            the features are the lines alone.
        loudness: the most that a band's level over the reference can add to its features.
        simulator: makes the faults.
    """

    orders: Orders
    sample_rate: float
    bands: Bands
    span: int
    bins: int
    reference: tuple[float, ...] = ()
    loudness: float = 2.0
    simulator: Simulator = Simulator()

    @classmethod
    def design(cls, orders: Orders, sample_rate: float, shaft_hz: float) -> "BearingFrontEnd":
        return cls(orders, *Layout.design(orders, sample_rate, shaft_hz))

    def spectra(self, signal: Array, revolutions: Array, span: int) -> tuple[Array, Array]:
        """Envelope order spectra over the mean envelope, (bins, bands), and that mean, (bands,)."""
        bins = self.bins * span // self.span
        envelopes = band_envelopes(signal, revolutions, self.bands, span, power_of_two(4 * bins))
        taper = np.hanning(len(envelopes)).astype(np.float32)
        level = jnp.maximum(taper @ envelopes / taper.sum(), 1e-30)
        return order_spectrum(envelopes / level[None])[:bins], level

    def lines(self, signal: Array, revolutions: Array) -> tuple[Array, Array]:
        """(bins, bands) log lines over the spectrum's floor, and the (bands,) levels."""
        spectra, level = self.spectra(signal, revolutions, self.span)
        floor = jnp.exp(jnp.log(spectra + 1e-6).mean(0, keepdims=True))
        return jnp.log1p(spectra / floor), level

    def windows(self, recordings: list[Recording], total: int) -> list[Recording]:
        return spread_windows(recordings, self.span, total)

    def calibrate(self, healthy: list[Recording]) -> "BearingFrontEnd":
        """With the band levels of these healthy recordings as the reference."""
        levels = self._lines(self.windows(healthy, 64))[1]
        return replace(self, reference=tuple(np.median(levels, 0).tolist()))

    def analyse(self, windows: Sequence[Recording], span: int) -> tuple[np.ndarray, np.ndarray]:
        """The `spectra` of windows of `span` revolutions, stacked."""
        return map_windows(partial(_spectra, replace(self, reference=()), span), windows)

    def measure(self, windows: Sequence[Recording]) -> np.ndarray:
        """(windows, bins, bands) features of real windows."""
        return self._with_loudness(*self._lines(windows))

    def simulate(
        self, healthy: list[Recording], per_class: int, first: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Features and labels of `per_class` windows of each class, with seeds from `first` on."""
        windows = self.windows(healthy, per_class * len(CLASSES))
        numbers = np.arange(first, first + len(windows), dtype=np.int32)
        return self._with_loudness(*self._lines(windows, numbers)), numbers % len(CLASSES)

    def _lines(self, windows: Sequence[Recording], *numbers: np.ndarray) -> Any:
        # Without the reference, calibrating and any other machine reuse the compilation.
        return map_windows(partial(_lines, replace(self, reference=())), windows, *numbers)

    def _with_loudness(self, lines: np.ndarray, levels: np.ndarray) -> np.ndarray:
        if not self.reference:
            return lines
        loudness = np.tanh(np.log10(levels / np.array(self.reference, np.float32)))
        return lines + self.loudness * loudness[:, None]


@partial(jax.jit, static_argnums=(0, 1))
def _spectra(
    front: BearingFrontEnd, span: int, signals: Array, revolutions: Array
) -> tuple[Array, Array]:
    return jax.vmap(partial(front.spectra, span=span))(signals, revolutions)


@partial(jax.jit, static_argnums=0)
def _lines(
    front: BearingFrontEnd,
    signals: Array,
    revolutions: Array,
    numbers: Array | None = None,
) -> tuple[Array, Array]:
    def one(signal: Array, angle: Array, number: Array | None) -> tuple[Array, Array]:
        if number is not None:
            key, label = jax.random.key(number), number % len(CLASSES)
            signal = simulate_fault(
                key, signal, angle, front.orders, label, front.span, front.simulator
            )
        return front.lines(signal, angle)

    return jax.vmap(one)(signals, revolutions, numbers)
