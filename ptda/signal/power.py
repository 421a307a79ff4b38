"""The power spectrum of a recording of any length. It is in NumPy, so nothing compiles."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.signal import get_window

Window = str | tuple[str, float]
_taper = lru_cache(maxsize=4)(get_window)


def power_spectrum(
    signal: np.ndarray, sample_rate: float = 1.0, window: Window = "hann", size: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and the power in each unit of frequency, of an (n,) signal (Welch, 1967).

    It is the mean over half-overlapping windows of `size`, by default one of the whole. SciPy's
    `welch` gives the same, but took half of a verdict's time.
    """
    size = size or len(signal)
    windows = sliding_window_view(signal.astype(float), size)[:: size - size // 2]
    taper = _taper(window, size)
    spectra = fft.rfft((windows - windows.mean(1, keepdims=True)) * taper)
    power = (spectra.real**2 + spectra.imag**2).mean(0) / (sample_rate * (taper @ taper))
    power[1 : (size + 1) // 2] *= 2
    return fft.rfftfreq(size, 1 / sample_rate), power
