"""The envelope of one band of a recording of any length. It is in NumPy, so nothing compiles."""

import numpy as np
from scipy import fft


def band_envelope(band: np.ndarray, size: int) -> np.ndarray:
    """(size,) Hilbert envelope, at equal steps of time, from a band's (bins,) slice of an `rfft`.

    Moving a band down to 0 Hz leaves its envelope as it is, so `size` need only be at least `bins`.
    Times 2 * size / samples, it is in the signal's units.
    """
    return np.abs(fft.ifft(band, size))
