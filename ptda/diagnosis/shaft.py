"""The shaft's first two harmonics, and how far they have risen over a baseline's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ptda.diagnosis.thresholds import Thresholds
from ptda.features.combs import SPEED_REACH
from ptda.features.landmarks import MAINS_HZ
from ptda.io.recording import Recording
from ptda.signal.power import power_spectrum
from ptda.signal.units import Unit
from ptda.signal.velocity import as_velocity

HARMONICS = np.array([1, 2])
SETTLED_REACH = 0.005
"""A speed that is measured, or that the signal has settled, is right to this share."""
LINE_BINS, LINE_SHARE = 2, 0.004
"""A line reaches this far to each side: the window's main lobe, or the wander of a speed."""
CLEAR_DB = 25.0
"""In the search for the shaft a line counts up to this height, so that two beat one."""
NOISE_MARGIN = 1.5
"""Noise within a line's width may add or take this many times its RMS."""
STEEPEST_POWER = 5
"""Unbalance accelerates a housing with the speed to the fourth power, and more near resonance."""
STEADY = 0.01
"""Pieces whose speeds differ by less than this in log10, or 2%, are at one speed."""


class ShaftLines(NamedTuple):
    """A recording's first two harmonics, at each of its speeds.

    Attributes:
        speeds: (points,) shaft Hz.
        power: (points, 2) mean square within each line's width, in the signal's units.
        noise: (points, 2) how much of that the spectrum's floor explains.
    """

    speeds: np.ndarray
    power: np.ndarray
    noise: np.ndarray

    def amplitudes(self, unit: Unit | None) -> np.ndarray:
        """(2,) RMS, in mm/s if the unit is one of motion, and otherwise in the signal's own."""
        if not (unit and unit.is_motion):
            return np.sqrt(self.power.mean(0))
        return np.sqrt(as_velocity(self.power, self.speeds[:, None] * HARMONICS, unit).mean(0))


def _measure(piece: Recording, reach: float) -> tuple[float, np.ndarray, np.ndarray]:
    """The shaft's frequency within `reach` of a steady piece's, and its lines' power and noise."""
    hertz, density = power_spectrum(piece.signal[:, 0], piece.sample_rate)
    step, stated = hertz[1], HARMONICS * piece.shaft_hz
    floor = [np.median(density[np.abs(hertz - at) < piece.shaft_hz / 2]) for at in stated]
    mean_floor = np.array(floor) / np.log(2) + 1e-60

    candidates = np.linspace(1 - reach, 1 + reach, 201)[:, None] * stated
    heights = 10 * np.log10(np.interp(candidates, hertz, density) / mean_floor + 1)
    for hum in np.outer(MAINS_HZ, HARMONICS).ravel():  # It is no shaft, unless one is said to be.
        elsewhere = np.abs(stated - hum) > LINE_BINS * step
        heights[elsewhere & (np.abs(candidates - hum) < LINE_BINS * step)] = 0
    scores = heights.clip(max=CLEAR_DB) @ [1.2, 1] + 0.1 * heights.sum(1)
    found = candidates[scores.argmax()]

    widths = np.maximum(LINE_BINS * step, LINE_SHARE * found)
    inside = np.abs(hertz - found[:, None]) <= widths[:, None]
    return float(found[0]), step * inside @ density, step * inside.sum(1) * mean_floor


def shaft_lines(pieces: list[Recording], settled: bool) -> ShaftLines:
    """Measure steady pieces, at a `settled` or a nominal speed. Those of one speed are averaged."""
    measured = [_measure(piece, SETTLED_REACH if settled else SPEED_REACH) for piece in pieces]
    lines = ShaftLines(*map(np.array, zip(*measured)))
    if np.ptp(np.log10([piece.shaft_hz for piece in pieces])) > STEADY:
        return lines
    return ShaftLines(*(values.mean(0, keepdims=True) for values in lines))


def rise(lines: ShaftLines, baseline: Sequence[ShaftLines], limits: Thresholds) -> np.ndarray:
    """(2,) dB by which each harmonic exceeds the most that the baseline explains at its speed."""
    speeds, power, noise = map(np.concatenate, zip(*baseline))
    had = 20 * np.log10(np.sqrt(power) + NOISE_MARGIN * np.sqrt(noise))
    had = np.maximum(had, had[:, :1] - limits.faint_second_db)
    surely = np.sqrt(lines.power) - NOISE_MARGIN * np.sqrt(lines.noise)
    has = 20 * np.log10(np.maximum(surely, np.sqrt(lines.noise) / 2))

    ratios = np.log10(lines.speeds[:, None] / speeds[None])[..., None]
    novelty = np.interp(np.abs(ratios), [limits.same_speed, limits.new_speed], [0, 1])
    # At another speed the second harmonic may meet what amplified the first, and the reverse.
    explained = had + novelty * (had.max(1, keepdims=True) - had + limits.resonance_db)
    explained += 20 * STEEPEST_POWER * ratios.clip(min=0)
    nearest = np.abs(ratios) <= np.abs(ratios).min(1, keepdims=True) + limits.same_speed
    return np.median(has - np.where(nearest, explained, -np.inf).max(1), 0)
