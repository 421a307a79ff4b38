"""Order and envelope spectra of one window. Batch them with `jax.vmap`."""

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array
from jax.typing import ArrayLike

from ptda.signal.resampling import power_of_two

Bands = tuple[tuple[float, float], ...]
"""Lower and upper edges, as fractions of the sample rate."""


def widened(signal: ArrayLike) -> Array:
    """In float32 or wider: Fourier transforms refuse half precision, and sums drift in it."""
    signal = jnp.asarray(signal)
    return signal.astype(jnp.promote_types(signal.dtype, jnp.float32))


def _hann(length: int, rank: int) -> np.ndarray:
    return scipy.signal.get_window("hann", length).astype(np.float32).reshape(-1, *[1] * (rank - 1))


def order_spectrum(resampled: Array) -> Array:
    """Amplitudes of an (n,) or (n, channels) window of R revolutions. Bin k is order k / R.

    The mean is removed and a Hann taper applied; a tone on a bin reads its own amplitude.
    """
    resampled = widened(resampled)
    taper = _hann(len(resampled), resampled.ndim)
    mean = (resampled * taper).sum(0, keepdims=True) / taper.sum()
    return jnp.abs(jnp.fft.rfft((resampled - mean) * taper, axis=0)) * 2 / taper.sum()


def hilbert_envelope(signal: Array) -> Array:
    """The magnitude of the analytic signal, along the first axis."""
    length = len(signal)
    index = np.arange(length // 2 + 1).reshape(-1, *[1] * (signal.ndim - 1))
    doubled = jnp.fft.rfft(signal, axis=0) * np.where(2 * index % length == 0, 1, 2)
    return jnp.abs(jnp.fft.ifft(doubled, length, axis=0))


def envelope_order_spectrum(resampled: Array) -> Array:
    """The `order_spectrum` of the Hilbert envelope of a window without its mean."""
    resampled = widened(resampled)
    return order_spectrum(hilbert_envelope(resampled - resampled.mean(0, keepdims=True)))


def rectified_envelope_spectrum(
    signal: Array,
    sample_rate: float,
    shaft_hz: ArrayLike,
    band_hz: tuple[float, float] = (500.0, 4000.0),
    max_order: float = 30.0,
    bins: int = 1000,
) -> Array:
    """PTPAI's input: band-pass, rectify, standardise, and take `|rFFT| / sqrt(n)` over orders.

    Args:
        signal: (n,) at steady speed.
        sample_rate: Hz (static).
        shaft_hz: revolutions a second.
        band_hz: of a causal Butterworth filter of design order 5 (static).
        max_order: the last bin's order (static).
        bins: evenly spaced from order 0 (static).

    Returns:
        (bins,).
    """
    signal, length = widened(signal), len(signal)
    sections = scipy.signal.butter(5, band_hz, "bandpass", fs=sample_rate, output="sos")
    response = scipy.signal.sosfreqz(sections, np.fft.rfftfreq(2 * length), fs=1)[1]
    filtered = jnp.fft.irfft(jnp.fft.rfft(signal - signal.mean(), 2 * length) * response)
    envelope = jnp.abs(filtered[:length])
    envelope = (envelope - envelope.mean()) / jnp.maximum(envelope.std(), 1e-30)
    amplitudes = jnp.abs(jnp.fft.rfft(envelope)) / length**0.5
    hertz = jnp.linspace(0, max_order, bins) * shaft_hz
    return jnp.interp(hertz, np.fft.rfftfreq(length, 1 / sample_rate), amplitudes)


def band_envelopes(signal: Array, revolutions: Array, bands: Bands, span: int, cells: int) -> Array:
    """The Hilbert envelope in each band, averaged over equal cells of shaft angle.

    Args:
        signal: (n,), with n a power of two.
        revolutions: (n,) rising from 0 to `span` or more.
        bands: where to demodulate (static).
        span: revolutions to cover (static).
        cells: how many to cover them with (static).

    Returns:
        (cells, bands), in the units of the signal.
    """
    length = len(signal)
    spectrum = jnp.fft.rfft(signal)
    width = int(length * max(high - low for low, high in bands))
    size = min(length, power_of_two(2 * width))
    # Shifted down to 0 Hz a band keeps its envelope, and needs far fewer samples.
    slices = jnp.stack([spectrum[int(low * length) :][:width] for low, _ in bands])
    envelopes = jnp.abs(jnp.fft.ifft(slices, size)) * (2 * size / length)
    angles = revolutions[:: length // size]
    edges = jnp.interp(jnp.linspace(0, span, cells + 1), angles, jnp.arange(size) + 0.5)
    level = envelopes.mean(1, keepdims=True)
    areas = jnp.pad(jnp.cumsum(envelopes - level, axis=1), ((0, 0), (1, 0)))
    at_edges = jax.vmap(lambda area: jnp.interp(edges, jnp.arange(size + 1.0), area))(areas)
    return (jnp.diff(at_edges, axis=1) / jnp.maximum(jnp.diff(edges), 1e-6)[None] + level).T


def running_floor(spectrum: Array, width: int) -> Array:
    """The running geometric mean of a (bins, channels) spectrum, over `width` bins each side."""
    logs = jnp.log(spectrum + 1e-4 * spectrum.mean(0, keepdims=True) + 1e-30)
    offset = logs.mean(0, keepdims=True)
    totals = jnp.pad(jnp.cumsum(logs - offset, axis=0), ((1, 0), (0, 0)))
    index = np.arange(len(spectrum))
    low, high = np.maximum(index - width, 0), np.minimum(index + width + 1, len(spectrum))
    return jnp.exp((totals[high] - totals[low]) / (high - low)[:, None] + offset)
