"""What a report shows of a recording besides its evidence: the waveform and velocity spectrum."""

from typing import NamedTuple

import numpy as np

from ptda.diagnosis.analysis import Analysis
from ptda.signal.velocity import BAND_HZ, velocity_power

POINTS = 900
WAVEFORM_REVOLUTIONS, SPECTRUM_REVOLUTIONS, SPECTRUM_ORDERS = 8, 150, 40
HANN_BINS = 1.5
"""A tone's mean square over that of its tallest bin."""


class Views(NamedTuple):
    """Each is pooled to `POINTS` or fewer.

    Attributes:
        lowest, highest: the range of the waveform in each column, in the recording's units.
        seconds: how long that waveform is.
        velocity: mm/s RMS of the tallest line in each column, from 0 Hz; of no scale without units.
        top_hz: where that spectrum ends.
        rms: of the whole recording, in its units.
        units: "" if they are not known.
    """

    lowest: np.ndarray
    highest: np.ndarray
    seconds: float
    velocity: np.ndarray
    top_hz: float
    rms: float
    units: str


def pooled(values: np.ndarray, points: int, pool: np.ufunc = np.maximum) -> np.ndarray:
    """Of (n,) values, the extreme of each of `points` equal parts; all if there are fewer."""
    starts = np.linspace(0, len(values), min(points, len(values)), endpoint=False).astype(int)
    return pool.reduceat(values, starts).astype(np.float32)


def views_of(analysis: Analysis) -> Views:
    """From the middle of the longest stretch."""
    longest = max(analysis.stretches, key=lambda stretch: stretch.turns)

    def middle(revolutions: float) -> np.ndarray:
        half = min(revolutions / longest.turns, 1) / 2
        return longest.stretch(0.5 - half, 0.5 + half).signal[:, 0]

    waveform, rate = middle(WAVEFORM_REVOLUTIONS), analysis.sample_rate
    hertz, power = velocity_power(middle(SPECTRUM_REVOLUTIONS), rate, analysis.unit, "hann")
    # Integration turns a sensor's slow drift into a slope that would dwarf every line.
    power[hertz < min(BAND_HZ[0], analysis.shaft_hz / 2)] = 0
    shown = hertz <= min(BAND_HZ[1], SPECTRUM_ORDERS * analysis.shaft_hz)
    squares = sum(np.square(part.signal, dtype=float).sum() for part in analysis.stretches)
    return Views(
        lowest=pooled(waveform, POINTS, np.minimum),
        highest=pooled(waveform, POINTS),
        seconds=len(waveform) / rate,
        velocity=pooled(np.sqrt(HANN_BINS * np.r_[0, power[shown]]), POINTS),
        top_hz=float(hertz[shown][-1]),
        rms=float(np.sqrt(squares / sum(len(part.signal) for part in analysis.stretches))),
        units=analysis.unit.name if analysis.unit else "",
    )
