"""A recording's tones at any order, and how far they have risen over a baseline's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter
from scipy.signal import find_peaks

from ptda.diagnosis.thresholds import Thresholds
from ptda.features.combs import SPEED_REACH
from ptda.io.recording import Recording
from ptda.signal.power import power_spectrum

WINDOW_REVOLUTIONS, TOP_ORDER, WANDER = 40, 400, 0.001
EDGES = np.expm1(np.arange(0, np.log1p(TOP_ORDER * WINDOW_REVOLUTIONS * WANDER), WANDER)) / (
    WINDOW_REVOLUTIONS * WANDER
)
"""Of cells, in orders. Each is one bin wide, and wider by the share by which a speed wanders."""
TONE_CELLS, FLOOR_CELLS = 3, 31
ORDERS = (EDGES[TONE_CELLS:] + EDGES[:-TONE_CELLS]) / 2
LOWEST_ORDER = 0.3
"""Oil whirl and a cage turn at about 0.4. Below them is mostly a sensor's drift."""
USABLE = 1 / 2.56
"""Of the sample rate: where a recorder's filter begins."""
PEAK_DB = 4.0
"""A tone stands this far over the running median."""


class Tones(NamedTuple):
    """The (pieces,) shaft Hz, and the (cells,) dB of the power about each of the first `ORDERS`."""

    speeds: np.ndarray
    levels: np.ndarray

    @property
    def heights(self) -> np.ndarray:
        return self.levels - median_filter(self.levels, FLOOR_CELLS, mode="mirror")


def measure_tones(pieces: Sequence[Recording]) -> Tones:
    """Of steady pieces."""
    powers = []
    for piece in pieces:
        per_rev = piece.sample_rate / piece.shaft_hz
        size = min(len(piece.signal), int(WINDOW_REVOLUTIONS * per_rev))
        orders, density = power_spectrum(piece.signal[:, 0], per_rev, size=size)
        below = np.interp(EDGES, orders + orders[1] / 2, np.cumsum(density) * orders[1])
        powers.append(below[TONE_CELLS:] - below[:-TONE_CELLS])
    cells = np.searchsorted(ORDERS, USABLE * min(p.sample_rate / p.shaft_hz for p in pieces))
    levels = 10 * np.log10(np.mean(powers, 0)[:cells] + 1e-60)
    return Tones(np.array([piece.shaft_hz for piece in pieces]), levels.astype(np.float32))


def _at(values: np.ndarray, orders: np.ndarray, beyond: float) -> np.ndarray:
    return np.interp(orders, ORDERS[: len(values)], values, right=beyond)


def _stretch(tones: Tones, known: Tones) -> float:
    """Either speed may be only nominal. This factor on the orders makes the tones line up best."""
    factors = np.exp(np.arange(-SPEED_REACH, SPEED_REACH, WANDER))
    theirs = _at(known.heights, factors[:, None] * ORDERS[: len(tones.levels)], 0)
    return float(factors[(theirs @ tones.heights).argmax()])


def risen_tones(
    tones: Tones, baseline: Sequence[Tones], limits: Thresholds
) -> tuple[np.ndarray, np.ndarray]:
    """Each tone's order, and its dB over what the baseline explains, the most risen first.

    The baseline is the loudest of those at about the nearest speed. A tone of its counts both at
    its order and at its frequency, since hum and other machines do not follow the shaft.
    """
    peaks = find_peaks(tones.levels, distance=TONE_CELLS)[0]
    peaks = peaks[(tones.heights[peaks] > PEAK_DB) & (ORDERS[peaks] > LOWEST_ORDER)]
    gaps = np.array(
        [np.abs(np.log10(tones.speeds[:, None] / known.speeds)).min(1).max() for known in baseline]
    )
    stretch, had = _stretch(tones, baseline[int(gaps.argmin())]), []
    for number in np.flatnonzero(gaps <= gaps.min() + limits.same_speed).tolist():
        known = baseline[number]
        ratio = tones.speeds.mean() / known.speeds.mean()
        novelty = np.interp(gaps[number], [limits.same_speed, limits.new_speed], [0, 1])
        levels = maximum_filter1d(known.levels, TONE_CELLS + 2) + novelty * limits.tones_speed_db
        levels += 40 * np.log10(max(ratio, 1))  # Vibration grows with the square of the speed.
        had += [_at(levels, ORDERS[peaks] * factor, np.inf) for factor in (1, stretch, ratio)]
    rises = tones.levels[peaks] - np.max(had, 0)
    order = np.argsort(-rises)
    return ORDERS[peaks][order], rises[order]
