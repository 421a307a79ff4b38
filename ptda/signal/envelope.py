"""A band's envelope, and a power spectrum, at any length. In NumPy nothing compiles."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft


def band_envelope(band: np.ndarray, size: int) -> np.ndarray:
    """(size,) Hilbert envelope, at equal steps of time, from a band's (bins,) slice of an `rfft`.

    Moving a band down to 0 Hz leaves its envelope as it is, so `size` need only be at least `bins`.
    Times 2 * size / samples, it is in the signal's units.
    """
    return np.abs(fft.ifft(band, size))


def density(signal: np.ndarray, size: int) -> np.ndarray:
    """Welch's (size // 2 + 1,) power in each cycle a sample, from half-overlapping Hann windows.

    It is SciPy's `welch`, which takes ten times as long on short signals, and a second to import.
    """
    windows = sliding_window_view(signal.astype(float), size)[:: size - size // 2]
    taper = np.hanning(size + 1)[:-1]
    spectra = fft.rfft((windows - windows.mean(1, keepdims=True)) * taper)
    power = (spectra.real**2 + spectra.imag**2).mean(0) / (taper @ taper)
    power[1 : (size + 1) // 2] *= 2
    return power
