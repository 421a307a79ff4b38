"""Harmonic combs that a recording has and its baseline did not."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ptda.diagnosis.profile import Averaged

HARMONICS = np.arange(1, 4)


class Comb(NamedTuple):
    """Three harmonics in one band.

    Attributes:
        order: of the first.
        band: its number.
        harmonics: how many stand above the noise.
        score: their mean height, but no more than a weak first or lone harmonic warrants.
    """

    order: float
    band: int
    harmonics: int
    score: float


@dataclass(frozen=True)
class Excess:
    """A recording's `lines` beyond the (bins, bands) heights that the baseline `had`."""

    lines: Averaged
    had: np.ndarray

    def read(self, heights: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """(bands, *orders.shape) from (bins, bands) heights."""
        return np.stack([np.interp(orders, self.lines.orders, band, right=0) for band in heights.T])

    def at(self, orders: np.ndarray) -> np.ndarray:
        """(bands, *orders.shape) dB over the baseline."""
        return self.read((self.lines.heights - self.had).clip(min=0), orders)

    def _scores(self, heights: np.ndarray) -> np.ndarray:
        second_highest = np.sort(heights)[..., 1]
        scores = np.minimum(heights.mean(-1), np.minimum(heights[..., 0], second_highest) + 2)
        return np.where(np.minimum(heights[..., 0], second_highest) > self.lines.noise, scores, 0)

    def strongest(self) -> Comb:
        """The best comb at any order."""
        orders = np.arange(0.3, self.lines.orders[-1] / 2, 0.2 / self.lines.span)
        heights = self.at(orders[:, None] * HARMONICS)
        scores = self._scores(heights)
        band, place = np.unravel_index((scores + 1e-3 * heights.mean(-1)).argmax(), scores.shape)
        found = int((heights[band, place] > self.lines.noise).sum())
        return Comb(float(orders[place]), int(band), found, float(scores[band, place]))
