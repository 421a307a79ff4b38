"""Inputs for anyone's network that mean the same on every bearing, speed and sample rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from ptda.conversion import as_array
from ptda.errors import InputError
from ptda.features.combs import SLIP
from ptda.features.landmarks import SAMPLES_PER_IMPACT
from ptda.features.lines import Lines, find_lines
from ptda.io.reading import described_row, read_array
from ptda.io.recording import Recording, spread_windows
from ptda.signal.bearing import FAULTS, Orders
from ptda.signal.specification import check_orders
from ptda.signal.speed import refine_rpm

REVOLUTIONS = 10
HARMONICS = np.arange(1, 5)
BANDS = 3
"""A fault's lines are averaged over so many bands, those that show them best."""
PLACES = 4
"""For each line, so that pooling networks still tell one from the next."""
CLEAR, SHARPNESS = 1.2, 6.0
"""In log10 of the power over the floor, a comb of this height has even odds against no fault. The
odds of one comb against another double with each half decibel of lead."""


def _comb(lines: Lines, order: float) -> np.ndarray:
    """(harmonics,) heights, at the slip and in the bands where they stand highest together."""
    slips = np.exp(np.linspace(-SLIP, SLIP, 21))
    heights = lines.at(lines.sharp, order * slips[:, None] * HARMONICS)
    scores = heights.sum(-1)
    slip = (scores.max(0) + scores.mean(0)).argmax()
    return heights[np.argsort(-scores[:, slip])[:BANDS], slip].mean(0)


@dataclass(frozen=True)
class FaultFrontEnd:
    """`fault_windows` for one bearing, as a benchmark uses it."""

    orders: Orders

    def windows(self, recordings: list[Recording], total: int) -> list[Recording]:
        return spread_windows(recordings, REVOLUTIONS, total)

    def measure(self, windows: Sequence[Recording]) -> np.ndarray:
        """(windows, 48, 2) inputs of steady windows."""
        return np.stack(list(map(self._inputs, windows)), dtype=np.float32)

    def _inputs(self, window: Recording) -> np.ndarray:
        per_rev = window.sample_rate / window.shaft_hz
        lines = find_lines(window.signal[:, 0], per_rev, max(self.orders))
        combs = np.stack([_comb(lines, getattr(self.orders, fault)) for fault in FAULTS[:3]])
        # How tall lines stand differs from rig to rig. Which fault's stand tallest does not.
        leads = softmax(SHARPNESS * np.append(combs.mean(1), CLEAR))[:-1, None]
        marks = (leads * np.tanh(combs / CLEAR)).ravel().repeat(PLACES)
        return np.stack([marks, np.full(len(marks), np.tanh(lines.facts[:, 1].max()))], 1)


def fault_windows(
    signal: ArrayLike,
    sample_rate: float,
    rpm: float,
    bearing: str | Orders | Mapping[str, float],
    count: int | None = None,
    *,
    exact_rpm: bool = False,
) -> np.ndarray:
    """From a recording to (windows, 48, 2) inputs in which each fault's lines have fixed places.

    A window is ten revolutions. Its rows are the first four harmonics of the inner, outer and ball
    orders, four rows to each. Channel 0 is that line in the envelope spectrum, from 0 to 1, times
    how far its fault leads the others. Channel 1 is how impulsive the window is, at any order.

    Args:
        signal: (n,) acceleration in any unit, at a steady speed. NaN marks a drop-out.
        sample_rate: Hz.
        rpm: the nominal speed, which is refined from the signal.
        bearing: a catalogue name such as "6205", or `Orders`.
        count: of evenly spread windows; by default, as many as overlap by half.
        exact_rpm: take `rpm` as it is.
    """
    front = FaultFrontEnd(check_orders(bearing))
    if np.ndim(rpm) or count is not None and not (isinstance(count, Integral) and count > 0):
        raise InputError("Expected one steady speed, and a count of windows from 1 up.")
    try:
        reading = read_array(as_array(signal), described_row("", "signal", sample_rate, rpm))
    except InputError as error:
        raise InputError(f"The signal cannot be used: {error}") from None
    if sample_rate < (needed := SAMPLES_PER_IMPACT * max(front.orders) * rpm / 60):
        raise InputError(f"A fault at {rpm:g} rpm needs a sample rate of {needed:.0f} Hz or more.")
    longest = max(reading.stretches, key=len)
    rpm = rpm if exact_rpm else refine_rpm(longest, sample_rate, rpm) or rpm
    stretches = [Recording.steady(x - x.mean(), sample_rate, rpm) for x in reading.stretches]
    every = [window for stretch in stretches for window in stretch.windows(REVOLUTIONS)]
    if not every:
        raise InputError(
            f"Expected {REVOLUTIONS} unbroken revolutions, or {REVOLUTIONS * 60 / rpm:.2g} s."
        )
    return front.measure(front.windows(stretches, count) if count else every)
