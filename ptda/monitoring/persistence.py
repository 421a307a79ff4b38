"""Whether a finding persists in a series of recordings, and since when."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CONFIRMING = 3
FAULT_PATTERNS = (2, 2), (3, 4)
"""A finding persists from a recording on if it is in so many of so many."""
DOUBT_PATTERNS = (3, 3), (5, 6)
"""A sound machine is often `unknown` now and then, so that needs more."""
CLEARING = 3
"""So many recordings in a row that are clearly without it end it."""


class Episode(NamedTuple):
    """The place of the recording with which a finding began to persist, and whether it is over."""

    start: int
    over: bool


def beginnings(shown: np.ndarray, patterns: Sequence[tuple[int, int]]) -> np.ndarray:
    """Which of (n,) flags in order of time begin one of the patterns."""
    counts = np.r_[0, shown.cumsum()]
    ahead = [
        counts[np.minimum(np.arange(len(shown)) + of, len(shown))] - counts[:-1] >= least
        for least, of in patterns
    ]
    return shown & np.any(ahead, 0)


def latest_episode(shown: np.ndarray, begins: np.ndarray) -> Episode | None:
    """From (n,) flags in order of time. Once begun, only `CLEARING` in a row without it end it.

    A faint fault comes and goes, so a gap splits an episode only if it is longer than what
    came before it.
    """
    start, last, over = None, 0, True
    for place in range(len(shown)):
        if begins[place] and over:
            gap = place - last - 1
            start = place if start is None or gap > last - start else start
            over = False
        if shown[place] and not over:
            last = place
        over |= place - last >= CLEARING
    return None if start is None else Episode(start, over)
