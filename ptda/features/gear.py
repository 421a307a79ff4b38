"""Front ends that need no bearing geometry, for machines with some labelled faults."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from ptda.features.bands import EXAMPLE_SPAN
from ptda.features.batching import batch_size
from ptda.io.recording import Recording
from ptda.signal.resampling import power_of_two, resample_padded
from ptda.signal.spectra import envelope_order_spectrum, order_spectrum, running_floor

FINE_BINS = 5000


@dataclass(frozen=True)
class GearFrontEnd:
    """Three channels for each sensor.

    They are the order spectrum and the envelope order spectrum, each as log lines over its floor,
    and the log power spectrum in Hz over its own floor, where resonances stay put as the speed
    changes.

    Attributes:
        sample_rate: Hz; every recording is brought to it first.
        samples_per_rev: of the angular resampling.
        span: revolutions in a window.
        max_order: where the order spectra end.
    """

    sample_rate: float
    samples_per_rev: int = 1024
    span: int = EXAMPLE_SPAN
    max_order: int = 50

    @classmethod
    def design(cls, sample_rate: float, shaft_hz: float) -> "GearFrontEnd":
        """Keep most of the bandwidth at the given speed."""
        return cls(sample_rate, int(np.clip(power_of_two(sample_rate / shaft_hz / 2), 128, 4096)))

    def measure(self, recording: Recording, count: int | None = None) -> np.ndarray:
        """(windows, bins, channels) features of `recording.windows(span, count)`."""
        windows = recording.windows(self.span, count)
        samples = int(recording.turns * self.samples_per_rev + 1e-6) + 1
        resampled = resample_padded(
            recording.signal, recording.revolutions, self.samples_per_rev, samples
        )
        angles = np.array([window.revolutions[0] for window in windows]) - recording.revolutions[0]
        starts = np.minimum(angles * self.samples_per_rev, samples - self.length).astype(np.int32)
        size = batch_size(self.length)
        padded = np.resize(np.arange(len(windows)), (-(-len(windows) // size), size))
        colours = np.stack([self._colour(window) for window in windows], dtype=np.float32)
        batches = [_features(self, resampled, starts[rows], colours[rows]) for rows in padded]
        return np.concatenate(jax.device_get(batches))[: len(windows)]

    @property
    def length(self) -> int:
        """Of a resampled window."""
        return self.span * self.samples_per_rev

    def window_features(self, resampled: Array, colour: Array) -> Array:
        """(bins, 3 sensors) of a (length, sensors) window, and its `_colour`."""
        bins, resampled = self.span * self.max_order, _to_unit_peak(resampled)
        spectra = order_spectrum(resampled), envelope_order_spectrum(resampled)
        lines = jnp.concatenate(spectra, axis=1)[:bins]
        colour -= jnp.log(running_floor(jnp.exp(colour), bins // 6))
        return jnp.concatenate([jnp.log1p(lines / running_floor(lines, self.span)), colour], axis=1)

    def _colour(self, window: Recording) -> np.ndarray:
        """Log amplitude up to 0.44 of the sample rate, on bins that widen with the frequency.

        It is made on the host, from the raw samples, since its segments' length follows the speed.
        """
        signal = window.signal / np.maximum(np.abs(window.signal).max(0), 1e-30)
        size = min(4096, len(signal) // 4)
        frequency, power = scipy.signal.welch(signal, nperseg=size, axis=0)
        # The median drops the narrow tones, which move with the speed.
        logs = scipy.ndimage.median_filter(np.log(power + 1e-12 * power.max() + 1e-30) / 2, (5, 1))
        areas = scipy.interpolate.make_interp_spline(frequency, np.cumsum(logs, 0, dtype=float), 1)
        edges = 0.44 * np.linspace(0.03, 1, self.span * self.max_order + 1) ** 2
        return np.diff(areas(edges), axis=0) / np.diff(edges * size)[:, None]


class GearEnvelopeFrontEnd(GearFrontEnd):
    """The ASY-WLB paper's input: each sensor's standardised envelope order spectrum alone."""

    def _colour(self, window: Recording) -> np.ndarray:
        return np.empty(0)

    def window_features(self, resampled: Array, colour: Array) -> Array:
        """(5000, sensors) of a (length, sensors) window."""
        envelope = envelope_order_spectrum(_to_unit_peak(resampled))
        grid = jnp.linspace(0, self.span * self.max_order, FINE_BINS)
        known = jnp.arange(len(envelope), dtype=float)
        fine = jax.vmap(partial(jnp.interp, grid, known), 1, 1)(envelope)
        return jax.nn.standardize(fine, axis=0, epsilon=1e-20)


def _to_unit_peak(resampled: Array) -> Array:
    return resampled / jnp.maximum(jnp.abs(resampled).max(0, keepdims=True), 1e-30)


@partial(jax.jit, static_argnums=0)
def _features(front: GearFrontEnd, resampled: Array, starts: Array, colours: Array) -> Array:
    def one(start: Array, colour: Array) -> Array:
        window = jax.lax.dynamic_slice_in_dim(resampled, start, front.length)
        return front.window_features(window, colour)

    return jax.vmap(one)(starts, colours)
