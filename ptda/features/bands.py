"""Four demodulation bands, and the size of their envelope order spectra, for a bearing."""

from typing import NamedTuple

import numpy as np

from ptda.signal.bearing import Orders

LOWEST, HIGHEST = 0.03, 0.44
"""The analysed range, as fractions of the sample rate. Recorders roll off above it."""
EXAMPLE_SPAN, EXAMPLE_WINDOWS = 15, 48
"""For labelled faults: the revolutions in a window, and the most windows of one recording."""


class Bands(NamedTuple):
    """Where a machine's recordings are compared.

    Attributes:
        sample_rate: Hz; every recording is brought to it first.
        edges: of each band, as fractions of that rate.
        span: revolutions in the shortest window.
        bins: of its envelope order spectrum; bin k is order k / span.
    """

    sample_rate: float
    edges: tuple[tuple[float, float], ...]
    span: int
    bins: int

    @classmethod
    def design(cls, orders: Orders, sample_rate: float, shaft_hz: float) -> "Bands":
        """Cover four harmonics of the fastest fault, in bands wide enough to carry three."""
        span = max(10, int(np.ceil(50 / max(orders))))
        bins = 64 * int(np.ceil(4.5 * max(orders) * span / 64))
        whole = HIGHEST - LOWEST
        width = float(np.clip(4 * max(orders) * shaft_hz / sample_rate, whole / 4, whole))
        lows = np.linspace(LOWEST, HIGHEST - width, 4).tolist()
        return cls(sample_rate, tuple((low, low + width) for low in lows), span, bins)
