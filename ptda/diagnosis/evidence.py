"""Harmonic combs that a recording has and its baseline did not."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ptda.diagnosis.profile import Lines

HARMONICS = np.arange(1, 4)
SLIP = 0.018
"""How far a fault's line may lie from its computed order."""
LOCKED_DB = 3.0
"""A comb on shaft harmonics must stand this far above the other shaft harmonics."""


class Comb(NamedTuple):
    """Three harmonics in one band.

    Attributes:
        order: of the first.
        band: its number.
        heights: (3,) dB over the baseline; 0 where there is nothing more.
        harmonics: how many stand above the noise.
        score: their mean height, but no more than a weak first or lone harmonic warrants.
    """

    order: float
    band: int
    heights: np.ndarray
    harmonics: int
    score: float


@dataclass(frozen=True)
class Excess:
    """A recording's `lines` beyond the (bins, bands) heights that the baseline `had`."""

    lines: Lines
    had: np.ndarray

    def at(self, orders: np.ndarray) -> np.ndarray:
        """(bands, *orders.shape) dB over the baseline."""
        excess = (self.lines.heights - self.had).clip(min=0)
        return np.stack([np.interp(orders, self.lines.orders, band, right=0) for band in excess.T])

    def _scores(self, orders: np.ndarray, heights: np.ndarray) -> np.ndarray:
        second_highest = np.sort(heights)[..., 1]
        scores = np.minimum(heights.mean(-1), np.minimum(heights[..., 0], second_highest) + 2)
        scores = np.where(np.minimum(heights[..., 0], second_highest) > self.lines.noise, scores, 0)
        # Looseness and rubs raise all the shaft harmonics, and some of those lie on fault orders.
        shaft = np.median(self.at(np.arange(1.0, 11)), axis=1)[:, None]
        locked = (np.abs(orders - orders.round()) < 1 / self.lines.span) & (orders > 1.5)
        return np.where(locked[None] & (heights.mean(-1) < shaft + LOCKED_DB), 0, scores)

    def _comb(self, orders: np.ndarray, rank: np.ndarray | None = None) -> Comb:
        heights = self.at(orders[:, None] * HARMONICS)
        scores = self._scores(orders, heights)
        rank = scores + 1e-3 * heights.mean(-1) if rank is None else rank
        band, place = np.unravel_index(rank.argmax(), rank.shape)
        best = heights[band, place]
        found = int((best > self.lines.noise).sum())
        return Comb(float(orders[place]), int(band), best, found, float(scores[band, place]))

    def near(self, order: float, reach: float = SLIP) -> Comb:
        """The best comb within a share `reach` of an order."""
        return self._comb(order * (1 + np.arange(-reach, reach, 0.0005)))

    def line_near(self, order: float) -> Comb:
        """The comb with the highest first harmonic, which may stand alone, off the shaft's own."""
        orders = order * (1 + np.arange(-SLIP, SLIP, 0.0005))
        free = np.abs(orders - orders.round()) > 2 / self.lines.span
        comb = self._comb(orders, self.at(orders) * free[None] - 1e-3 * ~free[None])
        clear = abs(comb.order - round(comb.order)) > 2 / self.lines.span
        return comb._replace(score=float(comb.heights[0]) * clear)

    def strongest(self, whole_orders: bool = True) -> Comb:
        """The best comb at any order, or at any but the whole ones from 3 up."""
        orders = np.arange(0.3, self.lines.orders[-1] / 2, 0.2 / self.lines.span)
        whole = (np.abs(orders - orders.round()) < SLIP * orders) & (orders > 2.5)
        return self._comb(orders if whole_orders else orders[~whole])

    def is_overtone(self, comb: Comb, divisors: range) -> bool:
        """Whether the comb is only every nth line of a slower one, just as strong."""
        for divisor in divisors:
            between = np.array([1, divisor - 1, divisor + 1]) * comb.order / divisor
            if self.at(between)[comb.band].min() > max(self.lines.noise, comb.score - 6):
                return True
        return False
