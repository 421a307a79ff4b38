"""Takes what is locked to the shaft out of the envelope, so that lines just beside it show.

A bearing slips, so its faults miss the shaft's harmonics, if only by a bin. Knocks, couplings and
gears do not miss them. This is the synchronous average, subtracted in the spectrum.
"""

from typing import NamedTuple

import numpy as np

from ptda.features.lines import Lines, between_bins, heights

HARMONICS = 14
"""So many of the shaft's fix its speed."""
CLEAR, TALL = 0.9, 2.5
"""A line counts from a height that noise seldom reaches, and no more once it is tall."""
ON_THE_LINE = 0.25
"""Bins within which a clear line can be placed."""
LOBE = np.arange(-3, 4)
"""Bins that hold a line under a Hann taper, down to -40 dB."""


class Unlocked(NamedTuple):
    """Envelope lines without the shaft's.

    Attributes:
        speed: the shaft's, as a ratio to the stated one.
        support: (2,) how well the plain spectrum, and the envelope's, show that speed.
        sharp: (bands, bins) the heights that are left.
    """

    speed: float
    support: np.ndarray
    sharp: np.ndarray


def _peaks(amplitudes: np.ndarray, tall: np.ndarray, last: int) -> tuple[np.ndarray, np.ndarray]:
    """The fractional bins of the clear lines up to the `last` bin, and what each counts for."""
    bins = np.arange(3, min(last, len(amplitudes) - 2))
    is_peak = (amplitudes[bins] > amplitudes[bins - 1]) & (amplitudes[bins] >= amplitudes[bins + 1])
    bins = bins[is_peak & (tall[bins] > CLEAR)]
    places = bins + between_bins(*(amplitudes[bins + step] for step in (-1, 0, 1)))
    return places, np.minimum(tall[bins], TALL) - CLEAR


def _exact_speed(lines: Lines, near: float) -> tuple[float, np.ndarray]:
    """The speed within half a bin of `near`, or 0.4%, on whose harmonics the most lines lie."""
    turns = near * lines.revolutions
    reach, last = max(0.5, 0.004 * turns), int((HARMONICS + 0.5) * turns)
    tried = turns + np.arange(-reach, reach, ON_THE_LINE / HARMONICS / 2)[:, None]
    at_harmonics = lines.at(lines.sharp, near * np.arange(1, HARMONICS + 1))
    band = int(at_harmonics.clip(CLEAR, TALL).sum(1).argmax())
    support = []
    for amplitudes, tall in (lines.plain, lines.raw), (lines.amplitudes[band], lines.sharp[band]):
        places, counts = _peaks(amplitudes, tall, last)
        misses = places - tried * np.maximum(np.round(places / tried), 1)
        support.append(np.exp(-0.5 * (misses / ON_THE_LINE) ** 2) @ counts)
    # The plain spectrum counts double, since a fault leaves few lines in it.
    best = int((2 * support[0] + support[1] - 0.01 * (tried[:, 0] - turns) ** 2).argmax())
    return float(tried[best, 0] / lines.revolutions), np.array(support)[:, best]


def unlock(lines: Lines, near: float) -> Unlocked:
    """Fit a steady line at each of the shaft's harmonics, and subtract it."""
    speed, support = _exact_speed(lines, near)
    spacing, spectra = speed * lines.revolutions, lines.spectra.copy()
    places = np.arange(spacing, spectra.shape[1] - len(LOBE), spacing)[:, None]
    bins = places.round().astype(np.intp) + LOBE
    off = places - bins
    shape = (np.sinc(off) + (np.sinc(off - 1) + np.sinc(off + 1)) / 2) * (-1.0) ** LOBE
    shape = (shape / np.linalg.norm(shape, axis=1, keepdims=True)).astype(np.float32)
    around = spectra[:, bins]
    spectra[:, bins] = around - (around * shape).sum(-1, keepdims=True) * shape
    return Unlocked(speed, support, heights(np.abs(spectra), lines.floor))
